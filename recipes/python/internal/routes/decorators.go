package routes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file reads Flask and FastAPI, which both hang routes on application and router objects.

type namedRouter struct {
	module *program.Module
	name   string
}

// application returns the router that an expression names, and its framework if that is known.
func (f *finder) application(site program.Site, n *syntax.Node) (*router, string) {
	symbol := f.Resolve(at(site, n))
	framework := ""
	switch library, _, _ := strings.Cut(symbol.Name, "."); {
	case library == fastAPI, library == "starlette":
		framework = fastAPI
	case strings.HasPrefix(library, flask), library == "quart":
		framework = flask
	}
	made := symbol.Site
	if made.Node == nil {
		return f.routerFor(namedRouter{site.Scope.Module, n.Last()}), framework
	}
	if f.routers[made.Node] == nil {
		r := f.routerFor(made.Node)
		r.prefix = f.text(made, cmp.Or(made.Node.Arg(-1, "url_prefix"), made.Node.Arg(-1, "prefix")))
		r.html = made.Node.Arg(-1, "default_response_class").Last() == "HTMLResponse"
		r.guards = slices.Concat(f.dependencies(made), f.wrappers(made, items(made, made.Node.Arg(-1, "decorators"))))
		if app := made.Node.Arg(0, "app"); made.Node.Last() == "Api" && app != nil {
			parent, _ := f.application(made, app)
			r.mounts = append(r.mounts, mount{parent: parent})
		}
	}
	return f.routers[made.Node], framework
}

func (f *finder) decorated(scope *program.Scope) {
	decorators := scope.Decorators()
	for i, decorator := range decorators {
		site, callee := program.Site{Scope: scope.Parent, Node: decorator}, decorator.Callee()
		if callee.Kind != syntax.Attr {
			continue
		}
		switch verb := callee.Text; {
		case verb == "before_request", verb == "before_app_request", verb == "middleware":
			f.hook(site, callee, scope)
		case verb == "errorhandler", verb == "app_errorhandler":
			f.handlerOf(scope).HTML, f.handlerOf(scope).FixedPath = true, false
		case verb == "route", verb == "api_route", verb == "websocket", slices.Contains(httpMethods, verb):
			// A decorator above the route wraps a function that is already registered, and guards nothing.
			f.declare(site, callee, scope, decorators[i+1:])
		}
	}
}

func (f *finder) declare(site program.Site, callee *syntax.Node, handler *program.Scope, below []*syntax.Node) {
	rule := cmp.Or(site.Node.Arg(0, "path"), site.Node.Arg(0, "rule"))
	if rule == nil {
		return
	}
	r, framework := f.application(site, callee.Kids[0])
	path, imports := f.text(site, rule), site.Scope.Module.Imports
	switch {
	case framework != "":
	case imports["ninja"]: // it looks like FastAPI, but declares its guards differently
		f.provider(handler)
		return
	case (imports["sanic"] || imports["bottle"]) && !imports[flask] && !imports[fastAPI]: // a convention follows these
		return
	case !strings.HasPrefix(path, "/") && (callee.Text != "route" || !imports[flask]):
		return
	case imports[fastAPI], !imports[flask] && callee.Text != "route":
		framework = fastAPI
	default:
		framework = flask
	}
	e := f.endpointAt(site, framework, r, path)
	if callee.Text != "route" && callee.Text != "api_route" {
		e.methods = []string{strings.ToUpper(callee.Text)}
	}
	if handler.IsClass() {
		f.classView(e, handler)
		return
	}
	e.guards = append(e.guards, f.wrappers(site, below)...)
	f.add(e, handler)
}

func (f *finder) endpointAt(site program.Site, framework string, r *router, path string) endpoint {
	response := site.Node.Arg(-1, "response_class").Last()
	return endpoint{
		framework: framework, router: r, path: path, site: site, debug: f.underDebug(site), guards: f.dependencies(site),
		methods: methodList(site, site.Node.Arg(-1, "methods"), "GET"),
		html:    framework == flask || response == "HTMLResponse" || response == "" && r.html,
	}
}

// add lists an endpoint under a function or class.
func (f *finder) add(e endpoint, handler *program.Scope) {
	e.handler, e.name = handler, handler.Name()
	if e.framework == fastAPI && handler.IsFunction() {
		e.guards = slices.Concat(e.guards, f.injected(handler, 0))
	}
	f.endpoints = append(f.endpoints, e)
}

// hook reads a function that runs before every request of a router.
func (f *finder) hook(site program.Site, callee *syntax.Node, function *program.Scope) {
	if !function.IsFunction() {
		return
	}
	r, _ := f.application(site, callee.Kids[0])
	guards := limitedBy(function, f.wrappers(definition(function), function.Decorators()), f.checksIn(function, 0))
	if callee.Text == "before_app_request" {
		f.everywhere[flask] = append(f.everywhere[flask], guards...)
	} else {
		r.guards = append(r.guards, guards...)
	}
}

