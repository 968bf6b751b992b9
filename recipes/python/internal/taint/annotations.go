package taint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

// This file reads type annotations.

var (
	// In a file that imports one of these, a parameter named request is the request.
	frameworks = []string{"django", "rest_framework", "flask", "fastapi", "starlette", "aiohttp", "sanic", "pyramid", "litestar", "ninja", "werkzeug"}

	convertedType = lazy.Regexp(`^(int|float|bool|UUID\d?|Decimal|date|datetime|time|timedelta|conint|confloat|\w+(Int|Float)|Literal|None)$`)
	wrapperType   = lazy.Regexp(`^(Optional|Union|[lL]ist|[sS]et|Sequence)$`)
)

// annotated returns v, or what a parameter's annotation or name says of it if nothing else is known.
func (f *frame) annotated(param *syntax.Node, v *value) *value {
	if v.tainted() || v.constant != nil || v.box != nil || v.name != nil && !v.name.anonymous() || v.def() != nil {
		return v
	}
	if annotation := bare(param.Kids[0]); annotation.Is(syntax.Name) || annotation.Is(syntax.Attr) {
		switch class := f.parent.eval(annotation); {
		case class.def().IsClass():
			return f.typical(class.def())
		case class.name != nil && strings.Contains(class.name.text, ".") && !strings.HasPrefix(class.name.text, "typing."):
			return &value{name: class.name.child("()")}
		}
	}
	// A class view is handed an instance of its form_class or serializer_class, and Django's ModelAdmin one of its form.
	if param.Text == "form" || param.Text == "serializer" {
		for _, attribute := range []string{param.Text + "_class", param.Text} {
			if class := f.inherited(f.scope.Parent, attribute, nil); class != nil && class.def().IsClass() {
				return f.typical(class.def())
			}
		}
	}
	if param.Text != "request" {
		return v
	}
	if slices.ContainsFunc(frameworks, func(library string) bool { return f.scope.Module.Imports[library] }) {
		return &value{name: f.symbols.named("request")}
	}
	return &value{name: f.symbols.named("maybe_request")}
}

// bare strips Annotated, Optional and "| None" from an annotation.
func bare(annotation *syntax.Node) *syntax.Node {
	switch outer := annotation.Kid(0).Last(); {
	case annotation.Is(syntax.Index) && outer == "Annotated":
		return bare(annotation.Kids[1].Kid(0))
	case annotation.Is(syntax.Index) && outer == "Optional":
		return bare(annotation.Kids[1])
	case annotation.Is(syntax.Binary) && annotation.Kids[1].Text == "None":
		return bare(annotation.Kids[0])
	}
	return annotation
}

// shaped gives input the model, or list of models, that an annotation names, so that what they promise of their fields applies.
func (f *frame) shaped(annotation *syntax.Node, v *value) *value {
	switch annotation = bare(annotation); {
	case v.box != nil, !v.tainted():
	case f.aliased(annotation).Node != nil:
		alias := f.aliased(annotation)
		if inner := bare(alias.Node); alias.Scope.Parent == nil && f.moduleFrame(alias.Scope.Module).aliased(inner).Node == nil && !inner.Is(syntax.Index) {
			return f.moduleFrame(alias.Scope.Module).shaped(inner, v)
		}
	case annotation.Is(syntax.Index) && wrapperType().MatchString(annotation.Kids[0].Last()):
		if element := f.shaped(annotation.Kids[1], v.element()); element.box != nil {
			return manyOf(element)
		}
	case annotation.Is(syntax.Name), annotation.Is(syntax.Attr):
		if class := f.eval(annotation).def(); class.IsClass() {
			model := *f.blank(class, true)
			model.flows, model.datum = v.flows, v.datum
			return &model
		}
	}
	return v
}

// aliased returns the Annotated[...] or the like for which a name stands. Its Node is nil if there is none.
func (f *frame) aliased(annotation *syntax.Node) program.Site {
	if annotation.Is(syntax.Name) {
		if alias := f.program.Assigned(f.scope.Owner(annotation.Text), annotation.Text); alias.Node.Is(syntax.Index) {
			return alias
		}
	}
	return program.Site{}
}

// typed applies a parameter's declared type to the input in it. Python does not enforce that, but text seldom gets there unparsed.
func (a *Analysis) typed(param *syntax.Node, v *value) *value {
	switch declared := param.Kids[0].Last(); {
	case declared == "datetime", declared == "date":
		return v.withSafety(unexamined)
	case declared == "FileStorage" && len(v.flows) > 0:
		return &value{flows: v.flows, datum: v.datum, name: a.symbols.named("request.files[]")}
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
	case annotation.Kind == syntax.Index && wrapperType().MatchString(annotation.Kids[0].Last()):
		return a.converted(scope, annotation.Kids[1])
	case annotation.Kind == syntax.Index:
		return a.converted(scope, annotation.Kids[0])
	case convertedType().MatchString(cmp.Or(annotation.Last(), annotation.Text)):
		return true
	case annotation.Kind != syntax.Name || scope.Module.Scope.Variables[annotation.Text] == nil:
		return false
	}
	return isEnum(a.global(scope.Module, annotation.Text).def())
}

func isEnum(class *program.Scope) bool {
	return class.IsClass() && slices.ContainsFunc(class.Params(), func(base *syntax.Node) bool { return strings.HasSuffix(base.Last(), "Enum") })
}
