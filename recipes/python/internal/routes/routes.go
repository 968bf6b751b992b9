// Package routes finds the HTTP entry points of Flask, FastAPI and Django
// applications, and the checks that stand before them.
package routes

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

const (
	flask   = "flask"
	fastAPI = "fastapi"
	django  = "django"

	anyMethod = "ANY"
	// maxMounts bounds the prefixes under which one router is listed.
	maxMounts = 16
)

var httpMethods = []string{"get", "post", "put", "patch", "delete", "head", "options"}

// Resolver evaluates expressions.
type Resolver interface {
	Resolve(program.Site) program.Symbol
	Mentioned(name string) bool
}

// Surface is what a program offers over HTTP.
type Surface struct {
	Routes   []candidate.Route
	Handlers map[*program.Scope]*program.Handler
	// Findings are the defences that routes lack.
	Findings []candidate.Candidate
}

// router is an application, a blueprint, a router or a list of URL patterns.
type router struct {
	prefix string
	guards []guard
	mounts []mount
	// html: its routes send pages unless they say otherwise.
	html bool
	// fallback is the router's parent if it is mounted nowhere.
	fallback *router

	placements []placement
	placed     bool
}

// mount is a router's place in another.
type mount struct {
	parent *router
	prefix string
	// replaces: the prefix stands instead of the router's own.
	replaces bool
	guards   []guard
}

type placement struct {
	prefix string
	guards []guard
}

// endpoint is a route before its router has been placed.
type endpoint struct {
	framework string
	router    *router
	path      string
	methods   []string
	// site is where it is declared; handler is nil for a library's view.
	site    program.Site
	name    string
	handler *program.Scope
	class   *program.Scope
	guards  []guard
	html    bool
	debug   bool
	// public: it is marked as open on purpose.
	public bool
	// unseen: its guards are declared where they are not read.
	unseen bool
}

type finder struct {
	Resolver
	program *program.Program
	rules   *rules.Set
	words   rules.Words

	routers   map[any]*router
	endpoints []endpoint
	// everywhere holds, by framework, the guards that cover all its routes.
	everywhere map[string][]guard
	// restDefault is Django REST framework's default permission.
	restDefault []guard
	// raising holds the names of the functions that can raise.
	raising      map[string]bool
	bodyGuards   map[*program.Scope][]guard
	debugOnly    map[*program.Module][]*syntax.Node
	wrappedLists map[*program.Scope][]guard
	// plainlyRouted holds the Tornado classes whose paths pass only words and numbers.
	plainlyRouted map[*program.Scope]bool
	connexion     bool

	has       defences
	surveyed  map[string]bool
	functions map[string][]*program.Scope
	classes   map[string][]*program.Scope
	conducts  map[*program.Scope]*conduct
	// checked holds the routes whose defences are checked, those of other frameworks too.
	checked []listed
	surface Surface
}

// Survey is what the text alone says of a program's routes and defences.
type Survey struct{ finder *finder }

// NewSurvey evaluates and changes nothing, so it may run beside other readers of the program.
func NewSurvey(p *program.Program, set *rules.Set) *Survey {
	f := &finder{
		program: p, rules: set, words: set.Words, routers: map[any]*router{}, everywhere: map[string][]guard{},
		raising: map[string]bool{}, bodyGuards: map[*program.Scope][]guard{}, debugOnly: map[*program.Module][]*syntax.Node{},
		wrappedLists: map[*program.Scope][]guard{}, plainlyRouted: map[*program.Scope]bool{},
		surveyed: map[string]bool{}, functions: map[string][]*program.Scope{}, conducts: map[*program.Scope]*conduct{},
		classes: map[string][]*program.Scope{},
		surface: Surface{Handlers: map[*program.Scope]*program.Handler{}},
	}
	for _, m := range p.Modules {
		f.djangoSettings(m)
		f.surveyDefences(m)
		for _, scope := range m.Scopes {
			if scope.IsFunction() && slices.ContainsFunc(scope.Body().Kids, raises) {
				f.raising[scope.Node.Text] = true
			}
		}
	}
	return &Survey{f}
}

// readHandlers learns ahead what the likely handlers do.
func (f *finder) readHandlers() {
	for _, m := range f.program.Modules {
		for _, scope := range m.Scopes {
			if !m.Test && scope.IsFunction() && f.decoratedAsRoute(scope) {
				f.conductOf(scope)
			}
		}
	}
}

// Find returns the program's routes in no order. Those in test code are analysed but not listed.
func (s *Survey) Find(resolver Resolver) Surface {
	f := s.finder
	f.Resolver = resolver
	// Until this is done, nothing else may ask for a function's conduct.
	var reading sync.WaitGroup
	reading.Go(f.readHandlers)
	for _, m := range f.program.Modules {
		f.surveyGates(m)
		for _, scope := range m.Scopes {
			if scope.Parent != nil {
				f.decorated(scope)
			}
			for _, call := range scope.Calls {
				f.registration(program.Site{Scope: scope, Node: call})
				f.djangoCall(program.Site{Scope: scope, Node: call})
			}
		}
	}
	f.list()
	f.serveUnlisted()
	suspects := slices.Clone(f.checked[:len(f.surface.Routes)])
	reading.Wait()
	f.checkRoutes(f.checked)
	f.findUnguarded(suspects)
	return f.surface
}

func at(site program.Site, n *syntax.Node) program.Site {
	return program.Site{Scope: site.Scope, Node: n}
}

