package taint

import (
	"slices"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// register runs those decorators of a module's function that file it in a table.
func (f *frame) register(def *program.Scope) {
	if f.scope.Parent != nil {
		return
	}
	for _, decorator := range def.Decorators() {
		named := decorator.Callee()
		if !isPlace(named) || !f.isRegistrar(f.eval(named).def()) {
			continue
		}
		before, outer := f.fork(), f.registering
		f.registering = true
		c := &call{node: decorator, callee: f.eval(decorator), args: []argument{{value: f.eval(def.Node)}}}
		f.apply(c)
		f.registering = outer
		// A method, or the closure that it returned, has changed the object that holds the table.
		if named.Kind == syntax.Attr && c.callee.def() != nil {
			holder := c.receiverAfter
			if env := c.callee.callables[0].env; env.scope.IsMethod() && len(env.scope.Params()) > 0 {
				holder = env.state.vars[0]
			}
			if old := f.eval(named.Kids[0]); holder != nil && holder.is(object) && old.is(object) {
				f.mutate(named.Kids[0], join(old, holder))
			}
		}
		if f.state.dead {
			f.state = before
		}
	}
}

// isRegistrar reports whether a function puts a parameter or an inner function in a container.
func (a *Analysis) isRegistrar(def *program.Scope) bool {
	own := map[string]bool{}
	isOwn := func(n *syntax.Node) bool { return n.Is(syntax.Name) && own[n.Text] }
	files := func(n *syntax.Node) bool {
		switch {
		case n.Kind == syntax.Func:
			own[n.Text] = true
			for _, param := range n.Kids[0].Kids {
				own[param.Text] = true
			}
		case n.Kind == syntax.Assign && n.Kids[1].Kind == syntax.Index:
			return isOwn(n.Kids[0])
		case n.Kind == syntax.Call && slices.Contains([]string{"append", "add", "setdefault"}, n.Last()):
			return isOwn(n.Kids[len(n.Kids)-1])
		}
		return false
	}
	return def.IsFunction() && remembered(a.registrars, def, func() bool { return def.Node.Holds(files) })
}
