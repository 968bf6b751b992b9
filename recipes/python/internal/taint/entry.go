package taint

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// parameterOrigin marks the parameters of a function that nothing in the snapshot calls. Such a flow stays in its function.
const parameterOrigin = "parameter"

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
		f.serving = serving{fixedPath: f.handler.FixedPath, unowned: f.handler.Unowned, Access: f.handler.Access}
	}
	a.within(scope.Module, f.bindParameters)
	if scope.IsMethod() && len(scope.Params()) > 0 && !scope.Decorated("staticmethod") {
		if f.state.vars[0] = a.classValue(scope.Parent); !scope.Decorated("classmethod") {
			f.state.vars[0] = a.asRecord(a.typical(scope.Parent), f.at(scope.Params()[0]))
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
	from := func(source *rules.Source) []flow {
		return []flow{{source: source, trail: &step{site: f.at(param), verb: "receives ", name: source.What}}}
	}
	arrives := func(source *rules.Source) *value {
		v.flows = from(source)
		v.datum = &datum{}
		return f.parent.shaped(param.Kids[0], v.withSafety(f.declared(f.scope.Parent, param.Kids[0], param.Kids[1])))
	}
	input, filled := cmp.Or(f.handler, &program.Handler{}).Inputs[param.Text]
	passed := f.serializerInput(param)
	if f.handler != nil && !filled {
		passed = f.parsedInput(param, &value{flows: from(&f.routeParameter), datum: &datum{}})
	}
	switch {
	case passed != nil:
		return passed
	case f.receivesFailure(param):
		return &value{flows: from(&f.failure), datum: &datum{}}
	case filled && param.Kids[2].Is(syntax.StarStar):
		return f.pathVariables(arrives(&f.routeParameter), f.handler)
	case filled && input.Kind == program.Request:
		return &value{name: f.symbols.named("request")}
	case filled && input.Kind == program.Environ:
		return f.sourced(&value{name: f.symbols.named("request.environ")}, param)
	case filled && input.Kind == program.Raw && strings.EqualFold(cmp.Or(bare(param.Kids[0]).Last(), bare(param.Kids[0]).Kid(0).Last()), "dict"):
		v.name = f.symbols.named("request.json")
		return arrives(&f.routeParameter)
	case filled && input.Kind == program.Provided:
		return f.provided(input.Provider, &v)
	case filled && input.Kind == program.Converted:
		return arrives(&f.routeParameter).withSafety(f.validated())
	case filled && input.Kind == program.Segment:
		return arrives(&f.routeParameter).withSafety(safety{without: rules.Segmented})
	case filled:
		return arrives(&f.routeParameter)
	case f.scope.Module.Test || v.name != nil && !v.name.anonymous() || v.box != nil:
		return &v
	case f.scope.Module.Imports["click"] && (f.scope.Decorated("option") || f.scope.Decorated("argument")),
		f.scope.Module.Imports["typer"] && f.scope.Decorated("command"):
		if f.convertedOptions[param.Text] {
			return &v
		}
		return arrives(&f.commandParameter)
	case !f.mentioned[f.scope.Node.Text] && f.scope.Node.Text != syntax.Lambda && !strings.HasPrefix(f.scope.Node.Text, "_"):
		if param.Kids[1] != nil && v.name == nil {
			initial := f.parent.defaultValue(param.Kids[1])
			v.options, v.name = initial.strings(), initial.name
		}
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

// survey notes the names that the snapshot uses, and the command-line options that argparse or click converts.
func (a *Analysis) survey(m *program.Module) {
	for n := range m.Scope.Node.All() {
		switch {
		case n.Kind == syntax.Name || n.Kind == syntax.Attr:
			a.mentioned[n.Text] = true
		case n.Kind == syntax.Call && (n.Last() == "add_argument" || m.Imports["click"] && (n.Last() == "option" || n.Last() == "argument")):
			a.surveyOption(n)
		case switchesEscapingOff(n):
			a.unescaping = append(a.unescaping, strings.TrimSuffix(path.Dir(m.Path), "."))
		}
	}
	for _, scope := range m.Scopes {
		if scope.IsMethod() {
			a.surveyCleaning(scope)
		}
		for _, n := range scope.Stores {
			a.surveyService(program.Site{Scope: scope, Node: n})
		}
	}
}

func (a *Analysis) surveyCleaning(method *program.Scope) {
	if field, cleans := strings.CutPrefix(method.Node.Text, "clean_"); cleans {
		a.cleanedFields[field] = true
	}
	for _, field := range computedEntries(method) {
		a.cleanedFields[field] = true
	}
}

func (a *Analysis) surveyOption(n *syntax.Node) {
	action := n.Arg(-1, "action")
	kind := n.Arg(-1, "type").Last()
	converted := n.Arg(-1, "choices") != nil || convertedType().MatchString(kind) || slices.Contains([]string{"INT", "FLOAT", "IntRange", "Choice"}, kind) ||
		action != nil && strings.HasPrefix(action.Text, "store_")
	for _, arg := range append([]*syntax.Node{n.Arg(-1, "dest")}, n.Kids[1:]...) {
		if arg.Is(syntax.Str) {
			name := strings.ReplaceAll(strings.TrimLeft(arg.Text, "-"), "-", "_")
			so, seen := a.convertedOptions[name]
			a.convertedOptions[name] = converted && (so || !seen)
		}
	}
}
