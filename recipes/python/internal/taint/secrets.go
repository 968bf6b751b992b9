package taint

import (
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

// This file tells which values must not be guessed.

// table is what a module does with a container that outlives a request.
// A random number that the client must present is a secret, whatever it is called.
type table struct {
	// random is a predictable number that was stored in it.
	random *flow
	// presented: a request is compared with its content.
	presented bool
}

func isRemote(fl flow) bool { return fl.source.Origin == rules.Remote }

// table returns the record of the container that n names; nil if that is a function's own.
func (f *frame) table(n *syntax.Node) *table {
	if !n.Is(syntax.Name) {
		return nil
	}
	owner := f.scope.Owner(n.Text)
	if owner == nil || owner.Parent != nil && owner.Variables[n.Text].Bindings[0].Kind != syntax.ImportFrom {
		return nil
	}
	key := globalName{f.scope.Module, n.Text}
	if f.tables[key] == nil {
		f.tables[key] = &table{}
	}
	return f.tables[key]
}

// keptIn notes a predictable number that is stored in a container.
func (f *frame) keptIn(holder *syntax.Node, v *value) {
	if i := slices.IndexFunc(v.flows, isRandom); i >= 0 {
		if t := f.table(holder); t != nil {
			t.random = &v.flows[i]
			f.checkTable(t)
		}
	}
}

// presented notes that offered, if it comes from a request, is compared with what n reads.
func (f *frame) presented(offered *value, n *syntax.Node, expected *value) {
	if !slices.ContainsFunc(offered.flows, isRemote) {
		return
	}
	if i := slices.IndexFunc(expected.flows, isRandom); i >= 0 {
		f.reportRandom(expected.flows[i], "a comparison with the request")
	}
	if n.Kind == syntax.Call && n.Last() == "get" {
		n = n.Kids[0].Kid(0)
	} else if n.Kind == syntax.Index {
		n = n.Kids[0]
	}
	if t := f.table(n); t != nil {
		t.presented = true
		f.checkTable(t)
	}
}

func (f *frame) checkTable(t *table) {
	if t.presented && t.random != nil {
		f.reportRandom(*t.random, "a comparison with the request")
	}
}

// keptAs checks the names under which a value is kept.
func (f *frame) keptAs(target *syntax.Node, v *value) {
	if !slices.ContainsFunc(v.flows, isRandom) {
		return
	}
	if target.Kind != syntax.Index {
		f.keptUnder(target.Text, v)
		return
	}
	f.keptUnder(target.Kids[0].Last(), v)
	f.keptUnder(target.Kids[1].Text, v)
	f.keptIn(target.Kids[0], v)
}

// checkDefault runs the function that fills a model's field, if the field's name says that it is a secret.
func (f *frame) checkDefault(assignment *syntax.Node) {
	if !f.scope.IsClass() {
		return
	}
	if initial := assignment.Kids[0].Arg(-1, "default"); initial != nil && f.eval(initial).def().IsFunction() {
		f.keptAs(assignment.Kids[1], f.aside(&call{node: initial, callee: f.eval(initial)}))
	}
}

func isRandom(fl flow) bool { return fl.source.Origin == rules.Random && !fl.vague }

func (f *frame) givenRandom() bool {
	return f.scope.IsFunction() && slices.ContainsFunc(f.state.vars[:min(len(f.scope.Params()), len(f.state.vars))], func(v *value) bool {
		return v != nil && slices.ContainsFunc(v.flows, isRandom)
	})
}

// label fits the names of what only tells one secret from another, such as cookie_name.
var label = lazy.Regexp(`(?i)_(name|prefix|suffix)$`)

// keptUnder reports a predictable number whose name says that it must be secret.
func (f *frame) keptUnder(name string, v *value) {
	i := slices.IndexFunc(v.flows, isRandom)
	if i >= 0 && f.rules.Words.Secret.In(name) && !label().MatchString(name) && !strings.Contains(f.scope.Module.Path, "cache") {
		f.reportRandom(v.flows[i], name)
	}
}

// sensitive reports whether a call stands among input or secrets.
func (f *frame) sensitive(c *call) bool {
	remote := func(fl flow) bool { return isRemote(fl) && !fl.guessed }
	switch {
	case f.handler != nil, f.serving.near, slices.ContainsFunc(c.flows(), remote):
		return true
	case !f.scope.IsFunction():
		return f.rules.Words.Secret.In(f.at(c.node).Step("").Quote)
	}
	return slices.ContainsFunc(f.state.vars, func(v *value) bool { return v != nil && slices.ContainsFunc(v.flows, remote) }) ||
		remembered(f.secretive, f.scope, func() bool {
			return f.scope.Node.Holds(func(n *syntax.Node) bool { return n.Kind != syntax.Str && f.rules.Words.Secret.In(n.Text) })
		})
}
