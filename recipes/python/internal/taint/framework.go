package taint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file follows input along the paths that a web framework, not the code, lays.

var (
	// A class view runs these before the method that serves the request.
	preparers = []string{"setup", "dispatch", "dispatch_request", "initial", "initialize", "prepare"}
	// These decorators of webargs, flask-smorest, APIFlask and Flask-Pydantic hand the parsed request to the handler.
	parsers = []string{"use_args", "use_kwargs", "arguments", "input", "validate"}
	// A class view sends the browser to what these return.
	redirectors = []string{"get_success_url", "get_redirect_url"}
)

// pathVariables returns a view's keyword arguments, each as safe as its route's converter makes it.
func (f *frame) pathVariables(kwargs *value, view *program.Handler) *value {
	fields := map[string]safety{}
	for name, input := range view.Inputs {
		if input.Kind == program.Converted {
			fields[name] = f.validated()
		}
	}
	return f.cleaned(kwargs, fields)
}

// serializerInput returns what REST framework passes to a serialiser's hooks; nil for any other parameter.
func (f *frame) serializerInput(param *syntax.Node) *value {
	if !f.scope.IsMethod() || param == f.scope.Params()[0] || !strings.HasPrefix(cmp.Or(f.classes[f.scope.Parent], &class{}).library.String(), "rest_framework.serializers.") {
		return nil
	}
	verb, field, _ := strings.Cut(f.scope.Node.Text, "_")
	if param.Text != "validated_data" && (verb != "validate" || len(f.scope.Params()) != 2) {
		return nil
	}
	data := f.attribute(f.typical(f.scope.Parent), "validated_data", param)
	if verb == "validate" && field != "" {
		return f.item(data, constantOf(field))
	}
	return data
}

// parsedInput returns what a decorator such as use_args(Schema) passes for a parameter that no route fills; nil if there is none.
func (f *frame) parsedInput(param *syntax.Node, input *value) *value {
	for _, decorator := range f.scope.Decorators() {
		if decorator.Kind != syntax.Call || !slices.Contains(parsers, decorator.Last()) || f.parent.eval(decorator.Kids[0]).def() != nil {
			continue
		}
		declaration := decorator.Kid(1)
		if declaration.Is(syntax.Name) {
			declaration = cmp.Or(f.program.Assigned(f.scope.Owner(declaration.Text), declaration.Text).Node, declaration)
		}
		data := f.parent.shaped(param.Kids[0], input)
		if declaration.Is(syntax.Dict) {
			fields := map[string]safety{}
			for _, pair := range declaration.Kids {
				fields[pair.Kids[0].Text] = f.declared(f.scope.Parent, nil, pair.Kid(1))
			}
			data = f.cleaned(input, fields)
		} else if schema := f.parent.eval(decorator.Kid(1)).class(); f.classes[schema] != nil && data.box == nil {
			data = f.loadedBy(f.typical(schema), input, param)
		}
		if (decorator.Last() == "use_kwargs" || decorator.Arg(-1, "as_kwargs") != nil) && !param.Kids[2].Is(syntax.StarStar) {
			return f.item(data, constantOf(param.Text))
		}
		return data
	}
	return nil
}

// perRequest reports whether v is an object on which hooks leave things for the handler.
func (v *value) perRequest() bool {
	return v.name != nil && (v.name.text == "flask.g" || v.name.text == "request.state")
}

func (v *value) isRequest() bool {
	return v.name != nil && (v.name.text == "request" || v.name.text == "maybe_request")
}

func (v *value) isSession() bool {
	return v.name != nil && (v.name.text == "flask.session" || v.name.text == "quart.session" || v.name.text == "request.session")
}

// plainInput keeps of v the client's own text, without what libraries made of it.
func plainInput(v *value) *value {
	return &value{flows: slices.DeleteFunc(slices.Clone(v.flows), func(fl flow) bool { return fl.guessed || !isRemote(fl) }), datum: &datum{}}
}

// leftBehind returns v, or the input that other code left under that name.
func (f *frame) leftBehind(name string, v *value) *value {
	key := globalName{name: name}
	f.read[key] = true
	return checked(join(f.written[key], v), f.state.facts)
}

// sessionKey names an entry of the session.
func sessionKey(key string) string { return "session[" + key + "]" }

// fromSession returns v, which was read from the session, with the input that a handler stored under that key.
func (f *frame) fromSession(key, v *value) *value {
	name, fixed := key.str()
	if !fixed {
		return v
	}
	// Storing it was the breach of trust; storing it again is none.
	return f.leftBehind(sessionKey(name), v).withSafety(safety{safe: f.bit("trust-boundary") | f.bit("idor")})
}

// unverifiedClaims evaluates jwt.decode when it is told not to check the signature; nil otherwise.
func (f *frame) unverifiedClaims(c *call) *value {
	if c.value("verify").constant == false || f.item(c.value("options"), constantOf("verify_signature")).constant == false {
		return &value{flows: c.value("0").allFlows(), datum: &datum{}}
	}
	return nil
}

// throughFile notes input that is saved to a file, and returns it when the same function opens the same path.
func (f *frame) throughFile(c *call) []flow {
	if len(c.args) == 0 || c.args[0].node == nil {
		return nil
	}
	path := f.at(c.args[0].node)
	switch receiver := cmp.Or(c.receiver, unknown); {
	case c.method == "save" && strings.HasPrefix(receiver.name.String(), "request.files"):
		f.saveTo(path, receiver, c.node)
	case c.method == "write" && receiver.name.String() == "open()" && receiver.ref().site.Node.Kid(1) != nil:
		f.saveTo(program.Site{Scope: receiver.site.Scope, Node: receiver.site.Node.Kids[1]}, plainInput(c.args[0].value), c.node)
	case f.uploads != nil && c.node.Last() == "open" && !strings.ContainsAny(strings.Join(c.value("1").strings(), ""), "wax"):
		return cmp.Or(f.uploads[path.Text()], unknown).withStep(f.at(c.node), "is read again", "").flows
	}
	return nil
}

func (f *frame) saveTo(path program.Site, content *value, n *syntax.Node) {
	if f.uploads == nil {
		f.uploads = map[string]*value{}
	}
	f.uploads[path.Text()] = join(f.uploads[path.Text()], content.withStep(f.at(n), "is saved", ""))
}
