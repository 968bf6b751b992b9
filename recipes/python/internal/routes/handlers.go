package routes

import (
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

var (
	// <converter:name> in Flask and Django, and a named group in a regular expression.
	pathVariable = lazy.Regexp(`\(\?P<(\w+)>([^)]*)\)|<(?:(\w+)(?:\([^)]*\))?:)?(\w+)>`)
	plainGroup   = lazy.Regexp(`^(\\[dw]|\[(\\[dw-]|\w-\w|\w|-)+\]|\w|[|+*?-]|\{[\d,]+\})+$`)
	converters   = []string{"int", "float", "uuid", "slug", "any"}
	// FastAPI fills a parameter of these types itself.
	serverTypes = []string{"Response", "BackgroundTasks", "SecurityScopes"}
)

func (f *finder) handlerOf(function *program.Scope) *program.Handler {
	if f.surface.Handlers[function] == nil {
		f.surface.Handlers[function] = &program.Handler{Inputs: map[string]program.Input{}, FixedPath: true}
	}
	return f.surface.Handlers[function]
}

// serve records what the framework passes to a route's function.
func (f *finder) serve(route listed) {
	e := route.endpoint
	if e.class != nil && e.framework == django {
		f.classInputs(e.class, route.Path)
	}
	if !e.handler.IsFunction() {
		return
	}
	h := f.handlerOf(e.handler)
	h.HTML = h.HTML || e.html
	h.FixedPath = h.FixedPath && e.framework != django && !strings.ContainsAny(route.Path, "<{")
	switch e.framework {
	case fastAPI:
		f.fastAPIInputs(e.handler)
		for name, input := range h.Inputs {
			if input.Kind == program.Raw && strings.Contains(route.Path, "{"+name+"}") {
				h.Inputs[name] = program.Input{Kind: program.Segment}
			}
		}
		h.Unfiltered = e.site.Node.Arg(-1, "response_model") == nil && !declaresResult(e.handler)
	case django:
		f.djangoInputs(e.handler, route.Path)
	default:
		pathInputs(h, route.Path)
	}
	h.Unowned = h.Unowned || f.unowned(route)
}

// declaresResult reports whether a function has a return annotation.
func declaresResult(function *program.Scope) bool {
	between := &syntax.Node{Start: function.Node.Kids[0].End, End: max(function.Node.Kids[0].End, function.Body().Start)}
	return strings.Contains(string(function.Module.File.Source(between)), "->")
}

func pathInputs(h *program.Handler, path string) {
	for _, groups := range pathVariable().FindAllStringSubmatch(path, -1) {
		name, kind := groups[1]+groups[4], program.Raw
		if slices.Contains(converters, groups[3]) || plainGroup().MatchString(groups[2]) {
			kind = program.Converted
		} else if groups[4] != "" && slices.Contains([]string{"", "str", "string"}, groups[3]) {
			kind = program.Segment
		}
		h.Inputs[name] = program.Input{Kind: max(kind, h.Inputs[name].Kind)}
	}
}

// classInputs records a class view's self.kwargs, and the hooks to which a generic view passes them.
func (f *finder) classInputs(class *program.Scope, path string) {
	pathInputs(f.handlerOf(class), path)
	l := f.lineage(class)
	for _, method := range []*program.Scope{l.method("get_context_data"), l.method("get_redirect_url")} {
		if method == nil || !l.inherits("TemplateView", "RedirectView") || !strings.Contains(path, "<") {
			continue
		}
		h := f.handlerOf(method)
		h.FixedPath = false
		pathInputs(h, path)
		for _, param := range method.Params() {
			if param.Kids[2].Is(syntax.StarStar) {
				h.Inputs[param.Text] = program.Input{Kind: program.Raw}
			}
		}
	}
}

// djangoInputs takes the parameters from the route; where that has unnamed groups, all are input.
func (f *finder) djangoInputs(view *program.Scope, path string) {
	h, params := f.handlerOf(view), view.Params()[view.AfterSelf():]
	if len(params) == 0 {
		return
	}
	pathInputs(h, path)
	h.Inputs[params[0].Text] = program.Input{Kind: program.Request}
	for _, param := range params[1:] {
		_, named := h.Inputs[param.Text]
		if !named && (param.Kids[2].Is(syntax.StarStar) || strings.Contains(path, "(") && !strings.Contains(path, "(?P")) {
			h.Inputs[param.Text] = program.Input{Kind: program.Raw}
		}
	}
}

func (f *finder) fastAPIInputs(function *program.Scope) {
	h := f.handlerOf(function)
	for _, param := range function.Params()[function.AfterSelf():] {
		input := program.Input{Kind: program.Raw}
		switch marker, annotation := f.marker(function, param), param.Kids[0].Last(); {
		case marker.Node != nil:
			input = f.dependencyInput(marker, at(definition(function), param.Kids[0]))
		case annotation == "Request", annotation == "HttpRequest", annotation == "WebSocket", (param.Text == "request" || param.Text == "req") && annotation == "":
			input.Kind = program.Request
		case slices.Contains(serverTypes, annotation):
			input.Kind = program.Provided
		}
		h.Inputs[param.Text] = input
	}
}

// dependencyInput says what Depends(...) passes. With no argument it calls the annotation.
func (f *finder) dependencyInput(marker, annotation program.Site) program.Input {
	target := at(marker, marker.Node.Arg(0, "dependency"))
	if target.Node == nil {
		if target = annotation; f.assigned(annotation).Node.Is(syntax.Index) {
			target = f.assigned(annotation)
		}
	}
	if target.Node.Is(syntax.Index) && target.Node.Kids[0].Last() == "Annotated" {
		target.Node = target.Node.Kids[1].Kid(0)
	}
	if target.Node == nil {
		return program.Input{Kind: program.Provided}
	}
	symbol := f.Resolve(target)
	if symbol.Def == nil && strings.HasPrefix(symbol.Name, "fastapi.security.") { // it reads credentials and checks none
		return program.Input{Kind: program.Raw}
	}
	provider := symbol.Def
	if provider.IsClass() {
		l := f.lineage(provider)
		if l.inherits("BaseModel") || provider.Decorated("dataclass") {
			return program.Input{Kind: program.Raw}
		}
		f.provider(l.method("__init__"))
	}
	return program.Input{Kind: program.Provided, Provider: provider}
}

// provider records a dependency, whose parameters FastAPI fills like a handler's.
func (f *finder) provider(function *program.Scope) {
	if function.IsFunction() && f.surface.Handlers[function] == nil {
		f.handlerOf(function).FixedPath = false
		f.fastAPIInputs(function)
	}
}
