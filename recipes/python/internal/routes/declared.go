package routes

import (
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

// This file checks the routes whose work is declared and not written out: generic views, and FastAPI's signatures.

var (
	// With these, a class view can turn callers away before any method serves them.
	gateHooks = strings.Fields("dispatch setup initial check_permissions")
	// With these, a generic view can limit the records that it serves.
	recordHooks = strings.Fields("get_object filter_queryset filter_backends check_object_permissions form_valid perform_update perform_destroy")

	usesView          = lazy.Regexp(`\b(self|super)\b`)
	requestParameters = lazy.Regexp(`self\.request\.(GET|query_params)`)
	ofAccount         = lazy.Regexp(`(?i)user|profile|account|regist|sign_?up`)
	dumpsModel        = lazy.Regexp(` (dict|model_dump)\b`)
)

func (l lineage) defines(names []string) bool {
	return slices.ContainsFunc(l.own, func(class *program.Scope) bool {
		return slices.ContainsFunc(names, func(name string) bool { return class.Variables[name] != nil })
	})
}

// field returns the first name that the class or an ancestor defines and that is among the words, or "".
func (l lineage) field(words rules.Wordlist) string {
	for _, class := range l.own {
		for _, name := range slices.Sorted(maps.Keys(class.Variables)) {
			if class.Variables[name].Bindings[0].Kind != syntax.Func && words.In(name) {
				return name
			}
		}
	}
	return ""
}

// isPlainView reports whether all that could guard a class view of Django's has been read.
func (f *finder) isPlainView(class *program.Scope) bool {
	l := f.lineage(class)
	foreign := func(name string) bool {
		return !strings.HasPrefix(name, "django.") && !strings.HasPrefix(name, "rest_framework.")
	}
	return f.has.settings && !l.defines(gateHooks) && !slices.ContainsFunc(l.libraries, foreign)
}

// checkGeneric reports a generic view that gives anyone who is signed in any owner's record. If it asks for no login, it says why it should.
func (f *finder) checkGeneric(r listed) (whyNotOpen string) {
	e := r.endpoint
	if e.framework != django || e.public || !strings.ContainsAny(r.Path, "<(") || f.words.Public.In(r.Path+" "+r.Handler) || f.authorized(r) || !f.isPlainView(e.handler) {
		return ""
	}
	l := f.lineage(e.handler)
	model, owned := f.servedModel(l)
	if l.defines(recordHooks) || f.mayLimit(l.method("get_queryset")) || !owned || !l.inherits("Detail", "Retrieve", "Update", "Delete", "Destroy", "ModelViewSet") || !r.writes() && !f.words.Private.In(model) {
		return ""
	}
	if len(r.guards) == 0 && f.has.logins {
		return " It serves any record of " + model + ", and the application has logins."
	}
	if len(r.guards) > 0 && !f.has.gate {
		f.report("idor", r, candidate.Match, e.site).Message += " This view serves any record of " + model + "."
	}
	return ""
}

// mayLimit reports whether a view's query could depend on anything but the request's parameters. It may be nil.
func (f *finder) mayLimit(query *program.Scope) bool {
	return query != nil && usesView().MatchString(requestParameters().ReplaceAllString(code(query), ""))
}

// reliesOnClass reports whether another method of a view could decide for this one.
func (f *finder) reliesOnClass(e *endpoint) bool {
	return usesView().MatchString(code(e.handler)) || f.lineage(e.class).defines(gateHooks)
}

// checkLibraryLogin reports Django's own login view, which counts no attempts.
func (f *finder) checkLibraryLogin(r listed) {
	const view = "django.contrib.auth.views.LoginView"
	e := r.endpoint
	if !f.has.settings || f.has.throttled || !r.writes() && r.Methods[0] != anyMethod {
		return
	}
	if e.name == view || e.handler.IsClass() && f.lineage(e.handler).inherits(view) && !f.words.Throttles.In(f.conductOf(e.handler).words+f.forms(e)) {
		f.report("unlimited-login", r, candidate.Match, e.site)
	}
}

// servedModel returns the name of a generic view's model, and whether its records belong to someone.
func (f *finder) servedModel(view lineage) (name string, owned bool) {
	site := view.attribute("model")
	if site.Node == nil {
		site = view.attribute("queryset")
	}
	if query := view.method("get_queryset"); query != nil {
		for n := range query.Body().All() {
			if n.Kind == syntax.Attr && n.Text == "objects" && site.Node == nil {
				site = program.Site{Scope: query, Node: n}
			}
		}
	}
	for site.Node.Is(syntax.Call) || site.Node.Is(syntax.Attr) && strings.ToLower(site.Node.Text) == site.Node.Text {
		site.Node = site.Node.Kids[0]
	}
	if site.Node == nil {
		return "", false
	}
	name = site.Node.Last()
	model := f.Resolve(site).Def
	return name, name == "User" || model.IsClass() && f.lineage(model).field(f.words.Owner) != ""
}

// checkSignature checks what FastAPI is told to take from a request, and to send.
func (f *finder) checkSignature(r listed, does conduct) {
	e := r.endpoint
	site, own := definition(e.handler), f.conductOf(e.handler)
	if column := f.declaredField(at(site, e.site.Node.Arg(-1, "response_model")), f.words.Confidential); column != "" {
		f.report("data-exposure", r, candidate.Match, e.site).Message += " It holds " + column + "."
	}
	copies := f.handlerOf(e.handler).Anyone && does.changes && dumpsModel().MatchString(does.words)
	for _, param := range e.handler.Params() {
		name := strings.TrimPrefix(param.Text, "x_")
		if from := param.Kids[1].Last(); (from == "Header" || from == "Cookie") && f.words.Privilege.In(name) {
			f.report("client-authority", r, candidate.Match, at(site, param))
		}
		if !copies || param.Kids[1] != nil || !ofAccount().MatchString(param.Kids[0].Last()) {
			continue
		}
		if column := f.declaredField(at(site, param.Kids[0]), f.words.Privilege); column != "" && !strings.Contains(own.words+" ", " "+column+" ") {
			f.report("mass-assignment", r, candidate.Match, at(site, param)).Message += " One of them is " + column + "."
		}
	}
}

// declaredField returns a field that is among the words, of a class that an annotation names; "" if there is none.
func (f *finder) declaredField(annotation program.Site, words rules.Wordlist) string {
	for n := range annotation.Node.All() {
		if n.Kind != syntax.Name && n.Kind != syntax.Attr || len(f.classes[n.Text]) == 0 {
			continue
		}
		if class := f.Resolve(at(annotation, n)).Def; class.IsClass() && !strings.Contains(f.conductOf(class).words, " exclude") {
			if field := f.lineage(class).field(words); field != "" {
				return field
			}
		}
	}
	return ""
}
