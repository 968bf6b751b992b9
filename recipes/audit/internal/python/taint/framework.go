package taint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/audit/internal/python/program"
	"github.com/custody/custody/recipes/audit/internal/python/rules"
	"github.com/custody/custody/recipes/audit/internal/python/syntax"
)

// This file follows input along the paths that a web framework, not the code, lays.

var (
	// A class view runs these before the method that serves the request.
	preparers = []string{"setup", "dispatch", "dispatch_request", "initial"}
	// A class view sends the browser to what these return.
	redirectors = []string{"get_success_url", "get_redirect_url"}

	unescapedVariable = regexp.MustCompile(`\{\{-?\s*(\w+)[\w.]*\s*\|\s*safe\b`)
)

// interception collects what a handler's decorators pass to it, in place of running it.
type interception struct {
	handler *program.Scope
	values  []*value
}

// bindDecorated gives the parameters that the framework does not fill what the handler's own decorators pass.
func (f *frame) bindDecorated() {
	params, first := f.scope.Params(), 0
	if f.scope.IsMethod() {
		first = min(1, len(params))
	}
	unfilled := func(param *syntax.Node) bool {
		_, filled := f.handler.Inputs[param.Text]
		return !filled
	}
	if !slices.ContainsFunc(params[first:], unfilled) {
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
		if v != nil && i >= first && unfilled(params[i]) {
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

// checkRedirect reports input in a response's Location header.
func (f *frame) checkRedirect(target *syntax.Node, holder, key, v *value) {
	if name, _ := key.str(); strings.EqualFold(name, "location") && (target.Kids[0].Last() == "headers" || strings.Contains(holder.name.String(), "Response")) {
		f.redirects(v, target)
	}
}

func (f *frame) redirects(v *value, n *syntax.Node) {
	f.reach(&rules.Sink{Of: f.rules.Rule("open-redirect"), Form: rules.FormText}, v, n, "a redirect")
}

// checkUnescaped reports input in the variables that an inline template marks as safe.
func (f *frame) checkUnescaped(c *call) {
	template, _ := c.value("0").str()
	for _, groups := range unescapedVariable.FindAllStringSubmatch(template, -1) {
		f.reach(&rules.Sink{Of: f.rules.Rule("xss"), Form: rules.FormText}, c.value(groups[1]), c.node, "a variable marked as safe")
	}
}

// unverifiedClaims evaluates jwt.decode when it is told not to check the signature; nil otherwise.
func (f *frame) unverifiedClaims(c *call) *value {
	if c.value("verify").constant == false || f.item(c.value("options"), constantOf("verify_signature")).constant == false {
		return &value{flows: c.value("0").allFlows(), datum: &datum{}}
	}
	return nil
}
