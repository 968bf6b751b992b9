package taint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file carries a request's input from a raise statement to the except clause that catches it.

const maxThrown = 4

func isException(name string) bool {
	return strings.HasSuffix(name, "Error") || strings.HasSuffix(name, "Exception")
}

// withArguments returns an exception that holds what it was made with.
func withArguments(exception *value, c *call) *value {
	return exception.holding(exception.box.withField("args", gatherPositional(c.args)))
}

// throw notes exceptions that are on their way out, one for each class.
func (f *frame) throw(exceptions ...*value) {
	for _, v := range exceptions {
		i := slices.IndexFunc(f.thrown, func(have *value) bool { return have.class() == v.class() && have.name == v.name })
		if i >= 0 {
			f.thrown[i] = join(f.thrown[i], v)
		} else if len(f.thrown) < maxThrown {
			f.thrown = append(f.thrown, v)
		}
	}
}

func (f *frame) raise(n *syntax.Node) {
	if v := f.eval(n.Kids[0]); v.is(object) && slices.ContainsFunc(v.allFlows(), isRemote) {
		f.throw(v.withStep(f.at(n), "is raised", ""))
	}
	f.state.dead = true
}

// handle runs an except clause, and returns the exceptions that it does not catch.
func (f *frame) handle(clause *syntax.Node, thrown []*value) []*value {
	var target, types *syntax.Node
	if head := clause.Kid(0); head.Is(syntax.Walrus) {
		target, types = head.Kids[0], head.Kids[1]
	} else if len(clause.Kids) > 1 {
		types = head
	}
	var caught *value
	var others []*value
	for _, v := range thrown {
		if f.catches(types, v) {
			caught = join(caught, v)
		} else {
			others = append(others, v)
		}
	}
	if target != nil && !f.scope.Module.Test && types.Holds(isUnforeseen) {
		caught = join(caught, &value{flows: []flow{{source: &f.failure, trail: &step{site: f.at(types), verb: "catches ", name: "an error"}}}, datum: &datum{}})
	}
	if caught == nil || target == nil {
		f.exec(clause)
		return others
	}
	f.assignNoted(target, caught)
	f.exec(clause.Kids[len(clause.Kids)-1])
	return others
}

// catches goes by the names of classes, and knows no ancestor of a library's but the root.
func (f *frame) catches(types *syntax.Node, exception *value) bool {
	if types.Is(syntax.Tuple) {
		return slices.ContainsFunc(types.Kids, func(n *syntax.Node) bool { return f.catches(n, exception) })
	}
	name := types.Last()
	return types == nil || name == "Exception" || name == "BaseException" || strings.HasSuffix("."+exception.name.String(), "."+name+"()") ||
		slices.ContainsFunc(cmp.Or(f.classes[exception.class()], &class{}).order, func(s *program.Scope) bool { return s.Node.Text == name })
}
