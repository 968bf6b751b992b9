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
