package program

import (
	"path"
	"strings"

	"github.com/custody/custody/recipes/python/internal/syntax"
)

// nameOfRoot returns the name of the package that is the snapshot's root, or "". A snapshot does not record
// its folder's name, so this is the only name for which most of "from name.module import x" find x defined there.
// Files alone would not tell: a Django application has an urls.py and imports django.urls.
func (p *Program) nameOfRoot() string {
	if root := p.byPath["."]; root == nil || !root.isPackage() {
		return ""
	}
	votes := map[string]int{}
	for _, m := range p.Modules {
		for n := range m.Scope.Node.All() {
			if first, inside, _ := strings.Cut(n.Text, "."); n.Kind == syntax.ImportFrom && first != "" && inside != "" {
				votes[first] += p.vote(m, strings.ReplaceAll(inside, ".", "/"), n.Kids[0].Text)
			}
		}
	}
	found := ""
	for name, count := range votes {
		if count > 0 && found != "" {
			return ""
		} else if count > 0 {
			found = name
		}
	}
	return found
}

// vote is 1 if another module at stem defines name, 0 if it may pass it on, and -1 if the import would fail.
func (p *Program) vote(from *Module, stem, name string) int {
	m := p.byPath[stem]
	switch {
	case m == nil || m == from:
		return -1
	case m.Scope != nil && m.Scope.Variables[name] != nil:
		if kind := m.Scope.Variables[name].Bindings[0].Kind; kind == syntax.Import || kind == syntax.ImportFrom {
			return 0
		}
		return 1
	case name == "*" || len(m.Stars) > 0 || p.byPath[path.Join(stem, name)] != nil:
		return 0
	}
	return -1
}
