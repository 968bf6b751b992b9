package taint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

// This file reads what forms, serialisers and models promise about their fields.

var (
	convertedField = lazy.Regexp(`^((Big|Small|Positive)*Int(eger)?|Float|Decimal|(Null)?Bool(ean)?|Date|Time|DateTime|Duration|UUID|\w*Choice|\w*Related|ForeignKey|OneToOne|ManyToMany)(Field)?$`)
	// These hold no punctuation that matters, but can still name a host.
	hostLikeField = lazy.Regexp(`^((Generic)?IPAddressField|SlugField|IPv(4|6|Any)Address)$`)
	// These say nothing about which characters a field holds.
	laxValidator = lazy.Regexp(`(?i)required|optional|length|equalto|unique|url|email`)
)

// declared returns what the annotation and the default of a field or a parameter say of its content.
func (a *Analysis) declared(scope *program.Scope, annotation, initial *syntax.Node) safety {
	if annotation.Is(syntax.Name) {
		if alias := a.program.Assigned(scope.Owner(annotation.Text), annotation.Text); alias.Node.Is(syntax.Index) {
			scope, annotation = alias.Scope, alias.Node
		}
	}
	if a.converted(scope, annotation) || convertedField().MatchString(initial.Last()) {
		if annotation.Holds(setsMaximum) || initial.Holds(setsMaximum) {
			return a.validated().plus(safety{safe: a.bit("unbounded-size")})
		}
		return a.validated()
	}
	if hostLikeField().MatchString(annotation.Last()) || hostLikeField().MatchString(initial.Last()) {
		return safety{safe: a.rules.Validated &^ a.bit("ssrf"), without: rules.AllCharacters}
	}
	var s safety
	for _, declaration := range []*syntax.Node{annotation, initial} {
		for n := range declaration.All() {
			s = s.plus(a.constraint(scope, n))
		}
	}
	return s
}

// constraint returns what one node of a declaration, such as pattern="…", demands.
func (a *Analysis) constraint(scope *program.Scope, n *syntax.Node) safety {
	var pattern *syntax.Node
	switch {
	case n.Kind == syntax.Keyword && (n.Text == "pattern" || n.Text == "regex"):
		pattern = n.Kids[0]
	case n.Kind == syntax.Call && slices.Contains([]string{"RegexField", "RegexValidator", "Regexp"}, n.Last()):
		pattern = n.Arg(0, "regex")
	case n.Kind == syntax.Call && (n.Last() == "OneOf" || n.Last() == "AnyOf"), n.Kind == syntax.Keyword && n.Text == "choices":
		return a.validated()
	case n.Kind == syntax.Keyword && (n.Text == "validators" || n.Text == "validate"):
		validators := n.Kids
		if n.Kids[0].Kind == syntax.List || n.Kids[0].Kind == syntax.Tuple {
			validators = n.Kids[0].Kids
		}
		var s safety
		for _, validator := range validators {
			s = s.plus(a.listed(scope, validator))
		}
		return s
	case n.Kind == syntax.Call && (n.Last() == "AfterValidator" || n.Last() == "BeforeValidator"):
		return a.listed(scope, n.Kid(1))
	}
	if pattern == nil {
		return safety{}
	}
	if !pattern.Is(syntax.Str) || !a.regex(pattern.Text).read {
		return unexamined
	}
	if r := a.regex(pattern.Text); r.starts && r.ends {
		return a.lacking(r.never)
	}
	return safety{}
}

// fieldSafety returns what a class says of each field about which it says anything.
func (a *Analysis) fieldSafety(scope *program.Scope) map[string]safety {
	c := a.classes[scope]
	if c == nil {
		return nil
	}
	if c.fields != nil {
		return c.fields
	}
	c.fields = map[string]safety{}
	if model := a.meta(scope, "model").def(); model.IsClass() {
		for name := range model.Variables {
			c.fields[name] = a.fieldSafety(model)[name]
		}
	}
	var methods []*program.Scope
	for _, ancestor := range slices.Backward(c.order) {
		for _, n := range ancestor.Body().Kids {
			switch n.Kind {
			case syntax.Annotated:
				c.fields[n.Kids[0].Text] = a.declared(ancestor, n.Kids[1], n.Kids[2])
			case syntax.Assign:
				c.fields[n.Kids[1].Text] = a.declared(ancestor, nil, n.Kids[0])
			case syntax.Func:
				methods = append(methods, ancestor.Module.ScopeOf(n))
			}
		}
	}
	for _, method := range methods {
		addComputed(c.fields, method)
		a.addValidator(c.fields, method)
	}
	maps.DeleteFunc(c.fields, func(_ string, s safety) bool { return s == safety{} })
	return c.fields
}

