package taint

import (
	"slices"

	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file tells whether a request chooses a record that nobody checks to be the caller's.

// recordChosen checks a look-up in a module's table of records.
func (f *frame) recordChosen(holder *syntax.Node, table, key *value, n *syntax.Node) {
	if !table.is(mapping) || !key.tainted() || !f.isGlobalName(holder) || slices.ContainsFunc(table.box.items, isCode) {
		return
	}
	if f.serving.SignedIn && slices.ContainsFunc(table.box.items, func(row *value) bool { return row.is(mapping) }) {
		f.checkSought(f.relation(holder.Text), "id", key, n)
	}
	if f.serving.unowned {
		f.reach(&rules.Sink{Of: f.rules.Rule("idor")}, key, n, holder.Text)
	}
}

func isCode(v *value) bool { return v.def() != nil }

// asksWhoCalls reports whether a function below the handler mentions the caller's identity.
func (f *frame) asksWhoCalls() bool {
	return f.handler == nil && remembered(f.identityAware, f.scope, func() bool {
		return f.rules.Words.Identity.In(string(f.scope.Module.File.Source(f.scope.Node)))
	})
}

// isGlobalName reports whether n names a module's variable.
func (f *frame) isGlobalName(n *syntax.Node) bool {
	return n.Is(syntax.Name) && f.scope.Owner(n.Text) == f.scope.Module.Scope
}
