package taint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/audit/internal/python/program"
	"github.com/custody/custody/recipes/audit/internal/python/syntax"
)

// This file follows input along the paths that a web framework, not the code, lays.

var (
	// A class view runs these before the method that serves the request.
	preparers = []string{"setup", "dispatch", "dispatch_request", "initial"}
	// A class view sends the browser to what these return.
	redirectors = []string{"get_success_url", "get_redirect_url"}
)

// interception collects what a handler's decorators pass to it, in place of running it.
type interception struct {
	handler *program.Scope
	values  []*value
}

// bindDecorated gives the parameters what the handler's own decorators pass, which may be more input, or input that they checked.
func (f *frame) bindDecorated() {
	params, first := f.scope.Params(), 0
	if f.scope.IsMethod() {
		first = min(1, len(params))
	}
	unfilled := func(param *syntax.Node) bool {
		_, filled := f.handler.Inputs[param.Text]
		return !filled
	}
	if !slices.ContainsFunc(params[first:], unfilled) && !slices.ContainsFunc(f.state.vars, func(v *value) bool { return v != nil && f.hostile(v) }) {
		return
	}
	request := &call{node: f.scope.Node}
	for i, param := range params {
		if v := f.state.vars[f.scope.Variables[param.Text].Slot]; i < first || f.handler.Inputs[param.Text].Kind == program.Request {
			request.args = append(request.args, argument{value: v})
		} else if !unfilled(param) {
			request.args = append(request.args, argument{keyword: param.Text, value: v})
		}
	}
	outer, passed := f.intercepted, &interception{f.scope, make([]*value, len(params))}
	f.intercepted = passed
	defer func() { f.intercepted = outer }()
	f.parent.revived(func() {
		if request.callee = f.parent.wrapped(f.scope); request.callee.def() != nil && request.callee.def() != f.scope {
			f.function(request.callee.def()).work = 0 // one wrapper serves many handlers, and runs once for each
			f.parent.aside(request)
		}
	})
	for i, v := range passed.values {
		if v != nil && i >= first && (unfilled(params[i]) || v.tainted()) {
			f.bind(params[i].Text, f.annotated(params[i], v.loosened()))
		}
	}
}

// wrapped returns a function of this frame as the decorators that the snapshot defines leave it.
func (f *frame) wrapped(function *program.Scope) *value {
	v := referring(reference{callables: []callable{{def: function, env: f}}})
	for _, decorator := range slices.Backward(function.Decorators()) {
		head := decorator
		if head.Kind == syntax.Call {
			head = head.Kids[0]
		}
		if !f.eval(head).def().IsFunction() {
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

// perRequest reports whether v is an object on which hooks leave things for the handler.
func (v *value) perRequest() bool {
	return v.name != nil && (v.name.text == "flask.g" || v.name.text == "request.state")
}

// unverifiedClaims evaluates jwt.decode when it is told not to check the signature; nil otherwise.
func (f *frame) unverifiedClaims(c *call) *value {
	if c.value("verify").constant == false || f.item(c.value("options"), constantOf("verify_signature")).constant == false {
		return &value{flows: c.value("0").allFlows(), datum: &datum{}}
	}
	return nil
}

// throughFile notes an upload that is saved, and returns it when the same function opens the same path.
func (f *frame) throughFile(c *call) []flow {
	if len(c.args) == 0 || c.args[0].node == nil {
		return nil
	}
	path := f.at(c.args[0].node)
	switch {
	case c.method == "save" && c.receiver != nil && strings.HasPrefix(c.receiver.name.String(), "request.files"):
		if f.uploads == nil {
			f.uploads = map[string]*value{}
		}
		f.uploads[path.Text()] = c.receiver.withStep(f.at(c.node), "is saved", "")
	case f.uploads != nil && c.node.Last() == "open":
		return cmp.Or(f.uploads[path.Text()], unknown).withStep(f.at(c.node), "is read again", "").flows
	}
	return nil
}
