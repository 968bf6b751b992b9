package program

import (
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/syntax"
)

// Scope is a module's, a class's or a function's body.
type Scope struct {
	Node   *syntax.Node
	Module *Module
	Parent *Scope
	// Variables are the names bound here.
	Variables map[string]*Variable
	// Calls are the calls made directly in this scope.
	Calls []*syntax.Node
	// Stores are its assignments to an attribute or an item.
	Stores    []*syntax.Node
	Generator bool

	outer map[string]syntax.Kind // names declared global or nonlocal
}

// Variable is a name in a scope.
type Variable struct {
	// Slot numbers the variables of a scope from 0; parameters come first.
	Slot int
	// Bindings are the statements, parameters and expressions that bind it.
	Bindings []*syntax.Node
	// Shared: an inner function assigns it.
	Shared bool
}

var mutators = map[string]bool{
	"append": true, "extend": true, "insert": true, "add": true, "update": true, "setdefault": true, "put": true, "put_nowait": true,
	"pop": true, "remove": true, "clear": true, "set": true, "read": true, "sort": true, "reverse": true,
}

func (m *Module) newScope(n *syntax.Node, parent *Scope) *Scope {
	s := &Scope{Node: n, Module: m, Parent: parent, Variables: map[string]*Variable{}}
	m.Scopes = append(m.Scopes, s)
	m.byNode[n] = s
	return s
}

// IsFunction reports whether s is a function or a lambda.
func (s *Scope) IsFunction() bool { return s != nil && s.Node.Kind == syntax.Func }

// IsClass reports whether s is a class.
func (s *Scope) IsClass() bool { return s != nil && s.Node.Kind == syntax.Class }

// IsMethod reports whether s is a named function directly in a class.
func (s *Scope) IsMethod() bool {
	return s.IsFunction() && s.Parent.IsClass() && s.Node.Text != syntax.Lambda
}

// IsClosure reports whether a function encloses s.
func (s *Scope) IsClosure() bool {
	return s.Parent != nil && (s.Parent.IsFunction() || s.Parent.IsClosure())
}

// Params returns a function's parameters or a class's bases.
func (s *Scope) Params() []*syntax.Node { return s.Node.Kids[0].Kids }

// AfterSelf returns the position of a function's first parameter after self.
func (s *Scope) AfterSelf() int {
	if s.IsMethod() {
		return min(1, len(s.Params()))
	}
	return 0
}

// Body returns the statements of the scope.
func (s *Scope) Body() *syntax.Node {
	if s.Parent == nil {
		return s.Node
	}
	return s.Node.Kids[1]
}

// Decorators returns a function's or class's decorators, outermost first.
func (s *Scope) Decorators() []*syntax.Node { return s.Node.Kids[2:] }

// Decorated reports whether a decorator's last name is name.
func (s *Scope) Decorated(name string) bool {
	return slices.ContainsFunc(s.Decorators(), func(decorator *syntax.Node) bool { return decorator.Last() == name })
}

// Name returns the dotted name within the module.
func (s *Scope) Name() string {
	if s.Parent == nil || s.Parent.Parent == nil {
		return s.Node.Text
	}
	return s.Parent.Name() + "." + s.Node.Text
}

// Global reports whether name is declared global here.
func (s *Scope) Global(name string) bool { return s.outer[name] == syntax.Global }

// Owner returns the scope whose variable name is when read in s, or nil.
func (s *Scope) Owner(name string) *Scope {
	for at := s; at != nil; at = at.Parent {
		if at.Global(name) {
			at = s.Module.Scope
		}
		if at.Variables[name] != nil && (at == s || !at.IsClass()) {
			return at
		}
	}
	return nil
}

// Assigned returns the value of the one plain assignment that binds name here, or nil.
func (s *Scope) Assigned(name string) *syntax.Node {
	v := s.Variables[name]
	if v == nil || len(v.Bindings) != 1 || v.Shared {
		return nil
	}
	switch binding := v.Bindings[0]; binding.Kind {
	case syntax.Annotated:
		return binding.Kids[2]
	case syntax.Assign:
		for _, target := range binding.Kids[1:] {
			if target.Is(syntax.Name) && target.Text == name {
				return binding.Kids[0]
			}
		}
	}
	return nil
}

