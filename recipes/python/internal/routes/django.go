package routes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// djangoSettings reads the settings that guard every view.
func (f *finder) djangoSettings(m *program.Module) {
	if m.Test {
		return
	}
	site := program.Site{Scope: m.Scope}
	f.has.settings = f.has.settings || m.Scope.Variables["ROOT_URLCONF"] != nil
	for n := range m.Scope.Assigned("MIDDLEWARE").All() {
		if n.Kind != syntax.Str || !strings.Contains(n.Text, ".") {
			continue
		}
		dot := strings.LastIndexByte(n.Text, '.')
		if name := n.Text[dot+1:]; strings.Contains(name, "LoginRequired") || strings.Contains(name, "RequireLogin") {
			f.everywhere[django] = append(f.everywhere[django], guard{Step: at(site, n).Step("middleware " + name), name: "login", waivable: true})
		}
	}
	for n := range m.Scope.Assigned("REST_FRAMEWORK").All() {
		if n.Kind == syntax.Pair && n.Kids[0].Text == "DEFAULT_PERMISSION_CLASSES" {
			f.restDefault = f.permissions(site, n.Kids[1])
		}
	}
}

// permissions returns the guards in a list of Django REST framework's permission classes.
func (f *finder) permissions(site program.Site, list *syntax.Node) []guard {
	var guards []guard
	for _, item := range items(site, list) {
		name := cmp.Or(item.Last(), item.Text[strings.LastIndexByte(item.Text, '.')+1:])
		if !strings.Contains(at(site, item).Text(), "AllowAny") {
			g := guard{Step: at(site, item).Step("permission " + name), name: name, writesOnly: strings.HasSuffix(name, "ReadOnly")}
			if !strings.HasPrefix(name, "IsAuthenticated") { // any other asks for more than a login
				g.name += " permission"
			}
			guards = append(guards, g)
		}
	}
	return guards
}

// djangoCall reads path(), re_path(), url() and a router's register().
func (f *finder) djangoCall(site program.Site) {
	call := site.Node
	if len(call.Kids) < 3 || !slices.Contains([]string{"path", "re_path", "url", "register"}, call.Last()) {
		return
	}
	switch name := f.Resolve(at(site, call.Kids[0])).Name; {
	case strings.HasPrefix(name, "django.") && strings.Contains(name, "urls."):
		f.pattern(site)
	case strings.HasPrefix(name, "rest_framework") && strings.HasSuffix(name, "Router().register"):
		r := f.routerFor(f.Resolve(at(site, call.Kids[0].Kids[0])).Site.Node)
		r.fallback = f.routerFor(site.Scope.Module)
		e := endpoint{framework: django, router: r, path: f.text(site, call.Arg(0, "prefix")) + "/", site: site, methods: []string{anyMethod}}
		if viewSet := f.Resolve(at(site, call.Arg(1, "viewset"))).Def; viewSet.IsClass() {
			f.viewSet(e, viewSet)
		}
	}
}

func (f *finder) pattern(site program.Site) {
	view := site.Node.Arg(1, "view")
	if view == nil {
		return
	}
	path := f.text(site, cmp.Or(site.Node.Arg(0, "route"), site.Node.Arg(0, "regex")))
	if site.Node.Last() != "path" {
		path = strings.TrimSuffix(strings.TrimPrefix(path, "^"), "$")
	}
	// A pattern stands in its module's list unless an include() is found to hold it.
	own := f.routerFor(site.Node)
	own.fallback = f.routerFor(site.Scope.Module)
	own.guards = f.listWrappers(site)
	e := endpoint{framework: django, router: own, path: path, site: site, methods: []string{anyMethod}, debug: f.underDebug(site)}
	switch {
	case view.Kind == syntax.Call && view.Last() == "include":
		f.include(e, view.Arg(0, "arg"))
	case view.Kind == syntax.Attr && view.Text == "urls":
		e.name = f.Resolve(at(site, view)).Name
		if strings.Contains(strings.ToLower(e.name+at(site, view).Text()), "admin") {
			e.guards = []guard{{Step: site.Step("the admin site asks for a staff login"), name: "staff"}}
		}
		f.endpoints = append(f.endpoints, e)
	default:
		f.view(e, at(site, view), 0)
	}
}

