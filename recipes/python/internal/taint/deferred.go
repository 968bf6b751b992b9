package taint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file follows the functions that a library is asked to call.

// runners gives, for the calls that take a function and then its arguments, the position of the function.
var runners = map[string]int{
	"to_thread": 0, "run_in_threadpool": 0, "run_sync": 0, "submit": 0, "add_task": 0, "enqueue": 0, "spawn": 0,
	"start_background_task": 0, "call_soon": 0, "run_in_executor": 1, "call_later": 1,
}

// scheduled evaluates the calls that run a function elsewhere or later; nil for all others.
func (f *frame) scheduled(name *symbol, c *call) *value {
	last := name.text[strings.LastIndexByte(name.text, '.')+1:]
	switch first := c.value("0"); {
	case name.text == "functools.partial" && len(c.args) > 0:
		bound := &call{node: c.node, callee: first, args: c.args[1:]}
		if len(bound.flows()) > 0 {
			f.aside(bound) // whoever receives it may never be seen to call it
		}
		return referring(reference{partial: bound})
	case last == "sync_to_async", last == "async_to_sync":
		return first
	case name.text == "threading.Thread", name.text == "multiprocessing.Process":
		return f.packed(c, c.value("target"), c.find("args"))
	case c.receiver != nil && c.receiver.def().IsFunction() && (c.method == "delay" || c.method == "apply_async"):
		return f.task(c)
	case (last == "apply_async" || last == "apply") && first.runnable():
		return f.packed(c, first, cmp.Or(c.find("1"), c.find("args")))
	case c.method == "map" && first.runnable():
		return f.mapped(c)
	}
	if i, runs := runners[last]; runs && i < len(c.args) && c.args[i].value.runnable() {
		return f.aside(&call{node: c.node, callee: c.args[i].value, args: c.args[i+1:]})
	}
	return nil
}

// runnable reports whether calling v can lead to a finding.
func (v *value) runnable() bool {
	return len(v.ref().callables) > 0 || v.ref().partial != nil || v.name != nil && len(v.name.Sinks) > 0
}

// packed calls a function with a tuple of arguments and with the dictionary that c has as kwargs.
func (f *frame) packed(c *call, function, positional *value) *value {
	inner := &call{node: c.node, callee: function}
	if positional != nil {
		inner.addElements(positional)
	}
	if keywords := c.find("kwargs"); keywords != nil {
		f.addKeywords(inner, keywords)
	}
	f.aside(inner)
	return unknown
}

// task evaluates the calls that queue a Celery task.
func (f *frame) task(c *call) *value {
	task := c.receiver.callables[0]
	if slices.ContainsFunc(task.def.Decorators(), func(n *syntax.Node) bool { return n.Arg(-1, "bind") != nil }) {
		task.self = unknown
	}
	function := referring(reference{callables: []callable{task}})
	if c.method == "apply_async" {
		return f.packed(c, function, cmp.Or(c.find("0"), c.find("args")))
	}
	f.aside(&call{node: c.node, callee: function, args: c.args})
	return unknown
}

// mapped evaluates map(function, iterables...).
func (f *frame) mapped(c *call) *value {
	each := &call{node: c.node, callee: c.value("0")}
	for i, iterable := range c.positional() {
		if i > 0 {
			each.args = append(each.args, argument{value: iterable.element()})
		}
	}
	return manyOf(f.aside(each.unbound()))
}

// unbound turns a call such as str.strip(text) into text.strip().
func (c *call) unbound() *call {
	method, ok := strings.CutPrefix(c.callee.name.String(), "str.")
	if !ok || len(c.args) == 0 {
		return c
	}
	return &call{node: c.node, callee: c.callee, method: method, receiver: c.args[0].value, args: c.args[1:]}
}

// filtered evaluates filter(predicate, iterable).
func (f *frame) filtered(c *call) *value {
	element := c.value("1").element()
	test := &call{node: c.node, callee: c.value("0"), args: []argument{{value: element}}}
	return manyOf(checked(element, f.implied(f.aside(test.unbound()), true)))
}

// completed returns the call that a functools.partial makes when it is given c's arguments.
func (c *call) completed(partial *call) *call {
	full := &call{node: c.node, callee: partial.callee}
	// Positions count from the bound arguments, and the first of two equal keywords is the one that is found.
	for _, arg := range slices.Concat(partial.args, c.args) {
		if arg.keyword == "" {
			full.args = append(full.args, argument{value: arg.value, spread: arg.spread})
		}
	}
	for _, arg := range slices.Concat(c.args, partial.args) {
		if arg.keyword != "" {
			full.args = append(full.args, argument{keyword: arg.keyword, value: arg.value, spread: arg.spread})
		}
	}
	return full
}

// aside makes a call whose failure would not end the caller.
func (f *frame) aside(c *call) *value {
	before := f.fork()
	result := f.apply(c)
	f.state = f.merge(before, f.state)
	return result
}
