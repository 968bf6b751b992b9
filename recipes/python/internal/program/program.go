// Package program indexes a snapshot's Python files: modules, scopes, bindings
// and imports. It evaluates nothing.
package program

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

func isTestFolder(name string) bool {
	return name == "test" || name == "tests" || name == "testing" || strings.HasPrefix(name, "test_")
}

// IsTest reports whether a path is that of a test, or lies among tests.
func IsTest(filePath string) bool {
	folders, file := path.Split(filePath)
	if slices.ContainsFunc(strings.Split(folders, "/"), isTestFolder) {
		return true
	}
	name, isModule := strings.CutSuffix(file, ".py")
	return isModule && (name == "tests" || name == "conftest" || strings.HasPrefix(name, "test_") || strings.HasSuffix(name, "_test") || strings.HasSuffix(name, "_tests"))
}

// isTestCase reports whether a statement defines a class of tests.
func isTestCase(n *syntax.Node) bool {
	return n.Is(syntax.Class) && slices.ContainsFunc(n.Kids[0].Kids, func(base *syntax.Node) bool { return strings.HasSuffix(base.Last(), "TestCase") })
}

// Program is all modules of a snapshot.
type Program struct {
	// Modules are the files, in the order given.
	Modules []*Module

	byPath   map[string]*Module  // without ".py" or "/__init__.py"; folders too
	topLevel map[below][]*Module // what an installed copy would offer to import
	methods  map[below][]*Scope
	stored   map[string]bool
	mutated  map[string]bool
	// rootName is the name under which the snapshot imports its own root, if that is a package.
	rootName string
}

// below is a name as it is defined anywhere under a folder. A snapshot may hold several projects that use the same names.
type below struct{ dir, name string }

// Module is a file, or a folder with no __init__.py (then File and Scope are nil).
type Module struct {
	Path string
	// Name is the dotted name under which the module would be imported.
	Name  string
	File  *syntax.File
	Scope *Scope
	// Scopes holds the module's scope, classes and functions, each after the one around it.
	Scopes []*Scope
	Test   bool
	// Stars are the module's "from … import *" statements.
	Stars []*syntax.Node
	// Imports holds the first part of every absolute import.
	Imports map[string]bool

	stem string
	// roots are the folders above it that may be on the search path, nearest first.
	roots   []string
	byNode  map[*syntax.Node]*Scope
	rebound map[string]bool
	stored  []string
	mutated []string
}

// Symbol is what an expression was found to stand for.
type Symbol struct {
	// Name is the dotted name of a library object; a call adds "()".
	Name string
	// Text is a constant string's value, if IsText.
	Text   string
	IsText bool
	// Def is a function or class of the snapshot.
	Def    *Scope
	Module *Module
	// Site is the call that made the value.
	Site Site
}

// Site is a node and the scope in which it is evaluated.
type Site struct {
	Scope *Scope
	Node  *syntax.Node
}

// Step quotes the site's first line.
func (s Site) Step(note string) candidate.Step {
	m := s.Scope.Module
	return candidate.Step{File: m.Path, Line: m.File.Line(s.Node.Start), Quote: m.File.Quote(s.Node), Note: note}
}

// Candidate returns a finding of a rule on the site's lines.
func (s Site) Candidate(rule *rules.Rule, basis candidate.Basis) candidate.Candidate {
	m := s.Scope.Module
	return rule.Candidate(basis, m.Path, m.File.Line(s.Node.Start), m.File.Line(s.Node.End-1))
}

// Text returns the site's source, cut to a length that is cheap to match.
func (s Site) Text() string {
	source := s.Scope.Module.File.Source(s.Node)
	return string(source[:min(len(source), 400)])
}

// NewModule indexes one file. It is safe to call for several files at once.
func NewModule(filePath string, file *syntax.File) *Module {
	m := &Module{
		Path: filePath, File: file, Test: IsTest(filePath), stem: strings.TrimSuffix(filePath, path.Ext(filePath)),
		Imports: map[string]bool{}, byNode: map[*syntax.Node]*Scope{}, rebound: map[string]bool{},
	}
	// A module of this name is as often someone's first program.
	m.Test = m.Test || path.Base(filePath) == "test.py" && slices.ContainsFunc(file.Root.Kids, isTestCase)
	if m.isPackage() {
		m.stem = path.Dir(filePath)
	} else if ext := path.Ext(filePath); ext != ".py" && ext != ".pyw" {
		m.stem = filePath + "-script" // no import can name it, and it must not hide a module of its own name
	}
	m.Scope = m.newScope(file.Root, nil)
	m.Scope.index(file.Root)
	return m
}

