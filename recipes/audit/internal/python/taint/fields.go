package taint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/audit/internal/lazy"
	"github.com/custody/custody/recipes/audit/internal/python/program"
	"github.com/custody/custody/recipes/audit/internal/python/rules"
	"github.com/custody/custody/recipes/audit/internal/python/syntax"
)

// This file reads what forms, serialisers and models promise about their fields.

var (
	convertedField = lazy.Regexp(`^((Big|Small|Positive)*Int(eger)?|Float|Decimal|(Null)?Bool(ean)?|Date|Time|DateTime|Duration|UUID|\w*Choice|\w*Related)(Field)?$`)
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
		return a.validated()
	}
	if hostLikeField().MatchString(annotation.Last()) || hostLikeField().MatchString(initial.Last()) {
		return safety{safe: a.rules.Validated &^ a.bit("ssrf"), without: rules.AllCharacters}
	}
	var s safety
	for _, declaration := range []*syntax.Node{annotation, initial} {
		for n := range declaration.All() {
			s = s.plus(a.constraint(n))
		}
	}
	return s
}

// constraint returns what one node of a declaration, such as pattern="…", demands.
func (a *Analysis) constraint(n *syntax.Node) safety {
	var pattern *syntax.Node
	switch {
	case n.Kind == syntax.Keyword && (n.Text == "pattern" || n.Text == "regex"):
		pattern = n.Kids[0]
	case n.Kind == syntax.Call && slices.Contains([]string{"RegexField", "RegexValidator", "Regexp"}, n.Last()):
		pattern = n.Arg(0, "regex")
	case n.Kind == syntax.Keyword && (n.Text == "validators" || n.Text == "validate"):
		validators := n.Kids
		if n.Kids[0].Kind == syntax.List || n.Kids[0].Kind == syntax.Tuple {
			validators = n.Kids[0].Kids
		}
		if slices.ContainsFunc(validators, isUnreadValidator) {
			return safety{without: rules.Unexamined}
		}
	}
	if pattern == nil {
		return safety{}
	}
	if !pattern.Is(syntax.Str) || !a.regex(pattern.Text).read {
		return safety{without: rules.Unexamined}
	}
	if r := a.regex(pattern.Text); r.starts && r.ends {
		return a.lacking(r.never)
	}
	return safety{}
}

func isUnreadValidator(n *syntax.Node) bool {
	return !laxValidator().MatchString(n.Last()) && !strings.HasPrefix(n.Last(), "Regex")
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
	var checked []string
	for _, ancestor := range slices.Backward(c.order) {
		for _, n := range ancestor.Body().Kids {
			switch n.Kind {
			case syntax.Annotated:
				c.fields[n.Kids[0].Text] = a.declared(ancestor, n.Kids[1], n.Kids[2])
			case syntax.Assign:
				c.fields[n.Kids[1].Text] = a.declared(ancestor, nil, n.Kids[0])
			case syntax.Func:
				checked = append(checked, checkedFields(n)...)
			default:
			}
		}
	}
	for _, name := range checked {
		if s, isField := c.fields[name]; isField {
			c.fields[name] = s.plus(safety{without: rules.Unexamined})
		}
	}
	maps.DeleteFunc(c.fields, func(_ string, s safety) bool { return s == safety{} })
	return c.fields
}

// checkedFields returns the names that a method may reject, if it is one that a framework calls to validate.
func checkedFields(method *syntax.Node) []string {
	var names []string
	var mentioning *syntax.Node
	switch verb, field, _ := strings.Cut(method.Text, "_"); {
	case verb != "clean" && verb != "validate":
	case field == "":
		mentioning = method
	default:
		names = append(names, field)
	}
	for _, decorator := range method.Kids[2:] {
		switch decorator.Last() {
		case "validator", "field_validator", "validates":
			mentioning = decorator
		case "model_validator", "root_validator":
			mentioning = method
		}
	}
	for n := range mentioning.All() {
		if n.Kind == syntax.Str || n.Kind == syntax.Attr {
			names = append(names, n.Text)
		}
	}
	if len(names) == 0 || !rejects(method) {
		return nil
	}
	return names
}

func rejects(method *syntax.Node) bool {
	for n := range method.All() {
		if n.Kind == syntax.Raise || n.Kind == syntax.Assert || n.Last() == "add_error" {
			return true
		}
	}
	return false
}

// constrained returns part, which is holder.name and holds input, with what the holder's class promises of it.
func (f *frame) constrained(part, holder *value, name string, n *syntax.Node) *value {
	switch form := holder.ref().site.Scope; {
	case name == "cleaned_data" || name == "validated_data":
		return f.cleaned(part, f.fieldSafety(holder.class()))
	case name == "data" && form.IsClass() && n.Kind == syntax.Attr: // form.field.data
		return part.withSafety(f.fieldSafety(form)[n.Kids[0].Last()])
	case len(holder.flows) > 0 && holder.flows[0].vague && (name == "id" || name == "pk"),
		strings.HasPrefix(holder.name.String(), "argparse.") && f.convertedOptions[name]:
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

// modelMethod evaluates the methods that turn input into a pydantic model and back; nil for all others.
func (f *frame) modelMethod(self *value, c *call) *value {
	switch input := c.value("0"); c.method {
	case "model_validate", "model_validate_json", "parse_obj", "parse_raw":
		model := *f.blank(self.class(), true)
		model.flows = input.allFlows()
		return &model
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
	if len(fields) == 0 {
		return data
	}
	b := box{shape: mapping, rest: unknown}
	for _, name := range slices.Sorted(maps.Keys(fields))[:min(len(fields), maxParts)] {
		b = b.withField(name, f.part(data, "["+name+"]").withSafety(fields[name]))
	}
	return data.holding(b)
}

// deserialized evaluates a marshmallow schema's load; nil if a hook may turn the fields into something else.
func (f *frame) deserialized(c *call) *value {
	schema := f.classes[cmp.Or(c.receiver, unknown).class()]
	if schema == nil || !c.value("0").tainted() {
		return nil
	}
	for _, ancestor := range schema.order {
		for _, n := range ancestor.Body().Kids {
			if n.Kind == syntax.Func && ancestor.Module.ScopeOf(n).Decorated("post_load") {
				return nil
			}
		}
	}
	return f.cleaned(f.derived(c.value("0"), "(load)"), f.fieldSafety(schema.order[0]))
}
