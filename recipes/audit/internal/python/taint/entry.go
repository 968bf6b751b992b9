package taint

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/audit/internal/python/program"
	"github.com/custody/custody/recipes/audit/internal/python/rules"
	"github.com/custody/custody/recipes/audit/internal/python/syntax"
)

// parameterOrigin marks the parameters of a function that nothing in the snapshot calls. Such a flow stays in its function.
const parameterOrigin = "parameter"

var (
	convertedType = regexp.MustCompile(`^(int|float|bool|UUID\d?|Decimal|date|datetime|time|timedelta|conint|confloat|\w+(Int|Float)|Literal|None)$`)
	wrapperType   = regexp.MustCompile(`^(Optional|Union|[lL]ist|[sS]et|Sequence)$`)
)

// entered returns the finished frame of a scope that was run with no particular caller.
func (a *Analysis) entered(scope *program.Scope) *frame {
	switch {
	case scope.Parent == nil:
		return a.moduleFrame(scope.Module)
	case a.frames[scope] != nil:
		return a.frames[scope]
	}
	parent := a.entered(scope.Parent)
	if scope.IsClass() {
		// Inside a function, the statement may have run last for some other call.
		if a.classes[scope] == nil || a.classes[scope].body.parent != parent {
			a.within(scope.Module, func() { parent.revived(func() { parent.defineClass(scope.Node) }) })
		}
		a.frames[scope] = a.classes[scope].body
		return a.frames[scope]
	}
	f := a.newFrame(scope, parent)
	a.frames[scope] = f
	if f.handler = a.handlers[scope]; f.handler != nil {
		f.serving = serving{f.handler.FixedPath, f.handler.Unowned}
	}
	a.within(scope.Module, f.bindParameters)
	if scope.IsMethod() && len(scope.Params()) > 0 && !scope.Decorated("staticmethod") {
		if f.state.vars[0] = a.classValue(scope.Parent); !scope.Decorated("classmethod") {
			f.state.vars[0] = a.typical(scope.Parent)
		}
	}
	if f.handler != nil && len(scope.Decorators()) > 0 {
		a.within(scope.Module, f.bindDecorated)
	}
	a.budgeted(f)
	return f
}

// revived evaluates something in a frame that has finished, and leaves the frame as it was.
func (f *frame) revived(run func()) {
	finished := *f.state
	f.state = &state{vars: finished.vars, facts: finished.facts}
	run()
	f.state = &finished
}

func (f *frame) bindParameters() {
	for _, param := range f.scope.Params() {
		f.bind(param.Text, f.parameter(param))
	}
}

// parameter returns what a parameter holds when the caller is a framework, or unknown.
func (f *frame) parameter(param *syntax.Node) *value {
	v := *f.annotated(param, unknown)
	arrives := func(source *rules.Source) *value {
		v.flows = []flow{{source: source, trail: &step{site: f.at(param), verb: "receives ", name: source.What}}}
		v.datum = &datum{}
		return v.withSafety(f.declared(f.scope.Parent, param.Kids[0], param.Kids[1]))
	}
	input, filled := cmp.Or(f.handler, &program.Handler{}).Inputs[param.Text]
	switch {
	case filled && input.Kind == program.Request:
		return &value{name: f.symbols.named("request")}
	case filled && input.Kind == program.Provided:
		return f.provided(input.Provider, &v)
	case filled && input.Kind == program.Converted:
		return arrives(&f.routeParameter).withSafety(f.validated())
	case filled:
		return arrives(&f.routeParameter)
	case f.scope.Module.Test || v.name != nil && !v.name.anonymous() || v.box != nil:
		return &v
	case f.scope.Module.Imports["click"] && (f.scope.Decorated("option") || f.scope.Decorated("argument")),
		f.scope.Module.Imports["typer"] && f.scope.Decorated("command"):
		return arrives(&f.commandParameter)
	case !f.mentioned[f.scope.Node.Text] && f.scope.Node.Text != syntax.Lambda && !strings.HasPrefix(f.scope.Node.Text, "_"):
		return arrives(&f.unknownParameter)
	}
	return &v
}

func (f *frame) provided(provider *program.Scope, otherwise *value) *value {
	if provider.IsClass() {
		return f.typical(provider)
	}
	if !provider.IsFunction() {
		return otherwise
	}
	if result := f.entered(provider).result; result != nil && (result.tainted() || result.name != nil || result.box != nil) {
		return result.leavingFunction().loosened()
	}
	return otherwise
}