// listWrappers returns the guards that a later "urlpatterns = wrap(urlpatterns, guard)" puts before a pattern.
func (f *finder) listWrappers(pattern program.Site) []guard {
	scope := pattern.Scope.Module.Scope
	wrapped, seen := f.wrappedLists[scope]
	if list := scope.Variables["urlpatterns"]; !seen && list != nil {
		for _, binding := range list.Bindings {
			if call := binding.Kid(0); call.Is(syntax.Call) && call.Kid(1).Last() == "urlpatterns" {
				wrapped = append(wrapped, f.wrappers(program.Site{Scope: scope}, call.Kids[2:])...)
			}
		}
		f.wrappedLists[scope] = wrapped
	}
	line := pattern.Scope.Module.File.Line(pattern.Node.Start)
	return slices.DeleteFunc(slices.Clone(wrapped), func(g guard) bool { return g.Line < line })
}

func (f *finder) include(e endpoint, target *syntax.Node) {
	if target.Is(syntax.Tuple) && !target.Kid(0).Is(syntax.Call) {
		target = target.Kid(0)
	}
	if target == nil || e.site.Scope.Module.Test {
		return
	}
	under := func(key any) {
		r := f.routerFor(key)
		r.mounts = append(r.mounts, mount{parent: e.router, prefix: e.path})
	}
	symbol := f.Resolve(at(e.site, target))
	if symbol.IsText {
		symbol.Module, symbol.Name = f.program.Import(e.site.Scope.Module, symbol.Text), symbol.Text
	}
	patterns := items(e.site, target)
	if list := f.assigned(at(e.site, target)); patterns == nil && list.Node != nil {
		patterns = items(list, list.Node)
	}
	switch {
	case symbol.Module != nil:
		under(symbol.Module)
	case patterns != nil:
		for _, pattern := range patterns {
			under(pattern)
		}
	case target.Kind == syntax.Attr && strings.HasSuffix(symbol.Name, "Router().urls"):
		under(f.Resolve(at(e.site, target.Kids[0])).Site.Node)
	default:
		e.name = symbol.Name
		f.endpoints = append(f.endpoints, e)
	}
}

// view lists an endpoint under the view that an expression names, through any wrappers around it.
func (f *finder) view(e endpoint, site program.Site, depth int) {
	n := site.Node
	if n.Kind == syntax.Call && n.Last() == "as_view" && n.Kids[0].Kind == syntax.Attr {
		site, n = at(site, n.Kids[0].Kids[0]), n.Kids[0].Kids[0]
	} else if n.Kind == syntax.Call && n.Arg(0, "") != nil && n.Kids[1].Kind != syntax.Str && depth < maxGuardDepth {
		e.guards = slices.Concat(e.guards, f.wrappers(site, []*syntax.Node{n.Kids[0]}))
		e.public = e.public || n.Last() == "login_not_required"
		f.view(e, at(site, n.Kids[1]), depth+1)
		return
	}
	if value := f.assigned(site); value.Node.Is(syntax.Call) && depth < maxGuardDepth {
		f.view(e, value, depth+1)
		return
	}
	switch symbol := f.Resolve(site); {
	case symbol.Def.IsClass():
		f.classView(e, symbol.Def)
	case symbol.Def.IsFunction():
		f.functionView(e, symbol.Def)
	default:
		e.name = cmp.Or(strings.TrimPrefix(symbol.Name, "?."), n.Last())
		f.endpoints = append(f.endpoints, e)
	}
}

func (f *finder) functionView(e endpoint, function *program.Scope) {
	e.site = definition(function)
	e.guards = slices.Concat(e.guards, f.wrappers(e.site, function.Decorators()))
	for _, decorator := range function.Decorators() {
		switch name := decorator.Last(); name {
		case "require_GET", "require_POST":
			e.methods = []string{strings.TrimPrefix(name, "require_")}
		case "require_safe":
			e.methods = []string{"GET", "HEAD"}
		case "require_http_methods", "api_view":
			e.methods = methodList(e.site, decorator.Kid(1), "GET")
			if name == "api_view" && !function.Decorated("permission_classes") {
				e.guards = append(e.guards, f.restDefault...)
			}
		case "login_not_required":
			e.public = true
		}
	}
	f.add(e, function)
}
