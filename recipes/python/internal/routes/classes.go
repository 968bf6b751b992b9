package routes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

const maxAncestors = 32

// lineage is a view class with its ancestors.
type lineage struct {
	own []*program.Scope
	// libraries are the dotted names of the ancestors that the snapshot does not define.
	libraries []string
	guards    []guard
}

func (f *finder) lineage(class *program.Scope) lineage {
	l := lineage{own: []*program.Scope{class}}
	for i := 0; i < len(l.own) && i < maxAncestors; i++ {
		site := definition(l.own[i])
		l.guards = append(l.guards, f.wrappers(site, l.own[i].Decorators())...)
		for _, base := range l.own[i].Params() {
			symbol := f.Resolve(at(site, base))
			if f.words.Guard.In(base.Last()) {
				l.guards = append(l.guards, guard{Step: at(site, base).Step("inherits " + base.Last()), name: base.Last()})
			}
			if !symbol.Def.IsClass() {
				l.libraries = append(l.libraries, symbol.Name)
			} else if !slices.Contains(l.own, symbol.Def) {
				l.own = append(l.own, symbol.Def)
			}
		}
	}
	for _, name := range []string{"decorators", "method_decorators"} {
		list := l.attribute(name)
		l.guards = append(l.guards, f.wrappers(list, items(list, list.Node))...)
	}
	if dispatch := l.method("dispatch"); dispatch != nil {
		l.guards = slices.Concat(l.guards, f.wrappers(definition(dispatch), dispatch.Decorators()), f.checksIn(dispatch, 0))
	}
	return l
}

func (l lineage) attribute(name string) program.Site {
	for _, class := range l.own {
		if value := class.Assigned(name); value != nil {
			return program.Site{Scope: class, Node: value}
		}
	}
	return program.Site{}
}

func (l lineage) method(name string) *program.Scope {
	for _, class := range l.own {
		if v := class.Variables[name]; v != nil && v.Bindings[0].Kind == syntax.Func {
			return class.Module.ScopeOf(v.Bindings[0])
		}
	}
	return nil
}

// inherits reports whether the name of a library ancestor holds one of the words.
func (l lineage) inherits(words ...string) bool {
	return slices.ContainsFunc(l.libraries, func(name string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
	})
}

// classPermissions returns the permissions that Django REST framework applies to a class.
func (f *finder) classPermissions(l lineage) []guard {
	if list := l.attribute("permission_classes"); list.Node != nil {
		return f.permissions(list, list.Node)
	}
	if method := l.method("get_permissions"); method != nil {
		return []guard{{Step: definition(method).Step("chooses its permissions"), name: "get_permissions"}}
	}
	if l.inherits("rest_framework.") {
		return f.restDefault
	}
	return nil
}

// genericMethods gives the HTTP methods that the frameworks' generic views serve, by a word in their names.
var genericMethods = map[string][]string{
	"get":    {"List", "Retrieve", "Detail", "Template", "Redirect", "FormView", "CreateView", "UpdateView", "DeleteView"},
	"post":   {"Create", "FormView", "UpdateView", "DeleteView"},
	"put":    {"UpdateAPIView", "UpdateDestroy"},
	"patch":  {"UpdateAPIView", "UpdateDestroy"},
	"delete": {"Destroy"},
}

func (f *finder) classView(e endpoint, class *program.Scope) {
	l := f.lineage(class)
	e.guards = slices.Concat(e.guards, l.guards, f.classPermissions(l))
	e.html = e.html && !l.inherits("Resource")
	before := len(f.endpoints)
	for _, verb := range httpMethods {
		if l.method(verb) != nil || l.inherits(genericMethods[verb]...) {
			f.addMethod(e, class, l.method(verb), strings.ToUpper(verb))
		}
	}
	if len(f.endpoints) == before {
		f.addMethod(e, class, cmp.Or(l.method("dispatch_request"), l.method("dispatch")), e.methods...)
	}
}

// addMethod lists an endpoint under a class's method, or under the class if a library supplies the method.
func (f *finder) addMethod(e endpoint, class, method *program.Scope, methods ...string) {
	handler := cmp.Or(method, class)
	e.methods, e.site, e.class = methods, definition(handler), class
	if method != nil {
		e.guards = slices.Concat(e.guards, f.wrappers(e.site, method.Decorators()))
	}
	f.add(e, handler)
	if method != nil {
		f.endpoints[len(f.endpoints)-1].name = class.Name() + "." + method.Node.Text
	}
}

var viewSetActions = []struct {
	name, method, suffix string
	suppliers            []string
}{
	{"list", "GET", "", []string{"ModelViewSet", "ListModel"}},
	{"create", "POST", "", []string{".ModelViewSet", "CreateModel"}},
	{"retrieve", "GET", "<pk>/", []string{"ModelViewSet", "RetrieveModel"}},
	{"update", "PUT", "<pk>/", []string{".ModelViewSet", "UpdateModel"}},
	{"partial_update", "PATCH", "<pk>/", []string{".ModelViewSet", "UpdateModel"}},
	{"destroy", "DELETE", "<pk>/", []string{".ModelViewSet", "DestroyModel"}},
}

func (f *finder) viewSet(base endpoint, class *program.Scope) {
	l := f.lineage(class)
	for _, action := range viewSetActions {
		if method := l.method(action.name); method != nil || l.inherits(action.suppliers...) {
			e := base
			e.path, e.guards = base.path+action.suffix, slices.Concat(l.guards, f.classPermissions(l))
			f.addMethod(e, class, method, action.method)
		}
	}
	for _, ancestor := range l.own {
		for _, n := range ancestor.Body().Kids {
			if n.Kind == syntax.Func && l.method(n.Text) == ancestor.Module.ScopeOf(n) {
				f.extraAction(base, l, l.method(n.Text))
			}
		}
	}
}

// extraAction lists a method that is marked with @action.
func (f *finder) extraAction(e endpoint, l lineage, method *program.Scope) {
	site := definition(method)
	for _, decorator := range method.Decorators() {
		if decorator.Kind != syntax.Call || decorator.Last() != "action" {
			continue
		}
		if detail := decorator.Arg(-1, "detail"); detail != nil && detail.Text == "True" {
			e.path += "<pk>/"
		}
		e.path += cmp.Or(f.text(site, decorator.Arg(-1, "url_path")), method.Node.Text) + "/"
		permissions := f.classPermissions(l)
		if own := decorator.Arg(-1, "permission_classes"); own != nil {
			permissions = f.permissions(site, own)
		}
		e.guards = slices.Concat(l.guards, permissions)
		f.addMethod(e, l.own[0], method, methodList(site, decorator.Arg(0, "methods"), "GET")...)
	}
}