// annotated returns v, or what a parameter's annotation or name says of it if nothing else is known.
func (f *frame) annotated(param *syntax.Node, v *value) *value {
	if v.tainted() || v.constant != nil || v.box != nil || v.name != nil && !v.name.anonymous() || v.def() != nil {
		return v
	}
	if annotation := param.Kids[0]; annotation.Is(syntax.Name) || annotation.Is(syntax.Attr) {
		switch class := f.parent.eval(annotation); {
		case class.def().IsClass():
			return f.typical(class.def())
		case class.name != nil && strings.Contains(class.name.text, ".") && !strings.HasPrefix(class.name.text, "typing."):
			return &value{name: class.name.child("()")}
		}
	}
	// A class view is handed an instance of its form_class or serializer_class.
	if param.Text == "form" || param.Text == "serializer" {
		if class := f.inherited(f.scope.Parent, param.Text+"_class", nil); class != nil && class.def().IsClass() {
			return f.typical(class.def())
		}
	}
	if param.Text != "request" {
		return v
	}
	imports := f.scope.Module.Imports
	if imports["django"] || imports["rest_framework"] || imports["flask"] || imports["fastapi"] || imports["starlette"] || imports["aiohttp"] {
		return &value{name: f.symbols.named("request")}
	}
	return &value{name: f.symbols.named("maybe_request")}
}

// dated doubts input in a parameter that is declared to be a date: Python does not enforce that, but text seldom gets there unparsed.
func dated(param *syntax.Node, v *value) *value {
	if declared := param.Kids[0].Last(); declared == "datetime" || declared == "date" {
		return v.withSafety(safety{without: rules.Unexamined})
	}
	return v
}

// converted reports whether an annotation names a type that cannot carry free text.
func (a *Analysis) converted(scope *program.Scope, annotation *syntax.Node) bool {
	switch {
	case annotation == nil:
		return false
	case annotation.Kind == syntax.Binary, annotation.Kind == syntax.Tuple:
		return !slices.ContainsFunc(annotation.Kids, func(n *syntax.Node) bool { return !a.converted(scope, n) })
	case annotation.Kind == syntax.Index && annotation.Kids[0].Last() == "Annotated":
		return a.converted(scope, annotation.Kids[1].Kid(0))
	case annotation.Kind == syntax.Index && wrapperType.MatchString(annotation.Kids[0].Last()):
		return a.converted(scope, annotation.Kids[1])
	case annotation.Kind == syntax.Index:
		return a.converted(scope, annotation.Kids[0])
	case convertedType.MatchString(cmp.Or(annotation.Last(), annotation.Text)):
		return true
	case annotation.Kind != syntax.Name || scope.Module.Scope.Variables[annotation.Text] == nil:
		return false
	}
	class := a.global(scope.Module, annotation.Text).def()
	return class.IsClass() && slices.ContainsFunc(class.Params(), func(base *syntax.Node) bool { return strings.HasSuffix(base.Last(), "Enum") })
}

// survey notes the names that the snapshot uses, and the command-line options that argparse converts.
func (a *Analysis) survey(m *program.Module) {
	m.Scope.Node.Walk(func(n *syntax.Node) bool {
		switch {
		case n.Kind == syntax.Name || n.Kind == syntax.Attr:
			a.mentioned[n.Text] = true
		case n.Kind == syntax.Call && n.Last() == "add_argument":
			a.surveyOption(n)
		}
		return true
	})
}

func (a *Analysis) surveyOption(n *syntax.Node) {
	action := n.Arg(-1, "action")
	converted := n.Arg(-1, "choices") != nil || convertedType.MatchString(n.Arg(-1, "type").Last()) || action != nil && strings.HasPrefix(action.Text, "store_")
	for _, arg := range append([]*syntax.Node{n.Arg(-1, "dest")}, n.Kids[1:]...) {
		if arg.Is(syntax.Str) {
			name := strings.ReplaceAll(strings.TrimLeft(arg.Text, "-"), "-", "_")
			so, seen := a.convertedOptions[name]
			a.convertedOptions[name] = converted && (so || !seen)
		}
	}
}
