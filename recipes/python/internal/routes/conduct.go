package routes

import (
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/sql"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

// This file says what a handler does, from its text and that of the functions it calls. Comments and prose count for nothing.

const (
	// maxReached bounds the functions that are read for one handler, and maxNamesakes those that one name may mean.
	maxReached   = 24
	maxNamesakes = 3
)

var (
	alwaysChanges = lazy.Regexp(`^(save|delete|delete_instance|commit|bulk_\w+|(insert|update|delete|replace)_(one|many)|set_password|create_(super)?user|(get|update)_or_create|rmtree|unlink)$`)
	// These are also the methods of lists and dictionaries.
	mayChange = lazy.Regexp(`^(create|update|add|merge|remove|pop|append)$`)
	store     = lazy.Regexp(`\bobjects\b|\bquery\b|\b(db|db\.session|os)\.\w+$`)
)

// conduct is what some functions do.
type conduct struct {
	// words are all their names and one-word strings, calls the names that they call, and tests the words of their conditions and decorators.
	words, calls, tests string
	// prose holds their other strings, but for docstrings.
	prose []string
	// changes: it changes what is stored. session: it reads the session.
	changes, session bool
	// password: one of its words is about one.
	password bool
	callees  []*program.Scope
}

// conductOf returns what a function does itself.
func (f *finder) conductOf(function *program.Scope) *conduct {
	if c := f.conducts[function]; c != nil {
		return c
	}
	c := &conduct{words: function.Node.Vocabulary()}
	c.password = namesPassword(c.words)
	f.conducts[function] = c
	var calls, tests strings.Builder
	for _, decorator := range function.Decorators() {
		if !declaresRoute(decorator) && decorator.Last() != "permission_classes" { // the route's guards hold those
			tests.WriteString(decorator.Vocabulary())
			c.callees = append(c.callees, f.named(function, decorator.Callee())...)
		}
	}
	body := function.Body()
	for n := range function.Node.All() {
		c.session = c.session || readsSession(n)
		switch n.Kind {
		case syntax.If, syntax.IfExpr, syntax.Assert:
			tests.WriteString(n.Kids[0].Vocabulary())
		case syntax.Str:
			if n != body.Kid(0) && strings.Contains(n.Text, " ") {
				c.prose = append(c.prose, n.Text)
				c.changes = c.changes || slices.ContainsFunc(sql.Read(n.Text), isChange)
			}
		case syntax.FString:
			c.changes = c.changes || slices.ContainsFunc(sql.Read(n.Kids[0].Text+" ("), isChange)
		case syntax.Delete:
			c.changes = c.changes || n.Kid(0).Is(syntax.Index) && isGlobal(function, n.Kids[0].Kids[0])
		case syntax.Call:
			calls.WriteString(" " + n.Last())
			c.changes = c.changes || changesStore(program.Site{Scope: function, Node: n}, c.words)
			if c.callees = append(c.callees, f.named(function, n.Kids[0])...); n.Last() == "Depends" {
				c.callees = append(c.callees, f.named(function, n.Kid(1))...)
			}
		}
	}
	c.calls, c.tests = calls.String(), tests.String()
	return c
}

func namesPassword(words string) bool {
	return strings.Contains(strings.ToLower(words), "passw") || strings.Contains(words, "AuthenticationForm")
}

var comment = lazy.Regexp(`(?m)(^|\s)#.*`)

// code returns the text of a function's body, without its comments and its docstring.
func code(function *program.Scope) string {
	body := *function.Body()
	if first := body.Kid(0); first.Is(syntax.Str) {
		body.Start = min(first.End, body.End)
	}
	return comment().ReplaceAllString(string(function.Module.File.Source(&body)), "")
}

func declaresRoute(decorator *syntax.Node) bool {
	return decorator.Last() == "route" || slices.Contains(httpMethods, decorator.Last())
}

// readsSession tells the web's session from a database's, which takes no key.
func readsSession(n *syntax.Node) bool {
	switch n.Kind {
	case syntax.Index:
		return n.Kids[0].Last() == "session"
	case syntax.Compare:
		return n.Kids[1].Last() == "session" && n.Kids[0].Kind == syntax.Str
	}
	if n.Last() == "get_session" && n.Kind == syntax.Call { // aiohttp's
		return n.Kid(1).Last() == "request"
	}
	return n.Kind == syntax.Call && n.Kids[0].Kid(0).Last() == "session" && n.Last() == "get" && n.Kid(1).Is(syntax.Str)
}

func isChange(s sql.Statement) bool { return s.Verb != sql.Select && s.Verb != sql.Create }

// isGlobal reports whether n names a container that the module itself makes.
func isGlobal(in *program.Scope, n *syntax.Node) bool {
	made := in.Module.Scope.Assigned(n.Text)
	return n.Kind == syntax.Name && in.Owner(n.Text) == in.Module.Scope && (made.Is(syntax.Dict) || made.Is(syntax.List))
}

func changesStore(call program.Site, words string) bool {
	callee := call.Node.Kids[0]
	switch {
	case callee.Kind != syntax.Attr, call.Node.Start < call.Scope.Body().Start: // the second is a decorator
		return false
	case callee.Text == "commit": // a helper that runs any statement commits after reading too
		return !strings.Contains(words, " execute")
	case mayChange().MatchString(callee.Text):
		return store().MatchString(at(call, callee).Text()) || isGlobal(call.Scope, callee.Kids[0])
	}
	return alwaysChanges().MatchString(callee.Text)
}

// named returns the functions of the snapshot that an expression most likely means, going by names alone.
func (f *finder) named(from *program.Scope, callee *syntax.Node) []*program.Scope {
	if !callee.Is(syntax.Name) && !callee.Is(syntax.Attr) {
		return nil
	}
	all, holder := f.functions[callee.Text], strings.ToLower(strings.ReplaceAll(callee.Kid(0).Last(), "_", ""))
	fitting := slices.DeleteFunc(slices.Clone(all[:min(len(all), 64)]), func(s *program.Scope) bool {
		switch {
		case callee.Kind == syntax.Name:
			return s.IsMethod() || from.Module.Scope.Variables[callee.Text] == nil || s.Module != from.Module && from.Module.Scope.Variables[callee.Text].Bindings[0].Kind == syntax.Func
		case holder == "self":
			return s.Parent != from.Parent
		case s.IsMethod():
			return strings.ToLower(s.Parent.Node.Text) != holder
		}
		return strings.ReplaceAll(strings.TrimSuffix(path.Base(s.Module.Path), ".py"), "_", "") != holder
	})
	if len(fitting) == 0 && len(all) == 1 && strings.Contains(callee.Text, "_") { // a name of several words is seldom a library's too
		return all
	}
	if len(fitting) > maxNamesakes {
		return nil
	}
	return fitting
}

// forms returns the words of the classes that a handler or its class names, such as its form.
func (f *finder) forms(e *endpoint) string {
	var words strings.Builder
	for _, user := range []*program.Scope{e.handler, e.class} {
		if user == nil {
			continue
		}
		for name := range strings.FieldsSeq(f.conductOf(user).words) {
			if classes := f.classes[name]; len(classes) <= maxNamesakes && isForm().MatchString(name) {
				for _, class := range classes {
					words.WriteString(f.conductOf(class).words)
				}
			}
		}
	}
	return words.String()
}

var isForm = lazy.Regexp(`Form|Serializer|Schema|Request|Log[iI]n|Cred`)

// reached returns what a handler does together with its decorators, its dependencies and the functions that it calls.
func (f *finder) reached(handler *program.Scope) conduct {
	var all conduct
	functions := []*program.Scope{handler}
	for i := 0; i < len(functions); i++ {
		c := f.conductOf(functions[i])
		all.words, all.calls, all.tests = all.words+c.words, all.calls+c.calls, all.tests+c.tests
		all.prose, all.changes = append(all.prose, c.prose...), all.changes || c.changes
		all.session, all.password = all.session || c.session, all.password || c.password
		for _, callee := range c.callees {
			if len(functions) < maxReached && !slices.Contains(functions, callee) {
				functions = append(functions, callee)
			}
		}
	}
	return all
}
