package taint

import (
	"slices"

	"github.com/custody/custody/recipes/audit/internal/python/rules"
	"github.com/custody/custody/recipes/audit/internal/python/syntax"
)

// A random number that the client must present is a secret, whatever it is called.

// table is what a module does with a container that outlives a request.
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