// New links modules into a program.
func New(modules []*Module) *Program {
	p := &Program{
		Modules: modules, methods: map[below][]*Scope{}, byPath: map[string]*Module{},
		topLevel: map[below][]*Module{}, stored: map[string]bool{}, mutated: map[string]bool{},
	}
	for _, m := range modules {
		p.byPath[m.stem] = m
	}
	for _, m := range modules {
		for dir := path.Dir(m.stem); p.byPath[dir] == nil; dir = path.Dir(dir) {
			p.byPath[dir] = &Module{stem: dir, Name: path.Base(dir)}
		}
	}
	for _, m := range modules {
		p.name(m)
		if !m.Test {
			p.collect(m)
		}
	}
	p.rootName = p.nameOfRoot()
	return p
}

func (p *Program) name(m *Module) {
	m.Name = path.Base(m.stem)
	dir := path.Dir(m.stem)
	for ; dir != path.Dir(dir) && p.byPath[dir].isPackage(); dir = path.Dir(dir) {
		m.Name = path.Base(dir) + "." + m.Name
	}
	for root := path.Dir(m.Path); ; root = path.Dir(root) {
		top := root == path.Dir(root)
		if top || !p.byPath[root].isPackage() {
			m.roots = append(m.roots, root)
		}
		if top {
			break
		}
	}
	if !strings.Contains(m.Name, ".") && (m.isPackage() || path.Base(dir) == "src") {
		for _, root := range m.roots {
			p.topLevel[below{root, m.Name}] = append(p.topLevel[below{root, m.Name}], m)
		}
	}
}

func (p *Program) collect(m *Module) {
	for _, name := range m.stored {
		p.stored[name] = true
	}
	for _, name := range m.mutated {
		p.mutated[name] = true
	}
	for _, scope := range m.Scopes {
		if !scope.IsMethod() {
			continue
		}
		for _, root := range m.roots {
			key := below{root, scope.Node.Text}
			p.methods[key] = append(p.methods[key], scope)
		}
	}
}

// Methods returns the methods of that name under the widest folder around from that has no more than limit of them.
func (p *Program) Methods(from *Module, name string, limit int) []*Scope {
	return widest(p.methods, from, name, limit)
}

func widest[T any](index map[below][]T, from *Module, name string, limit int) []T {
	for _, root := range slices.Backward(from.roots) {
		if found := index[below{root, name}]; len(found) <= limit {
			return found
		}
	}
	return nil
}

// Namesakes counts the methods of the whole snapshot that are named as this one is.
func (p *Program) Namesakes(method *Scope) int {
	roots := method.Module.roots
	return len(p.methods[below{roots[len(roots)-1], method.Node.Text}])
}

func (m *Module) isPackage() bool { return path.Base(m.Path) == "__init__.py" }

// ScopeOf returns the scope that a Func or Class node opens.
func (m *Module) ScopeOf(n *syntax.Node) *Scope { return m.byNode[n] }

// Stored reports whether code outside tests assigns an attribute of that name to anything but self.
func (p *Program) Stored(name string) bool { return p.stored[name] }

// Mutated reports whether a function outside tests changes a container or object of that name in place.
func (p *Program) Mutated(name string) bool { return p.mutated[name] }

// Rebound reports whether a module's variable can change after the module has run.
func (p *Program) Rebound(m *Module, name string) bool { return m.rebound[name] || p.stored[name] }

// Submodule returns a package's member, or nil.
func (p *Program) Submodule(m *Module, name string) *Module { return p.byPath[path.Join(m.stem, name)] }

// Submodules returns the files directly in a package.
func (p *Program) Submodules(m *Module) (members []*Module) {
	for _, other := range p.Modules {
		if other != m && path.Dir(other.stem) == m.stem {
			members = append(members, other)
		}
	}
	return members
}

// Import returns the module that a dotted, perhaps relative name means in from, or nil if the snapshot lacks it.
func (p *Program) Import(from *Module, name string) *Module {
	rest := strings.TrimLeft(name, ".")
	relative := strings.ReplaceAll(rest, ".", "/")
	if dots := len(name) - len(rest); dots > 0 {
		return p.byPath[path.Join(path.Dir(from.Path), strings.Repeat("../", dots-1), relative)]
	}
	for _, root := range from.roots {
		if m := p.byPath[path.Join(root, relative)]; m != nil && m != from {
			return m
		}
	}
	first, inside, _ := strings.Cut(relative, "/")
	if first != "" && first == p.rootName {
		return p.byPath[path.Clean(inside)]
	}
	if packages := widest(p.topLevel, from, first, 1); len(packages) == 1 {
		return p.Submodule(packages[0], inside)
	}
	return nil
}

// Assigned returns the expression to which a scope's name, perhaps imported, is bound once. Its Node is nil if there is none.
func (p *Program) Assigned(scope *Scope, name string) Site {
	for range 8 {
		if scope == nil || scope.Variables[name] == nil {
			break
		}
		binding := scope.Variables[name].Bindings[0]
		if binding.Kind != syntax.ImportFrom {
			return Site{Scope: scope, Node: scope.Assigned(name)}
		}
		scope, name = cmp.Or(p.Import(scope.Module, binding.Text), &Module{}).Scope, binding.Kids[0].Text
	}
	return Site{}
}
