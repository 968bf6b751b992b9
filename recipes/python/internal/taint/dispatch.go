package taint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file finds what a call may reach when the class of its receiver, or its name, is decided at run time.

const (
	// maxNamesakes bounds the methods that are tried for a call on an object of unknown class.
	maxNamesakes = 4
	// maxOverrides is the bound where they all belong to one family of classes.
	maxOverrides = 32
	// maxPlugins bounds the functions that one computed name picks from the modules of a package.
	maxPlugins = 128
)

// implementations returns the methods that a call on an object of unknown or abstract class may reach.
func (f *frame) implementations(c *call) []callable {
	if c.receiver == nil || c.receiver.name != nil && !c.receiver.name.anonymous() && c.callee.def() == nil || len(c.flows()) == 0 {
		return nil
	}
	var callables []callable
	for _, method := range f.namesakes(c) {
		if class := f.classes[method.Parent]; class != nil && accepts(method, c) && !f.function(method).abstract {
			callee := callable{def: method, env: class.body}
			if !method.Decorated("staticmethod") {
				callee.self = f.typical(method.Parent)
			}
			callables = append(callables, callee)
		}
	}
	return callables
}

func accepts(method *program.Scope, c *call) bool {
	params := method.Params()
	if slices.ContainsFunc(params, func(p *syntax.Node) bool { return p.Kids[2] != nil }) {
		return true
	}
	return len(c.args) <= len(params) && !slices.ContainsFunc(c.args, func(arg argument) bool {
		return arg.keyword != "" && !arg.spread && method.Variables[arg.keyword] == nil
	})
}

func (f *frame) namesakes(c *call) []*program.Scope {
	if methods := f.program.Methods(f.scope.Module, c.method, maxNamesakes); len(methods) > 0 || !slices.ContainsFunc(c.flows(), isRemote) {
		return methods
	}
	methods := f.program.Methods(f.scope.Module, c.method, maxOverrides)
	if slices.ContainsFunc(methods, func(method *program.Scope) bool { return f.root(method.Parent) != f.root(methods[0].Parent) }) {
		return nil
	}
	return methods
}

// root returns a class's last ancestor in the snapshot.
func (a *Analysis) root(class *program.Scope) *program.Scope {
	if c := a.classes[class]; c != nil {
		return c.order[len(c.order)-1]
	}
	return class
}

// overrides returns the methods that subclasses put in the place of one that is called on self with a request's input.
func (f *frame) overrides(callee callable, c *call) []callable {
	self := callee.self
	if self == nil || !self.is(object) || !self.box.inexact || !c.node.Kid(0).Is(syntax.Attr) || c.node.Kids[0].Kids[0].Text != "self" ||
		f.program.Namesakes(callee.def) < 2 || !slices.ContainsFunc(c.flows(), isRemote) {
		return nil
	}
	var found []callable
	for _, method := range f.program.Methods(f.scope.Module, c.method, maxOverrides) {
		if sub := f.classes[method.Parent]; sub != nil && slices.Index(sub.order, self.box.class) > 0 && len(method.Decorators()) == 0 {
			b := *self.box
			b.class = method.Parent
			found = append(found, callable{def: method, env: sub.body, self: self.holding(b)})
		}
	}
	return found
}

// fixedStart returns the text with which a computed name is known to begin.
func (a *Analysis) fixedStart(name *value) string {
	prefix := a.outline(name)
	if end := strings.IndexAny(prefix, otherPart+inputPart+anyEnding); end >= 0 {
		return prefix[:end]
	}
	return prefix
}

// membersNamed returns the functions and classes that a computed name may pick from a module; nil if there are none.
// A name that is neither input nor partly fixed comes from configuration, and is taken to pick a class.
func (f *frame) membersNamed(m *program.Module, name *value) *value {
	if m == nil || m.Scope == nil {
		return nil
	}
	var found *value
	prefix := f.fixedStart(name)
	for _, member := range m.Scope.Body().Kids {
		f.work++
		if (member.Kind == syntax.Class || member.Kind == syntax.Func && (prefix != "" || f.hostile(name))) && strings.HasPrefix(member.Text, prefix) {
			found = join(found, f.global(m, member.Text))
		}
	}
	return found
}

// anyPlugin marks a package that stands for any of its modules.
const anyPlugin = "<any module>"

// plugin evaluates the import of a computed name that begins with a package of the snapshot; nil for any other.
func (f *frame) plugin(name *value) *value {
	prefix, isMember := strings.CutSuffix(f.fixedStart(name), ".")
	if m := f.program.Import(f.scope.Module, prefix); isMember && prefix != "" && m != nil && name.constant == nil {
		return referring(reference{module: m, mark: anyPlugin})
	}
	return nil
}

// pluginsNamed returns the functions that a partly fixed name may pick from any module of a package; nil if there are none.
func (f *frame) pluginsNamed(holder, name *value) *value {
	prefix := f.fixedStart(name)
	if holder.ref().mark != anyPlugin || holder.module == nil || prefix == "" {
		return nil
	}
	var found []callable
	for _, m := range f.program.Submodules(holder.module) {
		for _, member := range m.Scope.Body().Kids {
			f.work++
			if member.Kind == syntax.Func && strings.HasPrefix(member.Text, prefix) && (name.constant == nil || member.Text == prefix) && len(found) < maxPlugins {
				found = append(found, f.global(m, member.Text).ref().callables...)
			}
		}
	}
	if found == nil {
		return nil
	}
	return referring(reference{callables: found})
}

// methodsNamed returns the methods that a computed name may pick, going by its fixed start; nil if there are none.
func (f *frame) methodsNamed(holder, name *value, n *syntax.Node) *value {
	prefix, c := f.fixedStart(name), f.classes[holder.class()]
	if c == nil || prefix == "" && !f.hostile(name) {
		return nil
	}
	var found *value
	for _, ancestor := range c.order {
		for _, member := range ancestor.Body().Kids {
			if f.work++; member.Kind == syntax.Func && len(member.Kids) == 2 && strings.HasPrefix(member.Text, prefix) && !strings.HasPrefix(member.Text, "__") {
				found = join(found, f.bound(cmp.Or(f.inherited(c.order[0], member.Text, nil), unknown), holder, n))
			}
		}
	}
	return found
}
