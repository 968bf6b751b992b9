package routes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

// This file finds the functions that serve requests although no route to them is listed.

// convention is how a framework calls the functions that it recognises.
type convention struct {
	// library is the import that brings it into force; without one it holds everywhere.
	library string
	fits    func(*finder, *program.Scope) bool
	// leading are the first parameters after self; the client chooses all the others.
	leading []program.InputKind
	html    bool
	// web: it serves HTTP, so its defences are checked.
	web bool
}

var (
	takesRequest = []program.InputKind{program.Request}

	conventions = []convention{
		{library: django, fits: (*finder).unroutedDjangoView, leading: takesRequest},
		{library: "rest_framework", fits: (*finder).unroutedDjangoView, leading: takesRequest},
		{library: flask, web: true, fits: func(f *finder, s *program.Scope) bool { // its routes are in a specification
			return f.connexion && f.unroutedView(s)
		}},
		{library: "bottle", web: true, html: true, fits: (*finder).decoratedAsRoute},
		{library: "sanic", web: true, leading: takesRequest, fits: (*finder).decoratedAsRoute},
		{library: "cherrypy", web: true, html: true, fits: func(_ *finder, s *program.Scope) bool { return s.Decorated("expose") }},
		{library: "flask_socketio", fits: func(_ *finder, s *program.Scope) bool { return s.Decorated("on") }},
		{library: "channels", fits: func(_ *finder, s *program.Scope) bool {
			return s.IsMethod() && (s.Node.Text == "receive" || s.Node.Text == "receive_json")
		}},
		{library: "flask_httpauth", fits: func(_ *finder, s *program.Scope) bool {
			return s.Decorated("verify_password") || s.Decorated("verify_token")
		}},
		{library: django, leading: takesRequest, fits: hook("authenticate", "Backend")},
		{library: django, leading: []program.InputKind{program.Request, program.Provided}, fits: hook("get_search_results", "Admin")},
		{library: "rest_framework", leading: []program.InputKind{program.Raw, program.Provided, program.Provided}, fits: hook("parse", "parsers.")},
		{library: "django_filters", leading: []program.InputKind{program.Provided, program.Provided}, fits: (*finder).filtersText},
		{library: "starlette", web: true, leading: takesRequest, fits: func(f *finder, s *program.Scope) bool {
			return s.IsMethod() && slices.Contains(httpMethods, s.Node.Text) && f.lineage(s.Parent).inherits("HTTPEndpoint")
		}},
		{library: "aiohttp", web: true, fits: func(f *finder, s *program.Scope) bool {
			return s.IsMethod() && slices.Contains(httpMethods, s.Node.Text) && f.lineage(s.Parent).inherits("aiohttp.web.View")
		}},
		{library: "strawberry", fits: func(_ *finder, s *program.Scope) bool { return s.Decorated("field") || s.Decorated("mutation") }},
		{leading: []program.InputKind{program.Environ, program.Provided}, html: true, fits: func(_ *finder, s *program.Scope) bool { // WSGI
			return startsWith(s, "environ", "start_response") || startsWith(s, "self", "environ", "start_response")
		}},
		{library: "graphene", leading: []program.InputKind{program.Provided}, fits: func(_ *finder, s *program.Scope) bool {
			return s.IsMethod() && (s.Node.Text == "mutate" || strings.HasPrefix(s.Node.Text, "resolve_"))
		}},
		{web: true, fits: (*finder).tornadoMethod},
		{web: true, leading: []program.InputKind{program.Request, program.Provided}, fits: func(_ *finder, s *program.Scope) bool { // Falcon
			return s.IsMethod() && strings.HasPrefix(s.Node.Text, "on_") && startsWith(s, "self", "req", "resp")
		}},
		{leading: []program.InputKind{program.Raw, program.Provided}, fits: func(f *finder, s *program.Scope) bool { // AWS Lambda
			return len(s.Params()) == 2 && startsWith(s, "event", "context") && !f.Mentioned(s.Node.Text)
		}},
	}

	// These frameworks pass the request to a function that a call ties to a path.
	registering  = []string{"aiohttp", "starlette", "sanic"}
	unnamedGroup = lazy.Regexp(`\((?:\?P<\w+>)?([^()]*)\)`)
)

func (f *finder) serveUnlisted() {
	for _, m := range f.program.Modules {
		f.connexion = f.connexion || m.Imports["connexion"]
		if m.Imports["tornado"] {
			f.tornadoPatterns(m)
		}
	}
	for _, m := range f.program.Modules {
		registers := slices.ContainsFunc(registering, func(library string) bool { return m.Imports[library] })
		for _, scope := range m.Scopes {
			for i := 0; registers && i < len(scope.Calls); i++ {
				f.registered(program.Site{Scope: scope, Node: scope.Calls[i]})
			}
			for _, c := range conventions {
				if (c.library == "" || m.Imports[c.library]) && scope.IsFunction() && f.surface.Handlers[scope] == nil && c.fits(f, scope) {
					f.follow(c, scope)
					if c.web {
						f.checkUnlisted(scope, nil, c.library == flask)
					}
				}
			}
		}
	}
}

func (f *finder) follow(c convention, function *program.Scope) {
	h, params := f.handlerOf(function), function.Params()[function.AfterSelf():]
	h.FixedPath, h.HTML = false, c.html
	for i, param := range params {
		kind := program.Raw
		switch {
		case i < len(c.leading):
			kind = c.leading[i]
		case param.Kids[0].Last() == "Info", param.Text == "info": // GraphQL's context
			kind = program.Provided
		case f.plainlyRouted[function.Parent], typedInPath(function, param.Text):
			kind = program.Converted
		}
		h.Inputs[param.Text] = program.Input{Kind: kind}
	}
}

