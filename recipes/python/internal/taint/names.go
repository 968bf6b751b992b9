package taint

import (
	"cmp"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

const (
	maxNameLength = 160
	anyObject     = "?"
)

// symbol is the dotted name of something that the snapshot does not define, and what the rules say of it.
type symbol struct {
	*rules.Entry
	text     string
	table    *symbolTable
	children map[string]*symbol
	// datum is the identity of a source that every read finds unchanged.
	datum datum
}

type symbolTable struct {
	rules  *rules.Set
	byText map[string]*symbol
}

func (t *symbolTable) named(text string) *symbol {
	if len(text) > maxNameLength {
		text = anyObject
	}
	s := t.byText[text]
	if s == nil {
		s = &symbol{Entry: t.rules.Lookup(text, false), text: text, table: t, datum: datum{key: sourceKey}}
		t.byText[text] = s // before the alias, so that a circle of aliases ends
		if s.Alias != "" {
			s = t.named(s.Alias)
			t.byText[text] = s
		}
	}
	return s
}

// child returns the symbol of an attribute, or of "()" or "[]" applied to s.
func (s *symbol) child(part string) *symbol {
	child := s.children[part]
	if child == nil {
		if part == "()" || part == "[]" {
			child = s.table.named(s.text + part)
		} else {
			child = s.table.named(strings.TrimPrefix(s.text+"."+part, "builtins."))
		}
		if s.children == nil {
			s.children = map[string]*symbol{}
		}
		s.children[part] = child
	}
	return child
}

func (s *symbol) anonymous() bool { return strings.HasPrefix(s.text, anyObject) }

func (s *symbol) String() string {
	if s == nil {
		return ""
	}
	return s.text
}

// member returns the symbol of a part of v, whether or not v has one itself.
func (a *Analysis) member(v *value, part string) *symbol {
	return cmp.Or(v.name, a.nameless).child(part)
}

// moduleFrame runs a module on first use, as Python does. In a circle of imports it is still running.
func (a *Analysis) moduleFrame(m *program.Module) *frame {
	f := a.frames[m.Scope]
	if f == nil {
		f = a.newFrame(m.Scope, nil)
		a.frames[m.Scope] = f
		a.budgeted(f)
	}
	return f
}

type globalName struct {
	module *program.Module
	name   string
}

// global returns a module's variable as other code may find it.
func (a *Analysis) global(m *program.Module, name string) *value {
	key := globalName{m, name}
	if v := a.written[key]; v != nil {
		return v
	}
	a.read[key] = true
	f, variable := a.moduleFrame(m), m.Scope.Variables[name]
	v := f.state.vars[variable.Slot]
	switch {
	case v == nil && m.ScopeOf(variable.Bindings[0]) != nil:
		return referring(reference{callables: []callable{{def: m.ScopeOf(variable.Bindings[0]), env: f}}})
	case v == nil:
		return unknown
	case a.program.Rebound(m, name), v.box != nil && (a.program.Mutated(name) || v.is(object)):
		return v.loosened()
	}
	return v
}

// storeGlobal notes input that a function leaves in a module's variable, where any later call may find it.
func (a *Analysis) storeGlobal(m *program.Module, name string, v *value) {
	if m.Scope == nil || m.Scope.Variables[name] == nil {
		return
	}
	if v = v.leavingFunction(); a.registering {
		a.moduleFrame(m).state.vars[m.Scope.Variables[name].Slot] = v
	}
	if !v.tainted() {
		return
	}
	key := globalName{m, name}
	if a.written[key] == nil && a.read[key] {
		a.stale = true
	}
	a.written[key] = join(a.global(m, name), v).loosened()
}

// leaveBehind notes input that a function leaves on a class, or on an object which lives as long as the request.
func (a *Analysis) leaveBehind(key globalName, v *value) {
	if v.tainted() {
		a.stale = a.stale || a.written[key] == nil && a.read[key]
		a.written[key] = join(a.written[key], v).loosened()
	}
}

// unbound evaluates a name that no scope has bound: a builtin, or one from "import *".
func (f *frame) unbound(n *syntax.Node) *value {
	if f.scope.Owner(n.Text) != nil {
		return unknown
	}
	if v := f.starred(f.scope.Module, n.Text, map[*program.Module]bool{}); v != nil {
		return f.sourced(v, n)
	}
	if n.Text == "request" {
		return &value{name: f.symbols.named("maybe_request")}
	}
	return &value{name: f.symbols.named(n.Text)}
}

// starred looks a name up in what a module imports with "*"; nil if it is not there.
func (a *Analysis) starred(m *program.Module, name string, seen map[*program.Module]bool) *value {
	if len(m.Stars) == 0 || seen[m] {
		return nil
	}
	seen[m] = true
	for _, star := range m.Stars {
		from := a.program.Import(m, star.Text)
		switch {
		case from == nil:
			// What a library exports is unknown, so only the names that the rules tie to it count.
			if s := a.symbols.named(star.Text + "." + name); a.rules.Names(star.Text + "." + name) {
				return &value{name: s}
			}
		case from.Scope == nil:
		case from.Scope.Variables[name] != nil:
			return a.global(from, name)
		default:
			if v := a.starred(from, name, seen); v != nil {
				return v
			}
		}
	}
	return nil
}

func (f *frame) moduleValue(dotted string) *value {
	m := f.program.Import(f.scope.Module, dotted)
	switch {
	case m != nil && strings.HasPrefix(dotted, "."):
		return &value{name: f.symbols.named(m.Name), reference: &reference{module: m}}
	case m != nil:
		return &value{name: f.symbols.named(dotted), reference: &reference{module: m}}
	case strings.HasPrefix(dotted, "."):
		return unknown
	}
	return &value{name: f.symbols.named(dotted)}
}

func (f *frame) importName(n *syntax.Node) {
	name := program.ImportedName(n)
	switch {
	case name == "*":
	case n.Kind == syntax.ImportFrom:
		f.bind(name, f.attribute(f.moduleValue(n.Text), n.Kids[0].Text, n))
	case n.Kids[0] != nil:
		f.bind(name, f.moduleValue(n.Text))
	default:
		f.bind(name, f.moduleValue(name))
	}
}

// moduleMember returns nil if the snapshot's module has no such member.
func (f *frame) moduleMember(v *value, name string) *value {
	if plugins := f.pluginsNamed(v, constantOf(name)); plugins != nil {
		return plugins
	}
	m := v.module
	sub := f.program.Submodule(m, name)
	if m.Scope != nil && m.Scope.Variables[name] != nil {
		if member := f.global(m, name); member != unknown || sub == nil {
			return member
		}
	}
	if sub != nil {
		return &value{name: f.member(v, name), reference: &reference{module: sub}}
	}
	return f.starred(m, name, map[*program.Module]bool{})
}

// sourced returns v, with a new flow if its name is that of a source.
func (f *frame) sourced(v *value, n *syntax.Node) *value {
	if v.name == nil || v.name.Source == nil {
		return v
	}
	source := v.name.Source
	switch {
	case source.Origin == rules.Environment && f.trustEnvironment,
		source.Origin != rules.Remote && f.scope.Module.Test,
		source.RouteBound && f.serving.fixedPath:
		return v
	}
	out := *v
	out.flows = union([]flow{{source: source, trail: &step{site: f.at(n), verb: "reads ", name: source.What}}}, v.flows)
	if out.datum = (&datum{}); n.Kind != syntax.Call && !v.name.anonymous() || strings.HasPrefix(v.name.text, "request.") {
		out.datum = &v.name.datum
	}
	return checked(&out, f.state.facts)
}