func (s *Scope) declare(name string, binding *syntax.Node) {
	owner := s
	switch s.outer[name] {
	case syntax.Global:
		owner = s.Module.Scope
		s.Module.rebound[name] = true
	case syntax.Nonlocal:
		if owner = s.Parent.Owner(name); owner == nil {
			owner = s
		}
	}
	v := owner.Variables[name]
	if v == nil {
		v = &Variable{Slot: len(owner.Variables)}
		owner.Variables[name] = v
	}
	v.Bindings = append(v.Bindings, binding)
	v.Shared = v.Shared || owner != s
}

func (s *Scope) bind(target, binding *syntax.Node) {
	switch {
	case target == nil:
	case target.Kind == syntax.Name:
		s.declare(target.Text, binding)
	case target.Kind == syntax.Attr:
		if object := target.Kids[0]; !object.Is(syntax.Name) || object.Text != "self" {
			s.Module.stored = append(s.Module.stored, target.Text)
		}
		s.mutate(target.Kids[0])
	case target.Kind == syntax.Index:
		s.mutate(target.Kids[0])
	default:
		for _, kid := range target.Kids {
			s.bind(kid, binding)
		}
	}
}

func (s *Scope) mutate(object *syntax.Node) {
	for object.Kind == syntax.Index {
		object = object.Kids[0]
	}
	if object.Kind == syntax.Attr || object.Kind == syntax.Name && (s.Parent == nil || s.Variables[object.Text] == nil) {
		s.Module.mutated = append(s.Module.mutated, object.Text)
	}
}

func (s *Scope) index(body *syntax.Node) {
	var inner []*Scope
	var visit func(n *syntax.Node) bool
	visit = func(n *syntax.Node) bool {
		if n.Kind != syntax.Func && n.Kind != syntax.Class {
			s.note(n)
			return true
		}
		if n.Text != syntax.Lambda {
			s.declare(n.Text, n)
		}
		inner = append(inner, s.Module.newScope(n, s))
		for i, kid := range n.Kids {
			if i != 1 {
				kid.Walk(visit)
			}
		}
		return false
	}
	body.Walk(visit)
	for _, scope := range inner {
		if scope.IsFunction() {
			for _, param := range scope.Params() {
				scope.declare(param.Text, param)
			}
		}
		scope.index(scope.Body())
	}
}

func (s *Scope) note(n *syntax.Node) {
	switch n.Kind {
	case syntax.Assign:
		for _, target := range n.Kids[1:] {
			s.bind(target, n)
		}
		if n.Kid(1).Is(syntax.Attr) || n.Kid(1).Is(syntax.Index) {
			s.Stores = append(s.Stores, n)
		}
	case syntax.Annotated, syntax.Augmented, syntax.For, syntax.Walrus, syntax.Case:
		s.bind(n.Kids[0], n)
	case syntax.Delete:
		s.bind(n, n)
	case syntax.Global, syntax.Nonlocal:
		s.noteOuter(n)
	case syntax.Import, syntax.ImportFrom:
		s.noteImport(n)
	case syntax.Yield:
		s.Generator = true
	case syntax.Call:
		s.Calls = append(s.Calls, n)
		if callee := n.Kids[0]; callee.Kind == syntax.Attr && mutators[callee.Text] {
			s.mutate(callee.Kids[0])
		} else if n.Last() == "setattr" && n.Kid(2).Is(syntax.Str) {
			s.Module.stored = append(s.Module.stored, n.Kids[2].Text)
		}
	}
}

func (s *Scope) noteOuter(n *syntax.Node) {
	if s.Parent == nil {
		return
	}
	if s.outer == nil {
		s.outer = map[string]syntax.Kind{}
	}
	for _, name := range n.Kids {
		s.outer[name.Text] = n.Kind
	}
}

func (s *Scope) noteImport(n *syntax.Node) {
	first, _, _ := strings.Cut(n.Text, ".")
	s.Module.Imports[first] = true
	if name := ImportedName(n); name == "*" {
		s.Module.Stars = append(s.Module.Stars, n)
	} else {
		s.declare(name, n)
	}
}

// ImportedName returns the name that an Import or ImportFrom node binds.
func ImportedName(n *syntax.Node) string {
	if alias := n.Kids[len(n.Kids)-1]; alias != nil {
		return alias.Text
	}
	if n.Kind == syntax.ImportFrom {
		return n.Kids[0].Text
	}
	first, _, _ := strings.Cut(n.Text, ".")
	return first
}
