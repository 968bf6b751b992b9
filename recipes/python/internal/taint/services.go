package taint

import (
	"maps"
	"slices"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file finds the clients and stores that start-up code hangs on the application for handlers to use.

// maxServices bounds the assignments that are kept for one name.
const maxServices = 16

type service struct {
	site  program.Site
	value *value
}

// serviceName names a place such as app.state.client, current_app.store or app["db"]; it is empty for any other.
func serviceName(n *syntax.Node) string {
	key := n
	if n.Kind == syntax.Index {
		key = n.Kids[1]
	}
	if n.Kind != syntax.Attr && (n.Kind != syntax.Index || key.Kind != syntax.Str) {
		return ""
	}
	switch n.Kids[0].Last() {
	case "app", "current_app", "application", "state", "ctx", "extensions", "config":
		return key.Text
	}
	return ""
}

func (a *Analysis) surveyService(site program.Site) {
	made := site.Node.Kids[0]
	if name := serviceName(site.Node.Kids[1]); name != "" && (made.Kind == syntax.Call || made.Kind == syntax.Name) && len(a.services[name]) < maxServices {
		a.services[name] = append(a.services[name], &service{site: program.Site{Scope: site.Scope, Node: made}})
	}
}

// startServices runs the functions that make services, before any that may use them.
func (a *Analysis) startServices() {
	for _, name := range slices.Sorted(maps.Keys(a.services)) {
		for _, s := range a.services[name] {
			a.entered(s.site.Scope)
			if v := a.evaluate(s.site); len(v.flows) == 0 && (v.is(object) || v.name != nil && !v.name.anonymous()) {
				s.value = v.leavingFunction().loosened()
			}
		}
	}
}

// orService returns v, which n evaluates to, or the nearest service of that name if nothing is known of v.
func (f *frame) orService(n *syntax.Node, v *value) *value {
	if len(f.services) == 0 || v.tainted() || v.box != nil || v.constant != nil || v.reference != nil {
		return v
	}
	nearest := -1
	for _, s := range f.services[serviceName(n)] {
		if shared := sharedPrefix(s.site.Scope.Module.Path, f.scope.Module.Path); s.value != nil && shared > nearest {
			v, nearest = s.value, shared
		}
	}
	return v
}
