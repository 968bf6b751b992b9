package routes

import (
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

var forbidden = lazy.Regexp(`(?i)403|forbidden|denied`)

func (r listed) writes() bool {
	return slices.ContainsFunc(r.Methods, func(method string) bool { return slices.Contains([]string{"POST", "PUT", "PATCH", "DELETE"}, method) })
}

// authorized reports whether a guard asks for more than a login.
func (f *finder) authorized(r listed) bool {
	return slices.ContainsFunc(r.guards, func(g guard) bool {
		return f.words.Authority.In(strings.ReplaceAll(strings.ToLower(g.name), "authorization", ""))
	})
}

// unowned reports whether a route serves someone's records without asking whose.
func (f *finder) unowned(r listed) bool {
	private := f.words.Private.In(r.Path + " " + r.Handler)
	return (private || len(r.guards) > 0 && r.writes()) && !r.Privileged && !f.words.Public.In(r.Path) &&
		!f.authorized(r) && !f.usesCaller(r.endpoint.handler)
}

// usesCaller reports whether a handler does more with the caller's identity than see that there is one.
func (f *finder) usesCaller(handler *program.Scope) bool {
	site := program.Site{Scope: handler}
	aliases := f.callerParameters(handler)
	mentions := func(n *syntax.Node) bool {
		return f.words.Identity.In(string(handler.Module.File.Source(n))) || n.Holds(func(n *syntax.Node) bool {
			return n.Kind == syntax.Name && slices.Contains(aliases, n.Text) || n.Kind == syntax.Call && (f.words.Authority.In(n.Last()) || handsOverRequest(n))
		})
	}
	for _, statement := range handler.Body().Kids {
		switch {
		case statement.Kind == syntax.Str:
		case statement.Kind == syntax.Assign && statement.Kids[1].Kind == syntax.Name && f.fetchesCaller(at(site, statement.Kids[0])):
			aliases = append(aliases, statement.Kids[1].Text)
		case statement.Kind == syntax.If && statement.Kids[2] == nil && isPresenceTest(statement.Kids[0]) && exit(statement.Kids[1]) != nil && !f.words.Authority.In(at(site, statement.Kids[0]).Text()):
		case statement.Kind == syntax.Call && f.words.Guard.In(statement.Last()) && len(statement.Kids) == 1:
		case mentions(statement), statement.Holds(func(n *syntax.Node) bool { return n.Kind != syntax.Str && forbidden().MatchString(n.Text) }):
			return true
		}
	}
	return false
}

// callerParameters returns the parameters in which a handler is given the caller.
func (f *finder) callerParameters(handler *program.Scope) []string {
	var aliases []string
	for _, param := range handler.Params() {
		if !handler.IsFunction() {
			break
		}
		if marker := f.marker(handler, param); len(f.dependency(marker, 0)) > 0 || strings.HasSuffix(param.Text, "user") {
			aliases = append(aliases, param.Text)
		}
	}
	return aliases
}

// handsOverRequest reports whether a call gives the request, and so the caller, to something other than a renderer.
func handsOverRequest(call *syntax.Node) bool {
	name := call.Last()
	return name != "render" && name != "get_session" && !strings.HasSuffix(name, "Response") &&
		slices.ContainsFunc(call.Kids[1:], func(arg *syntax.Node) bool { return arg.Text == "request" && arg.Kind != syntax.Str })
}

// fetchesCaller reports whether an expression gives the caller, rather than using them in a query.
func (f *finder) fetchesCaller(site program.Site) bool {
	if n := site.Node; n.Kind == syntax.Call && (f.words.Guard.In(n.Last()) || n.Last() == "get_session") {
		return len(n.Kids) == 1 || len(n.Kids) == 2 && n.Kids[1].Text == "request"
	}
	span := f.words.Identity.Find(site.Text())
	return span != nil && !strings.Contains(site.Text()[:span[0]], "=") && strings.Count(site.Text()[:span[0]], "(") == 0
}

// isPresenceTest reports whether a condition asks only whether something is there.
func isPresenceTest(n *syntax.Node) bool {
	switch n.Kind {
	case syntax.Unary:
		return !n.Kids[0].Is(syntax.Call) || len(n.Kids[0].Kids) == 1 || n.Kids[0].Kids[1].Kind == syntax.Str
	case syntax.Compare:
		return n.Kids[1].Kind == syntax.Const || n.Text == "not in" && n.Kids[0].Kind == syntax.Str
	default:
		return false
	}
}

// findUnguarded suspects the routes that are privileged, or that stand out among guarded neighbours.
func (f *finder) findUnguarded(routes []listed) {
	guarded, open := map[string]int{}, map[string]int{}
	for _, r := range routes {
		if len(r.guards) > 0 {
			guarded[r.File]++
		}
	}
	routes = slices.DeleteFunc(routes, func(r listed) bool {
		return !r.Privileged && guarded[r.File] == 0 || f.words.Public.In(r.Path+" "+r.Handler)
	})
	for _, r := range routes {
		if len(r.guards) == 0 {
			open[r.File]++
		}
	}
	for _, r := range routes {
		if r.endpoint.handler == nil || r.endpoint.public {
			continue
		}
		private := f.words.Private.In(r.Path) && strings.ContainsAny(r.Path, "<{")
		var why string
		switch {
		case len(r.guards) == 0 && r.Privileged:
			why = " Its path marks it as privileged."
		case len(r.guards) == 0 && (r.writes() || private) && guarded[r.File] >= 2*open[r.File]:
			why = " Most other routes in its file have one."
		default:
			continue
		}
		f.report("missing-authorization", r, candidate.Suspicion, r.endpoint.site).Message += why
	}
}