// hook fits a method of that name in a class whose library ancestor's name holds base.
func hook(method, base string) func(*finder, *program.Scope) bool {
	return func(f *finder, s *program.Scope) bool {
		return s.IsMethod() && s.Node.Text == method && f.lineage(s.Parent).inherits(base)
	}
}

// filtersText reports whether a CharFilter names the method as its own.
func (*finder) filtersText(s *program.Scope) bool {
	return s.IsMethod() && slices.ContainsFunc(s.Parent.Calls, func(call *syntax.Node) bool {
		method := call.Arg(-1, "method")
		return call.Last() == "CharFilter" && method != nil && method.Text == s.Node.Text
	})
}

func (*finder) decoratedAsRoute(s *program.Scope) bool {
	return s.Decorated("route") || s.Decorated("websocket") || slices.ContainsFunc(httpMethods, s.Decorated)
}

// typedInPath reports whether a decorator's path makes a parameter a number, as <id:int> does in Bottle and Sanic.
func typedInPath(function *program.Scope, name string) bool {
	return slices.ContainsFunc(function.Decorators(), func(decorator *syntax.Node) bool {
		path := decorator.Arg(0, "path")
		return path != nil && (strings.Contains(path.Text, "<"+name+":int>") || strings.Contains(path.Text, "<"+name+":float>"))
	})
}

// registered reads a call such as add_get("/path", function).
func (f *finder) registered(site program.Site) {
	args := site.Node.Kids[1:]
	i := slices.IndexFunc(args, func(n *syntax.Node) bool { return n.Kind == syntax.Str && strings.HasPrefix(n.Text, "/") })
	if i < 0 || i+1 == len(args) || args[i+1].Kind != syntax.Name && args[i+1].Kind != syntax.Attr {
		return
	}
	if function := f.Resolve(at(site, args[i+1])).Def; function.IsFunction() {
		if f.surface.Handlers[function] == nil {
			f.follow(convention{leading: takesRequest}, function)
		}
		f.checkUnlisted(function, site.Node, false)
	}
}

// checkUnlisted has the defences of a handler checked, with the path and the methods that a call or its decorators name.
func (f *finder) checkUnlisted(handler *program.Scope, declaration *syntax.Node, unseen bool) {
	if handler.Module.Test {
		return
	}
	e := &endpoint{site: definition(handler), name: handler.Name(), handler: handler, public: unseen, unseen: unseen}
	words := " " + handler.Node.Text
	for _, n := range append([]*syntax.Node{declaration}, handler.Decorators()...) {
		words += n.Vocabulary()
	}
	for word := range strings.FieldsSeq(words) {
		if verb := strings.ToLower(word[strings.LastIndexByte(word, '_')+1:]); slices.Contains(httpMethods, verb) {
			e.methods = append(e.methods, strings.ToUpper(verb))
		} else if strings.HasPrefix(word, "/") && e.path == "" {
			e.path = word
		}
	}
	e.guards = f.wrappers(e.site, handler.Decorators())
	if handler.IsMethod() {
		l := f.lineage(handler.Parent)
		e.class, e.path, e.guards = handler.Parent, cmp.Or(e.path, handler.Parent.Node.Text), slices.Concat(e.guards, l.guards)
		if prepare := l.method("prepare"); prepare != nil {
			e.guards = append(e.guards, f.checksIn(prepare, 0)...)
		}
	}
	if e.methods == nil {
		e.methods = []string{"GET", "POST"}
	}
	f.checked = append(f.checked, f.route(e, placement{}))
}

func (f *finder) tornadoMethod(s *program.Scope) bool {
	return s.IsMethod() && (slices.Contains(httpMethods, s.Node.Text) || s.Node.Text == "on_message") &&
		f.lineage(s.Parent).inherits("tornado.web.", "tornado.websocket.")
}

// tornadoPatterns notes the classes whose URL patterns capture only words and numbers.
func (f *finder) tornadoPatterns(m *program.Module) {
	for n := range m.Scope.Node.All() {
		pattern, class := n.Kid(0), n.Kid(1)
		if n.Kind == syntax.Call {
			pattern, class = n.Kid(1), n.Kid(2)
		}
		if !pattern.Is(syntax.Str) || !strings.HasPrefix(pattern.Text, "/") || !class.Is(syntax.Name) && !class.Is(syntax.Attr) {
			continue
		}
		groups := unnamedGroup().FindAllStringSubmatch(pattern.Text, -1)
		if def := f.Resolve(program.Site{Scope: m.Scope, Node: class}).Def; def.IsClass() && len(groups) > 0 {
			plain, seen := f.plainlyRouted[def]
			f.plainlyRouted[def] = (plain || !seen) && !slices.ContainsFunc(groups, func(g []string) bool { return !plainGroup().MatchString(g[1]) })
		}
	}
}

func (f *finder) unroutedDjangoView(s *program.Scope) bool {
	if s.IsMethod() {
		return slices.Contains(httpMethods, s.Node.Text) && len(s.Params()) > 1 && s.Params()[1].Text == "request"
	}
	return startsWith(s, "request") && f.unroutedView(s)
}

// unroutedView reports whether a function that nothing calls looks as if it made a response.
func (f *finder) unroutedView(s *program.Scope) bool {
	return s.Parent.Parent == nil && !f.Mentioned(s.Node.Text) && slices.ContainsFunc(s.Calls, func(call *syntax.Node) bool {
		name := call.Last()
		return strings.Contains(name, "Response") || name == "render" || name == "redirect" || name == "jsonify"
	})
}

func startsWith(function *program.Scope, names ...string) bool {
	params := function.Params()
	return len(params) >= len(names) && slices.EqualFunc(params[:len(names)], names, func(p *syntax.Node, name string) bool { return p.Text == name })
}
