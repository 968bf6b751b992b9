package routes

import (
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

const maxGuardDepth = 4

var (
	refusal  = lazy.Regexp(`^(40[13]|HTTP_40[13]\w*|PermissionDenied|HttpResponseForbidden|Forbidden|FORBIDDEN|Unauthorized|UNAUTHORIZED|unauthorized|NotAuthenticated|AuthenticationFailed|redirect_to_login|handle_no_permission)$`)
	optional = lazy.Regexp(`(?i)optional|maybe|or_none|not_required|exempt|authentication_classes|csrf`)
	negative = lazy.Regexp(`\bnot\b|!=|\bis None\b|== (None|False)|anonymous`)
	byRoute  = lazy.Regexp(`\b(path|endpoint)\b`)
)

// guard is a check that keeps some callers out.
type guard struct {
	candidate.Step
	// name is the decorator, class or condition, from which its strictness is judged.
	name string
	// only and except are the path prefixes and handlers to which a hook limits itself.
	only, except []string
	writesOnly   bool
	// waivable: a view can opt out with login_not_required.
	waivable bool
	// inside: it stands in the handler itself.
	inside bool
}

func (g guard) covers(path string, e *endpoint) bool {
	names := func(text string) bool {
		if text == "/" {
			return path == text
		}
		return strings.HasPrefix(text, "/") && strings.HasPrefix(path, text) || text[strings.LastIndexByte(text, '.')+1:] == e.name
	}
	reads := !slices.ContainsFunc(e.methods, func(method string) bool { return method != "GET" && method != "HEAD" })
	return (!g.waivable || !e.public) && (!g.writesOnly || !reads) &&
		(len(g.only) == 0 || slices.ContainsFunc(g.only, names)) && !slices.ContainsFunc(g.except, names)
}

// wrappers returns the guards among decorators.
func (f *finder) wrappers(site program.Site, decorators []*syntax.Node) []guard {
	var guards []guard
	for _, decorator := range decorators {
		name, callee := decorator.Last(), decorator
		for callee.Kind == syntax.Call {
			callee = callee.Kids[0]
		}
		switch flag := decorator.Arg(-1, "optional"); {
		case name == "method_decorator" && decorator.Kid(1) != nil:
			guards = append(guards, f.wrappers(site, append([]*syntax.Node{decorator.Kids[1]}, items(site, decorator.Kids[1])...))...)
		case name == "permission_classes":
			guards = append(guards, f.permissions(site, decorator.Kid(1))...)
		case name == "", optional().MatchString(name), flag != nil && flag.Text == "True", name == "route", slices.Contains(httpMethods, name):
		case f.words.Guard.In(name):
			guards = append(guards, guard{Step: at(site, decorator).Step("wrapped by " + name), name: at(site, decorator).Text()})
		default:
			if def := f.Resolve(at(site, callee)).Def; def != nil {
				for _, check := range f.checksIn(def, 0) {
					guards = append(guards, guard{Step: at(site, decorator).Step("wrapped by " + name), name: check.name})
				}
			}
		}
	}
	return guards
}

// limitedBy returns copies of guards that cover only the paths to which their hook or middleware limits itself.
func limitedBy(hook *program.Scope, guards ...[]guard) []guard {
	limited := slices.Concat(guards...)
	only, except := conditionalPaths(hook)
	for i := range limited {
		limited[i].only, limited[i].except = only, except
	}
	return limited
}

// checksIn returns the places where a function, or a helper that it calls first, turns a caller away.
func (f *finder) checksIn(function *program.Scope, depth int) []guard {
	guards, seen := f.bodyGuards[function]
	if seen || depth > maxGuardDepth {
		return guards
	}
	f.bodyGuards[function] = nil
	var visit func(scope *program.Scope, n *syntax.Node, outermost bool)
	visit = func(scope *program.Scope, n *syntax.Node, outermost bool) {
		site := program.Site{Scope: scope, Node: n}
		switch {
		case n == nil || len(guards) >= 4:
		case n.Kind == syntax.Func, n.Kind == syntax.Class:
			visit(scope.Module.ScopeOf(n), n.Kids[1], false)
		case n.Kind == syntax.If && f.turnsAway(site):
			guards = append(guards, guard{Step: site.Step("checks the caller"), name: at(site, n.Kids[0]).Text()})
		case n.Kind == syntax.Raise && refuses(n):
			guards = append(guards, guard{Step: site.Step("refuses the caller"), name: "refusal"})
		case n.Kind == syntax.Call, n.Kind == syntax.Assign && n.Kids[0].Kind == syntax.Call:
			guards = append(guards, f.helperCheck(site, outermost, depth)...)
		case n.Kind >= syntax.Block:
			for _, kid := range n.Kids {
				if kid != nil && (kid.Kind >= syntax.Block || n.Kind == syntax.Block) {
					visit(scope, kid, outermost && n.Kind == syntax.Block)
				}
			}
		}
	}
	visit(function, function.Body(), true)
	f.bodyGuards[function] = slices.Clip(guards)
	return f.bodyGuards[function]
}

// helperCheck reads a statement that is a call, or assigns one's result.
func (f *finder) helperCheck(statement program.Site, outermost bool, depth int) []guard {
	call := statement.Node
	if call.Kind == syntax.Assign {
		call = call.Kids[0]
	}
	name := call.Last()
	found := []guard{{Step: statement.Step("calls " + name), name: name}}
	if call == statement.Node && (name == "abort" && refuses(call) || f.words.Guard.In(name) && !optional().MatchString(name) && !changesRights().MatchString(name)) {
		return found
	}
	// Resolving runs the function, so it is done only for a name that could be such a helper.
	if !outermost || !f.raising[name] {
		return nil
	}
	if helper := f.Resolve(at(statement, call.Kids[0])).Def; helper.IsFunction() && slices.ContainsFunc(helper.Body().Kids, raises) {
		if checks := f.checksIn(helper, depth+1); len(checks) > 0 {
			found[0].name += " " + checks[0].name
			return found
		}
	}
	return nil
}

var changesRights = lazy.Regexp(`^(set|add|remove|delete|update|save|create|grant|revoke|get|load)_`)

func raises(n *syntax.Node) bool {
	return n.Holds(func(n *syntax.Node) bool {
		return n.Kind == syntax.Raise || n.Kind == syntax.Call && n.Last() == "abort"
	})
}

func refuses(n *syntax.Node) bool {
	return n.Holds(func(n *syntax.Node) bool {
		return n.Kind != syntax.Str && len(n.Text) > 2 && refusal().MatchString(n.Text)
	})
}

// exit returns the statement with which a block ends the request, or nil.
func exit(block *syntax.Node) *syntax.Node {
	if !block.Is(syntax.Block) || len(block.Kids) == 0 {
		return nil
	}
	last := block.Kids[len(block.Kids)-1]
	if last.Kind == syntax.Return && last.Kids[0] != nil || last.Kind == syntax.Raise || last.Last() == "abort" {
		return last
	}
	return nil
}

// turnsAway reports whether an if statement ends the request for a caller who fails its test.
func (f *finder) turnsAway(site program.Site) bool {
	condition, then, otherwise := at(site, site.Node.Kids[0]), exit(site.Node.Kids[1]), exit(site.Node.Kids[2])
	switch {
	case then == nil && otherwise == nil:
		return false
	case refuses(then), refuses(otherwise):
		return true
	case !f.aboutCaller(condition):
		return false
	case negative().MatchString(strings.ReplaceAll(condition.Text(), "is not None", "")):
		return then != nil
	}
	// "if signed in: return the page" guards it; "if signed in: redirect" is a login page's shortcut.
	return otherwise != nil || !then.Holds(func(n *syntax.Node) bool { return strings.Contains(strings.ToLower(n.Text), "redirect") })
}

// aboutCaller reports whether an expression, or a variable in it, stands for the caller or their rights.
func (f *finder) aboutCaller(site program.Site) bool {
	says := func(n *syntax.Node) bool {
		text := at(site, n).Text()
		return f.words.Identity.In(text) || f.words.Guard.In(n.Last())
	}
	return says(site.Node) || site.Node.Holds(func(n *syntax.Node) bool {
		if n.Kind == syntax.Name && site.Scope.IsFunction() && site.Scope.Assigned(n.Text) != nil {
			return says(site.Scope.Assigned(n.Text))
		}
		return (n.Kind == syntax.Call || n.Kind == syntax.Attr) && f.words.Guard.In(n.Last())
	})
}

// conditionalPaths returns the paths and endpoints that a hook limits itself to, and those that it lets through.
func conditionalPaths(hook *program.Scope) (only, except []string) {
	site := program.Site{Scope: hook}
	var read func(condition *syntax.Node, exempts bool)
	read = func(condition *syntax.Node, exempts bool) {
		switch {
		case condition.Kind == syntax.Logical:
			read(condition.Kids[0], exempts)
			read(condition.Kids[1], exempts)
			return
		case condition.Kind == syntax.Unary:
			read(condition.Kids[0], !exempts)
			return
		case !byRoute().MatchString(at(site, condition).Text()):
			return
		}
		list := &only
		if exempts != (condition.Text == "!=" || condition.Text == "not in") {
			list = &except
		}
		for n := range condition.All() {
			for _, item := range append([]*syntax.Node{n}, items(site, n)...) {
				if item.Kind == syntax.Str && item.Text != "" {
					*list = append(*list, item.Text)
				}
			}
		}
	}
	for n := range hook.Body().All() {
		if n.Kind == syntax.If {
			first := n.Kids[1].Kid(0)
			read(n.Kids[0], first.Is(syntax.Return) && (first.Kids[0] == nil || first.Kids[0].Kind == syntax.Const || first.Kids[0].Last() == "call_next"))
		}
	}
	return only, except
}