// registration reads the calls that add a route, a router or a hook.
func (f *finder) registration(site program.Site) {
	call, callee := site.Node, site.Node.Kids[0]
	if callee.Kind != syntax.Attr || len(call.Kids) < 2 {
		return
	}
	switch callee.Text {
	case "register_blueprint", "include_router":
		prefix := cmp.Or(call.Arg(-1, "url_prefix"), call.Arg(-1, "prefix"))
		f.mount(site, cmp.Or(call.Arg(0, "router"), call.Arg(0, "blueprint")), mount{
			prefix: f.text(site, prefix), replaces: callee.Text == "register_blueprint" && prefix != nil, guards: f.dependencies(site),
		})
	case "mount":
		if site.Scope.Module.Imports[fastAPI] {
			f.mount(site, call.Arg(1, "app"), mount{prefix: f.text(site, call.Arg(0, "path"))})
		}
	case "add_url_rule":
		f.register(site, flask, call.Arg(0, "rule"), call.Arg(2, "view_func"))
	case "add_api_route":
		f.register(site, fastAPI, call.Arg(0, "path"), call.Arg(1, "endpoint"))
	case "add_resource":
		for _, path := range call.Kids[2:] {
			if path.Kind != syntax.Keyword {
				f.register(site, flask, path, call.Kids[1])
			}
		}
	case "before_request", "before_app_request":
		f.hook(site, callee, f.Resolve(at(site, call.Kids[1])).Def)
	case "add_middleware":
		// Starlette's own only identifies the caller.
		if class := f.Resolve(at(site, call.Kids[1])).Def; class.IsClass() {
			r, _ := f.application(site, callee.Kids[0])
			r.guards = append(r.guards, limitedBy(class, f.checksIn(class, 0))...)
		}
	case "run":
		f.debugger(site)
	}
}

func (f *finder) mount(site program.Site, child *syntax.Node, m mount) {
	if child == nil || site.Scope.Module.Test {
		return
	}
	m.parent, _ = f.application(site, site.Node.Kids[0].Kids[0])
	r, _ := f.application(site, child)
	r.mounts = append(r.mounts, m)
}

func (f *finder) register(site program.Site, framework string, path, view *syntax.Node) {
	if path == nil || view == nil {
		return
	}
	r, _ := f.application(site, site.Node.Kids[0].Kids[0])
	e := f.endpointAt(site, framework, r, f.text(site, path))
	e.html = e.html && site.Node.Last() != "add_resource"
	f.view(e, at(site, view), 0)
}

// debugger lists the interactive console that app.run(debug=True) serves.
func (f *finder) debugger(site program.Site) {
	if debug := site.Node.Arg(-1, "debug"); debug.Is(syntax.Const) && debug.Text == "True" {
		if _, framework := f.application(site, site.Node.Kids[0].Kids[0]); framework == flask {
			f.endpoints = append(f.endpoints, endpoint{
				framework: flask, router: &router{}, path: "/console", methods: []string{"GET"}, site: site, name: "werkzeug.debug", debug: true,
			})
		}
	}
}

// dependencies returns the guards among a call's dependencies=[Depends(...)].
func (f *finder) dependencies(site program.Site) []guard {
	var guards []guard
	for _, item := range items(site, site.Node.Arg(-1, "dependencies")) {
		guards = append(guards, f.dependency(at(site, item), 0)...)
	}
	return guards
}

// injected returns the guards among the dependencies that a function's parameters ask for.
func (f *finder) injected(function *program.Scope, depth int) []guard {
	var guards []guard
	for _, param := range function.Params() {
		if marker := f.marker(function, param); marker.Node != nil {
			for _, g := range f.dependency(marker, depth) {
				g.Step = at(definition(function), param).Step("depends on " + g.name)
				guards = append(guards, g)
			}
		}
	}
	return guards
}

// marker returns the Depends(...) in a parameter's default or annotation, perhaps behind a type alias.
func (f *finder) marker(function *program.Scope, param *syntax.Node) program.Site {
	site := definition(function)
	for _, candidate := range []program.Site{at(site, param.Kids[1]), at(site, param.Kids[0]), f.assigned(at(site, param.Kids[0])), f.assigned(at(site, param.Kids[1]))} {
		for n := range candidate.Node.All() {
			if n.Kind == syntax.Call && (n.Last() == "Depends" || n.Last() == "Security") {
				return at(candidate, n)
			}
		}
	}
	return program.Site{}
}

// assigned returns the expression to which a name, perhaps imported, is bound once.
func (f *finder) assigned(site program.Site) program.Site {
	var scope *program.Scope
	name := site.Node.Last()
	if site.Node.Is(syntax.Name) {
		scope = site.Scope.Owner(name)
	} else if site.Node.Is(syntax.Attr) {
		scope = cmp.Or(f.Resolve(at(site, site.Node.Kids[0])).Module, &program.Module{}).Scope
	}
	return f.program.Assigned(scope, name)
}

func (f *finder) dependency(marker program.Site, depth int) []guard {
	target := marker.Node.Arg(0, "dependency")
	if target == nil || depth > maxGuardDepth {
		return nil
	}
	symbol := f.Resolve(at(marker, target))
	if symbol.Def.IsFunction() {
		f.provider(symbol.Def)
	}
	name := target.Last()
	if optional().MatchString(name) || symbol.Site.Node.Arg(-1, "auto_error").Is(syntax.Const) && symbol.Site.Node.Arg(-1, "auto_error").Text == "False" {
		return nil
	}
	if marker.Node.Last() == "Security" || f.words.Guard.In(name) || strings.HasPrefix(symbol.Name, "fastapi.security.") && !strings.Contains(symbol.Name, "Form") ||
		symbol.Def != nil && (len(f.checksIn(symbol.Def, 0)) > 0 || symbol.Def.IsFunction() && len(f.injected(symbol.Def, depth+1)) > 0) {
		return []guard{{Step: marker.Step("depends on " + name), name: name}}
	}
	return nil
}
