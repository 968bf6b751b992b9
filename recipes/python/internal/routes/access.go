package routes

import (
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

// This file finds the routes that ask too little of the caller.

var (
	readsStore = lazy.Regexp(` (objects|query|execute|find|find_one|select|fetchall)\b`)
	// runsAnything fits the calls that no stranger should be able to start.
	runsAnything = lazy.Regexp(` (system|popen|Popen|check_output|getoutput|eval|exec|environ)\b`)
	// showsOnly fits the calls that use the caller for no decision.
	showsOnly = lazy.Regexp(`^(render\w*|TemplateResponse|jsonify|\w*Response|print|debug|info|warning|error|exception|format|str|flash|success|add_message|redirect|notify\w*|(\w+_)?(log|audit)(_\w+)?|(record|track|emit)_(event|activity|action)\w*)$`)
	// theCaller fits the variables that hold the caller's own record.
	theCaller = lazy.Regexp(`^((current|logged_in|auth)_?)?user$|^(me|caller|actor)$`)
)

// openRoute is a route that no check guards, and why that matters.
type openRoute struct {
	listed
	why string
}

// checkRoutes holds each route against what it does, and tells the analysis of its handler who may call it.
func (f *finder) checkRoutes(routes []listed) {
	for _, r := range routes {
		f.checkLibraryLogin(r)
	}
	generic := slices.DeleteFunc(slices.Clone(routes), func(r listed) bool { return !r.endpoint.handler.IsClass() })
	routes = slices.DeleteFunc(routes, func(r listed) bool { return !r.endpoint.handler.IsFunction() })
	f.has.logins = slices.ContainsFunc(generic, func(r listed) bool { return len(r.guards) > 0 })
	guarded := 0
	for _, r := range routes {
		if len(r.guards) > 0 {
			guarded++
		}
		f.has.logins = f.has.logins || len(r.guards) > 0 || f.logsIn(r, *f.conductOf(r.endpoint.handler))
	}
	var open []openRoute
	for _, r := range routes {
		does := f.reached(r.endpoint.handler)
		if f.logsIn(r, does) {
			f.checkLogin(r, does)
			f.handlerOf(r.endpoint.handler).Anyone = true
			continue
		}
		f.checkForgery(r, does)
		f.checkRecovery(r)
		why := f.whyNotOpen(r, does)
		if why != "" {
			open = append(open, openRoute{r, why})
		}
		f.checkRights(r, does, why != "")
		if r.Framework == fastAPI {
			f.checkSignature(r, does)
		}
	}
	for _, r := range generic {
		if why := f.checkGeneric(r); why != "" {
			open = append(open, openRoute{r, why})
		}
	}
	// Where that many routes seem open, their guard is most likely somewhere that is not read.
	basis := candidate.Match
	if f.has.gate || f.has.factoryGate || len(open) > max(12, guarded) {
		basis = candidate.Suspicion
	}
	for _, r := range open {
		f.report("missing-authorization", r.listed, basis, r.endpoint.site).Message += r.why
	}
}

// whyNotOpen says why a route that checks nobody should; "" if it checks, or may well be public.
func (f *finder) whyNotOpen(r listed, does conduct) string {
	e, own := r.endpoint, f.conductOf(r.endpoint.handler)
	name := r.Path + " " + r.Handler
	matters := r.Privileged || r.Debug || f.has.logins && (does.changes || f.words.Private.In(r.Path))
	if !matters || len(r.guards) > 0 || e.public || e.class != nil && e.framework == django && !f.isPlainView(e.class) {
		return ""
	}
	if strings.Contains(r.Path, "hook") && !strings.ContainsAny(r.Path, "<{(") && does.changes && !f.words.Attests.In(does.words) && !strings.Contains(does.words, " verify") {
		return " It is a webhook that changes what is stored, and checks no signature."
	}
	if f.words.Public.In(name) ||
		f.words.Attests.In(does.tests+does.calls) || f.words.Identity.In(code(e.handler)) || cookieLogin().MatchString(does.words) || does.session || f.words.Authority.In(own.tests) {
		return ""
	}
	reads := readsStore().MatchString(does.words)
	switch {
	case r.Privileged && (does.changes || reads || runsAnything().MatchString(does.words) || f.has.logins && strings.Contains(own.calls, " render")):
		return " Its path marks it as privileged."
	case r.Debug && (does.changes || reads || runsAnything().MatchString(does.words)):
		return " Its path marks it as meant for debugging."
	case !f.has.logins || strings.Contains(strings.ToLower(own.words), "passw") && !strings.ContainsAny(r.Path, "<{"): // that is a registration
	case does.changes:
		return " It changes what is stored, and the application has logins."
	case reads && f.words.Private.In(r.Path) && !strings.Contains(own.calls, " render"):
		return " It gives out records that belong to someone, and the application has logins."
	}
	return ""
}

// checkRights reports a privileged route that any login opens, and notes what the handler asks about its caller.
func (f *finder) checkRights(r listed, does conduct, reported bool) {
	e := r.endpoint
	authorized := f.authorized(r) || f.namesAuthority(does.tests) || f.words.Authority.In(does.calls) && f.namesAuthority(checking().FindString(does.calls))
	h, signedIn := f.handlerOf(e.handler), len(r.guards) > 0
	if e.class != nil { // another method may check what this one does not
		authorized = authorized || f.namesAuthority(f.conductOf(e.class).tests) || e.framework == django && f.reliesOnClass(e) && f.decidesByCaller(e.class)
	}
	h.Access = program.Access{Anyone: !authorized && (!r.Privileged || !signedIn), SignedIn: signedIn, Changes: does.changes}
	h.Careless = h.Anyone && f.has.logins && !reported && !f.has.gate && !f.words.Public.In(r.Path) && !f.decidesByCaller(e.handler)
	if signedIn && r.Privileged && !authorized && !f.has.gate && !f.words.Public.In(r.Path+" "+r.Handler) && !f.decidesByCaller(e.handler) {
		c := f.report("missing-authorization", r, candidate.Match, e.site)
		c.Message = "This route's path marks it as privileged, but the only check found lets in anyone who is signed in. Check the caller's role."
	}
}

var (
	// These hold a word of authority and are about a login.
	notAuthority = lazy.Regexp(`(?i)access_?token|authorization|unauthorized|HTTP_\w+`)
	checking     = lazy.Regexp(`(?i) _?(check|require|ensure|assert|verify|has|can|is)_\w*(admin|staff|perm|role|owner|access)\w*`)
)

func (f *finder) namesAuthority(words string) bool {
	return f.words.Authority.In(words) && f.words.Authority.In(notAuthority().ReplaceAllString(words, ""))
}

// decidesByCaller reports whether a handler compares the caller with something, or hands them to a query or a helper.
func (f *finder) decidesByCaller(handler *program.Scope) bool {
	site, aliases := program.Site{Scope: handler}, f.callerParameters(handler)
	isCaller := func(n *syntax.Node) bool {
		switch n.Kind {
		case syntax.Name:
			return slices.Contains(aliases, n.Text) || f.words.Identity.In(n.Text)
		case syntax.Attr, syntax.Index, syntax.Call:
			span := f.words.Identity.Find(at(site, n).Text())
			return span != nil && !strings.ContainsAny(at(site, n).Text()[:span[0]], "(=[")
		}
		return false
	}
	decides := false
	handler.Body().Walk(func(n *syntax.Node) bool {
		switch {
		case isLogEntry(at(site, n)):
			return false
		case n.Kind == syntax.Assign && n.Kids[1].Kind == syntax.Name && f.fetchesCaller(at(site, n.Kids[0])) && !readsRequest().MatchString(at(site, n.Kids[0]).Text()):
			aliases = append(aliases, n.Kids[1].Text)
			return false
		case n.Kind == syntax.Assign && n.Kids[1].Kind == syntax.Name && theCaller().MatchString(n.Kids[1].Text) && isLookUp(n.Kids[0]) && n.Kids[0].Holds(isCaller):
			aliases = append(aliases, n.Kids[1].Text)
			return false
		case n.Kind == syntax.Compare && !isPresenceTest(n), n.Kind == syntax.FString && strings.Contains(strings.ToLower(n.Kids[0].Text), "where"):
			decides = decides || n.Holds(isCaller)
		case n.Kind != syntax.Call:
		case showsOnly().MatchString(n.Last()), n.Last() == "get" && n.Kid(1).Is(syntax.Str): // the caller is at most a default
		case n.Kids[0].Kind == syntax.Attr && n.Kids[0].Kids[0].Holds(isCaller), handsOverRequest(n):
			decides = true
		default:
			decides = decides || slices.ContainsFunc(n.Kids[1:], func(arg *syntax.Node) bool { return arg.Holds(isCaller) })
		}
		return !decides
	})
	return decides
}

var logEntry = lazy.Regexp(`^([\w.]*\.add\(\s*)?[\w.]*(Audit|Activity|[a-z]Log)\w*(\.objects\.create)?\(`)

// isLogEntry reports whether a call makes a record of who did what.
func isLogEntry(call program.Site) bool {
	return call.Node.Kind == syntax.Call && logEntry().MatchString(call.Text())
}

// isLookUp reports whether n asks the table of users for one record, by one value.
func isLookUp(n *syntax.Node) bool {
	if n.Last() == "first" {
		n = n.Kids[0].Kid(0)
	}
	return n.Is(syntax.Call) && len(n.Kids) == 2 && strings.Contains(n.Kids[0].Vocabulary(), " User")
}

var readsRequest = lazy.Regexp(`^\w+(\.\w+)?\.get\(.*,`)