// constrained returns part, which is holder.name and holds input, with what the holder's class promises of it.
func (f *frame) constrained(part, holder *value, name string, n *syntax.Node) *value {
	switch form := holder.ref().site.Scope; {
	case name == "cleaned_data" || name == "validated_data":
		return f.cleaned(part, f.fieldSafety(holder.class()))
	case name == "kwargs" && f.handlers[holder.class()] != nil:
		return f.pathVariables(part, f.handlers[holder.class()])
	case name == "data" && form.IsClass() && n.Kind == syntax.Attr: // form.field.data
		return part.withSafety(f.fieldSafety(form)[n.Kids[0].Last()])
	case len(holder.flows) > 0 && holder.flows[0].vague && (name == "id" || name == "pk"),
		f.convertedOption(holder, name):
		return part.withSafety(f.validated())
	}
	if s, promised := f.fieldSafety(holder.class())[name]; promised {
		return part.withSafety(s)
	}
	for _, ancestor := range cmp.Or(f.classes[holder.class()], &class{}).order {
		if field := ancestor.Variables[name]; field != nil && field.Bindings[0].Kind == syntax.Annotated {
			return f.classes[ancestor].body.shaped(field.Bindings[0].Kids[1], part)
		}
	}
	return part
}

// modelMethod evaluates the methods that turn input into a model and back; nil for all others.
func (f *frame) modelMethod(self *value, c *call) *value {
	switch input := c.value("0"); c.method {
	case "model_validate", "model_validate_json", "parse_obj", "parse_raw":
		model := *f.blank(self.class(), true)
		model.flows = input.allFlows()
		return &model
	case "save":
		return f.saved(self, c)
	case "model_dump", "dict":
		if len(self.flows) > 0 {
			data := f.derived(self, "(dict)")
			data.name = f.member(self, "dict").child("()")
			return f.cleaned(data, f.fieldSafety(self.class()))
		}
	}
	return nil
}

// cleaned returns a form's data as a mapping in which each field is as safe as its declaration makes it.
func (f *frame) cleaned(data *value, fields map[string]safety) *value {
	b := box{shape: mapping, rest: unknown, named: true}
	for _, name := range slices.Sorted(maps.Keys(fields))[:min(len(fields), maxParts)] {
		b = b.withField(name, f.part(data, "["+name+"]").withSafety(fields[name]))
	}
	return data.holding(b)
}

// deserialized evaluates a marshmallow schema's load.
func (f *frame) deserialized(c *call) *value {
	if f.classes[cmp.Or(c.receiver, unknown).class()] == nil || !c.value("0").tainted() {
		return nil
	}
	return f.loadedBy(c.receiver, f.derived(c.value("0"), "(load)"), c.node)
}

// loadedBy returns what a schema and its hooks make of input.
func (f *frame) loadedBy(schema, input *value, n *syntax.Node) *value {
	data := f.cleaned(input, f.fieldSafety(schema.class()))
	for _, ancestor := range f.classes[schema.class()].order {
		for _, method := range ancestor.Body().Kids {
			if method.Kind == syntax.Func && ancestor.Module.ScopeOf(method).Decorated("post_load") {
				data = cmp.Or(f.callMethod(schema, method.Text, n, argument{value: data}), data)
			}
		}
	}
	return data
}

// convertedOption reports whether holder is what argparse or reqparse returns, and name an option that it converts.
func (a *Analysis) convertedOption(holder *value, name string) bool {
	parser := holder.name.String()
	return a.convertedOptions[name] && (strings.HasPrefix(parser, "argparse.") || strings.Contains(parser, ".reqparse."))
}

// cleanedElsewhere reports whether holder is the data of a form of unknown class, and some form has a validator for a field of that name or computes it.
func (f *frame) cleanedElsewhere(holder *value, field string) bool {
	return holder.name != nil && strings.HasSuffix(holder.name.text, ".cleaned_data") && !strings.Contains(holder.name.text, "Form()") &&
		f.cleanedFields[field]
}