func definition(scope *program.Scope) program.Site {
	return program.Site{Scope: scope.Parent, Node: scope.Node}
}

func (f *finder) routerFor(key any) *router {
	if f.routers[key] == nil {
		f.routers[key] = &router{}
	}
	return f.routers[key]
}

// text returns a path or prefix. One that is computed is shown as its source, in braces.
func (f *finder) text(site program.Site, n *syntax.Node) string {
	switch {
	case n == nil || n.Kind == syntax.Const:
		return ""
	case n.Kind == syntax.Str:
		return n.Text
	}
	if symbol := f.Resolve(at(site, n)); symbol.IsText {
		return symbol.Text
	}
	return "{" + strings.Join(strings.Fields(at(site, n).Text()), " ") + "}"
}

// items returns the elements of a list that is written in place or assigned once.
func items(site program.Site, n *syntax.Node) []*syntax.Node {
	if n.Is(syntax.Name) {
		if owner := site.Scope.Owner(n.Text); owner != nil {
			n = cmp.Or(owner.Assigned(n.Text), n)
		}
	}
	if n.Is(syntax.List) || n.Is(syntax.Tuple) || n.Is(syntax.Set) {
		return n.Kids
	}
	return nil
}

func methodList(site program.Site, n *syntax.Node, otherwise string) []string {
	var methods []string
	for _, item := range items(site, n) {
		if item.Kind == syntax.Str {
			methods = append(methods, strings.ToUpper(item.Text))
		}
	}
	if len(methods) > 0 {
		return methods
	}
	if n != nil {
		return []string{anyMethod}
	}
	return []string{otherwise}
}

func (r *router) place() []placement {
	if r.placed {
		return r.placements
	}
	r.placed = true // a router that is mounted in itself adds nothing
	if len(r.mounts) == 0 && r.fallback != nil {
		r.mounts = []mount{{parent: r.fallback}}
	}
	var all []placement
	for _, m := range r.mounts {
		prefix := joinPath(m.prefix, r.prefix)
		if m.replaces {
			prefix = m.prefix
		}
		for _, outer := range m.parent.place() {
			if len(all) < maxMounts {
				all = append(all, placement{joinPath(outer.prefix, prefix), slices.Concat(outer.guards, m.guards, r.guards)})
			}
		}
	}
	if len(all) == 0 {
		all = []placement{{r.prefix, r.guards}}
	}
	r.placements = all
	return all
}

func joinPath(prefix, path string) string {
	if strings.HasPrefix(path, "/") {
		prefix = strings.TrimSuffix(prefix, "/")
	}
	return prefix + path
}

// listed is a route together with what the checks of authorisation need.
type listed struct {
	candidate.Route
	endpoint *endpoint
	guards   []guard
}

func (f *finder) list() {
	for i := range f.endpoints {
		e := &f.endpoints[i]
		for _, p := range e.router.place() {
			route := f.route(e, p)
			f.serve(route)
			if !e.site.Scope.Module.Test {
				f.checked = append(f.checked, route)
				f.surface.Routes = append(f.surface.Routes, route.Route)
			}
		}
	}
}

func (f *finder) route(e *endpoint, p placement) listed {
	path := joinPath(p.prefix, e.path)
	if !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "{") {
		path = "/" + path
	}
	guards := slices.Concat(p.guards, e.guards)
	guards = slices.DeleteFunc(slices.Concat(f.everywhere[e.framework], guards), func(g guard) bool { return !g.covers(path, e) })
	if e.handler.IsFunction() && len(f.checksIn(e.handler, 0)) > 0 && !signsIn().MatchString(path) {
		for _, g := range f.checksIn(e.handler, 0) {
			g.inside = true
			guards = append(guards, g)
		}
	}
	where := e.site.Step("")
	route := candidate.Route{
		Framework: e.framework, Methods: e.methods, Path: strings.ToValidUTF8(path, "?"), Handler: e.name, File: where.File, Line: where.Line,
		Debug:      e.debug || f.words.Debug.In(path) || strings.Contains(strings.ToLower(e.name), "debug"),
		Privileged: f.words.Privileged.In(path),
		Guards:     []candidate.Step{},
	}
	for _, g := range guards {
		if !slices.Contains(route.Guards, g.Step) {
			route.Guards = append(route.Guards, g.Step)
		}
		route.Privileged = route.Privileged || forAdministrators().MatchString(g.name)
	}
	return listed{route, e, guards}
}

var (
	// A check in one of these handlers is its job, not a guard before it.
	signsIn           = lazy.Regexp(`(?i)(log-?_?in|sign-?_?(in|up)|register|token)/?$`)
	forAdministrators = lazy.Regexp(`(?i)admin|staff|super_?user`)
)

// underDebug reports whether a declaration stands in a branch that is taken only when debugging.
func (f *finder) underDebug(site program.Site) bool {
	m := site.Scope.Module
	branches, seen := f.debugOnly[m]
	if !seen {
		m.Scope.Node.Walk(func(n *syntax.Node) bool {
			if n.Kind == syntax.If && strings.EqualFold(cmp.Or(n.Kids[0].Last(), n.Kids[0].Kid(1).Last()), "debug") {
				branches = append(branches, n.Kids[1])
			}
			return n.Kind >= syntax.Block
		})
		f.debugOnly[m] = branches
	}
	return slices.ContainsFunc(branches, func(b *syntax.Node) bool { return b.Start <= site.Node.Start && site.Node.Start < b.End })
}
