package taint

import (
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file follows calls through the decorators that the snapshot defines.

// interception collects what a handler's decorators pass to it, in place of running it.
type interception struct {
	handler *program.Scope
	values  []*value
	// result is what the handler is taken to return.
	result *value
	called bool
	// sent: a decorator made a page of that result. The fault is the handler's, and is reported there.
	sent bool
}

// bindDecorated gives the parameters what the handler's own decorators pass, which may be more input, or input that they checked.
func (f *frame) bindDecorated() {
	params, first := f.scope.Params(), f.scope.AfterSelf()
	if !slices.ContainsFunc(params[first:], f.unfilled) && !slices.ContainsFunc(f.state.vars, func(v *value) bool { return v != nil && f.hostile(v) }) {
		return
	}
	passed, _ := f.intercept(unknown)
	for i, v := range passed.values {
		if v != nil && i >= first && (f.unfilled(params[i]) || v.tainted()) {
			f.bind(params[i].Text, f.annotated(params[i], v.loosened()))
		}
	}
}

// decoratedResult returns what the handler's own decorators make of its result.
func (f *frame) decoratedResult(v *value) *value {
	passed, result := f.intercept(v)
	if passed.called && !passed.sent && !slices.ContainsFunc(result.flows, func(fl flow) bool { return fl.guessed }) {
		return result
	}
	return v
}

func (f *frame) unfilled(param *syntax.Node) bool {
	_, filled := f.handler.Inputs[param.Text]
	return !filled
}

// intercept calls the handler's decorators as the framework does, and returns what they pass to it and what they return.
func (f *frame) intercept(result *value) (*interception, *value) {
	request := &call{node: f.scope.Node}
	for i, param := range f.scope.Params() {
		if v := f.state.vars[f.scope.Variables[param.Text].Slot]; i < f.scope.AfterSelf() || f.handler.Inputs[param.Text].Kind == program.Request {
			request.args = append(request.args, argument{value: v})
		} else if !f.unfilled(param) {
			request.args = append(request.args, argument{keyword: param.Text, value: v})
		}
	}
	outer, passed := f.intercepted, &interception{handler: f.scope, values: make([]*value, len(f.scope.Params())), result: result}
	f.intercepted = passed
	defer func() { f.intercepted = outer }()
	f.parent.revived(func() {
		if request.callee = f.parent.wrapped(f.scope); request.callee.def() != nil && request.callee.def() != f.scope {
			f.function(request.callee.def()).work = 0 // one wrapper serves many handlers, and runs once for each
			result = f.parent.aside(request)
		}
	})
	return passed, result
}

// wrapped returns a function of this frame as the decorators that the snapshot defines leave it.
func (f *frame) wrapped(function *program.Scope) *value {
	v := referring(reference{callables: []callable{{def: function, env: f, bare: true}}})
	for _, decorator := range slices.Backward(function.Decorators()) {
		if !f.eval(decorator.Callee()).def().IsFunction() {
			if path := decorator.Arg(0, "path"); path.Is(syntax.Str) && strings.HasPrefix(path.Text, "/") {
				break // the route holds the function as it is here
			}
			continue
		}
		if wrapper := f.aside(&call{node: decorator, callee: f.eval(decorator), args: []argument{{value: v}}}); wrapper.def() != nil {
			v = wrapper
		}
	}
	return v
}

// throughWrapper makes a call that carries input as the function's decorators would; nil if they change nothing.
func (f *frame) throughWrapper(callee callable, c *call) *value {
	if callee.bare || len(callee.def.Decorators()) == 0 || callee.def.IsClosure() || f.handlers == nil || !slices.ContainsFunc(c.flows(), isRemote) {
		return nil
	}
	info := f.function(callee.def)
	if info.wrapper == nil {
		info.wrapper = unknown
		callee.env.revived(func() {
			if slices.ContainsFunc(callee.def.Decorators(), callee.env.interferes) {
				info.wrapper = callee.env.wrapped(callee.def)
			}
		})
	}
	def := info.wrapper.def()
	if def == nil || def == callee.def || info.running {
		return nil
	}
	outer := &call{node: c.node, callee: info.wrapper, args: c.args}
	if callee.self != nil {
		outer.args = append([]argument{{value: callee.self}}, c.args...)
	}
	// One wrapper stands around many functions, which may call each other.
	shared := f.function(def)
	defer func(running bool) { shared.running = running }(shared.running)
	shared.running, shared.work = false, 0
	return f.apply(outer)
}

// interferes reports whether a decorator's wrapper calls the function, and does more than hand on its arguments and its result.
func (f *frame) interferes(decorator *syntax.Node) bool {
	def := f.eval(decorator.Callee()).def()
	if !def.IsFunction() {
		return false
	}
	params, uses, calls, plain := map[string]bool{}, 0, 0, 0
	isWrapped := func(n *syntax.Node) bool {
		return n.Is(syntax.Call) && n.Kids[0].Is(syntax.Name) && params[n.Kids[0].Text]
	}
	for n := range def.Node.All() {
		f.work++
		switch {
		case n.Kind == syntax.Param:
			params[n.Text] = true
		case n.Kind == syntax.Name && strings.HasSuffix(n.Text, "args"):
			uses++
		case isWrapped(n):
			calls++
		case (n.Kind == syntax.Return || n.Kind == syntax.Assign) && isWrapped(n.Kids[0]):
			if args := n.Kids[0].Kids[1:]; len(args) == 2 && args[0].Kind == syntax.Star && args[1].Kind == syntax.StarStar {
				plain++
			}
		}
	}
	return calls > 0 && (calls > plain || uses > 2*plain)
}
