package taint

import (
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file learns what the validators of a form or a model let through, by running them on made-up input.

// probeOrigin marks that input. It gives no finding, since a model may never be filled from a request.
const probeOrigin = "probe"

// addValidator adds what a method promises of the fields, if it is one that a framework calls to validate.
func (a *Analysis) addValidator(fields map[string]safety, method *program.Scope) {
	var single, several []string
	switch verb, field, _ := strings.Cut(method.Node.Text, "_"); {
	case verb != "clean" && verb != "validate":
	case field == "":
		several = mentions(method.Node)
	default:
		single = []string{field}
	}
	for _, decorator := range method.Decorators() {
		switch decorator.Last() {
		case "validator", "field_validator", "validates":
			single = mentions(decorator)
		case "model_validator", "root_validator":
			single, several = nil, mentions(method.Node)
		}
	}
	if len(several) > 0 && !method.Node.Holds(rejects) {
		return
	}
	for _, name := range slices.Concat(single, several) {
		switch s, isField := fields[name]; {
		case !isField:
		case len(single) == 0:
			fields[name] = s.plus(unexamined)
		default:
			fields[name] = s.plus(a.vetted(callable{def: method, env: a.classes[method.Parent].body, self: a.blank(method.Parent, true)}, name))
		}
	}
}

// addComputed doubts the entries that a form's clean method adds to its data. They hold what it made, and are no fields.
func addComputed(fields map[string]safety, method *program.Scope) {
	for _, name := range computedEntries(method) {
		if _, isField := fields[name]; !isField {
			fields[name] = unexamined
		}
	}
}

func computedEntries(method *program.Scope) (names []string) {
	if method.Node.Text != "clean" && method.Node.Text != "validate" {
		return nil
	}
	for n := range method.Body().All() {
		if n.Kind == syntax.Assign && n.Kids[1].Kind == syntax.Index && n.Kids[1].Kids[1].Kind == syntax.Str {
			names = append(names, n.Kids[1].Kids[1].Text)
		}
	}
	return names
}

func mentions(within *syntax.Node) []string {
	var names []string
	for n := range within.All() {
		if n.Kind == syntax.Str || n.Kind == syntax.Attr {
			names = append(names, n.Text)
		}
	}
	return names
}

func rejects(n *syntax.Node) bool {
	return n.Kind == syntax.Raise || n.Kind == syntax.Assert || n.Last() == "add_error"
}

// vetted returns the safety of a field's text once a validator has accepted it.
func (a *Analysis) vetted(validator callable, field string) safety {
	f, def := validator.env, validator.def
	input := &value{flows: []flow{{source: &a.probe, trail: &step{site: f.at(def.Node)}}}, datum: &datum{}}
	given := input
	switch {
	case def.Decorated("staticmethod"):
		validator.self = nil
	case validator.self == nil:
	case len(def.Params()) == 1: // Django's
		data := boxed(box{shape: mapping, rest: unknown}.withField(field, input))
		validator.self = validator.self.holding(validator.self.box.withField("cleaned_data", data))
	case strings.Contains(validator.self.name.String(), "wtf"):
		given = boxed(box{shape: object}.withField("data", input))
	}
	s := unexamined
	a.within(def.Module, func() {
		f.revived(func() {
			result := f.invoke(validator, &call{node: def.Node, args: []argument{{value: given}}})
			if result.constant == (none{}) || result.constant == true || result.test != nil && !result.tainted() { // it only checks
				result = checked(input, both(f.state.facts, a.implied(result, true)))
			}
			s = a.safetyOf(result)
		})
	})
	return s
}

// safetyOf returns what holds of all the input in v. Text that a validator makes up out of sight may still hold some.
func (a *Analysis) safetyOf(v *value) safety {
	flows := v.allFlows()
	if len(flows) == 0 || slices.ContainsFunc(flows, func(fl flow) bool { return fl.guessed }) {
		return unexamined
	}
	s := flows[0].safety
	for _, fl := range flows[1:] {
		s = a.weakest(s, fl.safety)
	}
	return s
}

// listed returns what a validator that a declaration names demands.
func (a *Analysis) listed(scope *program.Scope, n *syntax.Node) safety {
	if n.Is(syntax.Name) && scope.Owner(n.Text) == scope.Module.Scope {
		if function := a.global(scope.Module, n.Text); function.def().IsFunction() && len(function.def().Params()) == 1 {
			return a.vetted(function.callables[0], "")
		}
	}
	if laxValidator().MatchString(n.Last()) || strings.HasPrefix(n.Last(), "Regex") {
		return safety{}
	}
	return unexamined
}

// checkedCopy doubts the only input of a function that is named like a check, if it vouches for something made of it that has lost its identity.
func (a *Analysis) checkedCopy(def *program.Scope, args []argument, facts []fact) []fact {
	inputs := slices.DeleteFunc(slices.Clone(args), func(arg argument) bool { return !slices.ContainsFunc(arg.value.flows, isRemote) })
	if len(inputs) != 1 || !a.rules.Words.Validator.In(strings.TrimLeft(def.Node.Text, "_")) {
		return nil
	}
	for _, learnt := range facts {
		root := learnt.datum
		for root.parent != nil && root != inputs[0].value.datum {
			root = root.parent
		}
		if root != inputs[0].value.datum && root.key != sourceKey && a.harmless(learnt.safety)&a.bit("path-traversal") != 0 {
			return about(inputs[0].value, unexamined)
		}
	}
	return nil
}

// vetsPlaces reports whether a function is named like a check, and looks for ".." or at the host of an address. What it returns has passed it.
func (a *Analysis) vetsPlaces(def *program.Scope) bool {
	return a.rules.Words.Validator.In(strings.TrimLeft(def.Node.Text, "_")) && def.Node.Holds(func(n *syntax.Node) bool {
		return n.Kind == syntax.Str && n.Text == ".." || n.Kind == syntax.Attr && (n.Text == "netloc" || n.Text == "hostname")
	})
}
