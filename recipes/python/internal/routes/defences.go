package routes

import (
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

// This file finds the defences that a route lacks: against forged requests, and against guessing at a login.

var (
	cookieLogin = lazy.Regexp(` (cookies|COOKIES|get_(secure_|signed_)?cookie|login_required|authenticated|is_authenticated)\b`)
	byHeader    = lazy.Regexp(`(?i) (HTTP_)?(Authorization|X[-_]Api[-_]Key|Bearer|jwt_required|api_view)\b`)
	formInput   = lazy.Regexp(` (form|args|values|POST|GET|post|forms|Form|get_(body_)?argument)\b`)
	grave       = lazy.Regexp(`(?i)passw|transfer|pay|withdraw|delete|remove|e-?mail|admin|role`)
	loginName   = lazy.Regexp(`(?i)log_?-?(in|on)|sign_?-?in|authenticate|/(token|session|auth)s?/?( |$)`)
	checksLogin = lazy.Regexp(`(?i)(^|_)(log_?in|sign_?in|auth|authenticate|user|credentials)$`)
	otherForm   = lazy.Regexp(`(?i)regist|sign_?-?up|change|reset|update|forgot|log_?-?out|delete|confirm`)
	noSuchUser  = lazy.Regexp(`(?i)(user(name)?|account|e-?mail)\b.{0,30}(not (found|exist|registered)|n't exist)|(no such|unknown|no) (user|account)|(invalid|wrong|incorrect) (user(name)?|e-?mail)\W*$`)
	badPassword = lazy.Regexp(`(?i)^[^/]{0,20}\b(invalid|wrong|incorrect|bad) password|^\W*password (is )?(not correct|incorrect|wrong|invalid|does not match)`)
	// throttlesAll fits what limits the attempts at every route or every login.
	throttlesAll = lazy.Regexp(`(?i)^(axes|defender|default_limits|DEFAULT_THROTTLE_CLASSES|RATELIMIT_DEFAULT)\b|(rate_?limit|throttl|slowapi)\w*middleware`)
)

// defences are what an application has as a whole.
type defences struct {
	// logins: some route asks who is calling. gate: a middleware may turn callers away from any.
	logins, gate           bool
	antiForgery, throttled bool
	// factoryGate: a function that builds an application gives it such a middleware, and may give it any router.
	factoryGate bool
	// settings: Django's are in the snapshot, so its default permissions are known.
	settings bool
}

// surveyDefences reads a module for what defends every route, and indexes its functions.
func (f *finder) surveyDefences(m *program.Module) {
	if m.Test {
		return
	}
	for _, scope := range m.Scopes {
		if scope.IsFunction() {
			f.functions[scope.Node.Text] = append(f.functions[scope.Node.Text], scope)
		} else if scope.IsClass() {
			f.classes[scope.Node.Text] = append(f.classes[scope.Node.Text], scope)
		}
	}
	for n := range m.Scope.Node.All() {
		if len(n.Text) < 4 || len(n.Text) > 80 || f.surveyed[n.Text] {
			continue
		}
		f.surveyed[n.Text] = true
		f.has.antiForgery = f.has.antiForgery || f.words.AntiForgery.In(n.Text)
		f.has.throttled = f.has.throttled || (f.words.Throttles.In(n.Text) || n.Text[0] == 'a' || n.Text[0] == 'd') && throttlesAll().MatchString(n.Text)
	}
}

// surveyGates notes a middleware that checks the caller, wherever it is installed.
func (f *finder) surveyGates(m *program.Module) {
	for _, scope := range m.Scopes {
		if !m.Test && scope.Parent != nil && strings.Contains(strings.ToLower(scope.Node.Text), "middleware") && !optional().MatchString(scope.Node.Text) {
			f.has.gate = f.has.gate || len(f.checksIn(scope, 0)) > 0
		}
		if !m.Test && scope.IsClosure() && scope.Decorated("middleware") {
			f.has.factoryGate = f.has.factoryGate || len(f.checksIn(scope, 0)) > 0
		}
	}
}

// report adds a finding about a route, at a site of its own or at its handler's first line.
func (f *finder) report(id string, r listed, basis candidate.Basis, site program.Site) *candidate.Candidate {
	where := site.Step("")
	c := f.rules.Rule(id).Candidate(basis, where.File, where.Line, 0)
	c.Steps = []candidate.Step{r.endpoint.site.Step("declares the route")}
	f.surface.Findings = append(f.surface.Findings, c)
	return &f.surface.Findings[len(f.surface.Findings)-1]
}

// checkForgery reports a change that a cookie alone authenticates.
func (f *finder) checkForgery(r listed, does conduct) {
	if !does.changes {
		return
	}
	e := r.endpoint
	decorators := e.handler.Decorators()
	if e.class != nil {
		decorators = slices.Concat(decorators, e.class.Decorators())
	}
	exempt := slices.IndexFunc(decorators, func(n *syntax.Node) bool {
		words := n.Vocabulary()
		return strings.Contains(words, "csrf") && strings.Contains(words, "exempt")
	})
	known := len(r.guards) > 0 || f.words.Identity.In(code(e.handler)) || strings.Contains(does.words, " COOKIES")
	byCookie := known && (does.session || e.framework == django || cookieLogin().MatchString(does.words)) && !byHeader().MatchString(does.words)
	if !byCookie || f.words.Public.In(r.Path+" "+r.Handler) {
		return
	}
	onRead := !r.writes() && (e.framework != django || e.class == nil && !strings.Contains(does.words, " POST"))
	switch {
	case exempt >= 0:
		f.report("csrf-exempt", r, candidate.Match, at(definition(e.handler), decorators[exempt]))
	case onRead && f.conductOf(e.handler).changes && grave().MatchString(r.Path+" "+r.Handler) && !slices.Contains(r.Methods, "WEBSOCKET"):
		f.report("csrf", r, candidate.Match, e.site).Message += " It also answers GET, which no token protects."
	case e.framework != django && !f.has.antiForgery && r.writes() && (formInput().MatchString(does.words) || !strings.Contains(does.words, "json")):
		if c := f.report("csrf", r, candidate.Match, e.site); !grave().MatchString(r.Path + " " + r.Handler) {
			c.Severity = "low"
		}
	}
}

// logsIn reports whether a route takes a password from someone who is not yet known.
func (f *finder) logsIn(r listed, does conduct) bool {
	name := r.Path + " " + r.Handler
	if !does.password || otherForm().MatchString(name) {
		return false
	}
	if loginName().MatchString(name) {
		return strings.Contains(strings.ToLower(does.words+does.calls), "pass") && (!slices.Equal(r.Methods, []string{"GET"}) || formInput().MatchString(does.words))
	}
	return !slices.ContainsFunc(r.guards, func(g guard) bool { return !g.inside }) && f.words.Verifies.In(does.calls)
}

// checkLogin reports a login that can be tried without end, or that says which names exist.
func (f *finder) checkLogin(r listed, does conduct) {
	site := definition(r.endpoint.handler)
	forms, own := f.forms(r.endpoint), f.conductOf(r.endpoint.handler)
	if r.endpoint.class != nil {
		forms += f.conductOf(r.endpoint.class).words
	}
	// A login by another service's token reaches code about passwords too, but takes none.
	takesPassword := own.password || namesPassword(forms) || f.words.Verifies.In(own.calls) ||
		slices.ContainsFunc(own.callees, func(callee *program.Scope) bool {
			return f.conductOf(callee).password && checksLogin().MatchString(callee.Node.Text)
		})
	if takesPassword && !f.has.throttled && !f.words.Throttles.In(does.words+forms) {
		f.report("unlimited-login", r, candidate.Match, site)
	}
	if slices.ContainsFunc(does.prose, noSuchUser().MatchString) && slices.ContainsFunc(does.prose, badPassword().MatchString) {
		f.report("user-enumeration", r, candidate.Match, unknownAccount(site))
	}
}

// checkRecovery reports a request for a new password that says which names exist.
func (f *finder) checkRecovery(r listed) {
	if handler := definition(r.endpoint.handler); len(r.guards) == 0 && f.words.Recovery.In(r.Path+" "+r.Handler) && unknownAccount(handler) != handler {
		f.report("user-enumeration", r, candidate.Match, unknownAccount(handler))
	}
}

// unknownAccount returns where a handler answers that there is no such account, or else the handler.
func unknownAccount(handler program.Site) program.Site {
	site := handler
	handler.Node.Walk(func(n *syntax.Node) bool {
		if n.Kind == syntax.Str && n != handler.Node.Kids[1].Kid(0) && noSuchUser().MatchString(n.Text) {
			site = at(handler, n)
		}
		return n.Kind != syntax.Call || !logs().MatchString(at(handler, n.Kids[0]).Text())
	})
	return site
}

var logs = lazy.Regexp(`(?i)^print$|log(ger|ging)?\.\w+$`)
