package taint

import (
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
)

// selects reports whether a call meets a selector's conditions.
func (f *frame) selects(selector *rules.Selector, c *call) bool {
	holds := func(condition rules.Condition) bool {
		return slices.ContainsFunc(f.descriptions(condition.Arg, c), condition.Pattern.MatchString)
	}
	for _, condition := range selector.When {
		if !holds(condition) {
			return false
		}
	}
	return !slices.ContainsFunc(selector.Unless, holds)
}

// descriptions returns the texts against which a condition on an argument is matched.
func (f *frame) descriptions(names []string, c *call) []string {
	var texts []string
	for _, name := range names {
		switch {
		case c.node == nil:
		case name == "<callee>":
			texts = append(texts, f.at(c.node.Kids[0]).Text(), c.callee.name.String())
		case name == "<context>":
			texts = append(texts, f.scope.Name(), f.at(c.node).Step("").Quote)
		case name == "<file>":
			texts = append(texts, f.scope.Module.Path)
		case name == "<call>":
			texts = append(texts, f.at(c.node).Text())
		case name == "<function>":
			texts = append(texts, f.vocabulary(f.scope))
		}
	}
	for _, v := range c.values(names) {
		texts = append(texts, f.describe(v)...)
	}
	switch {
	case len(texts) > 0:
		return texts
	case c.spreadKeywords() != nil:
		return []string{"<unknown>"}
	}
	return []string{"<absent>"}
}

// vocabulary returns the names and the short strings of a function, without its comments.
func (a *Analysis) vocabulary(scope *program.Scope) string {
	words, seen := a.shownBy[scope]
	if !seen {
		words = scope.Node.Vocabulary()
		a.shownBy[scope] = words
	}
	return words
}

func (f *frame) describe(v *value) []string {
	if text, ok := v.printed(); ok {
		return []string{text}
	}
	texts := slices.Clone(v.options)
	for _, text := range []string{v.text, v.name.String(), v.ref().mark} {
		if text != "" {
			texts = append(texts, text)
		}
	}
	if items, _ := v.exact(); len(items) > 0 && v.box.tuple && !slices.ContainsFunc(items, func(item *value) bool { return item.name == nil }) {
		names := make([]string, len(items))
		for i, item := range items {
			names[i] = item.name.text
		}
		texts = append(texts, strings.Join(names, ", "))
	}
	if v.is(mapping) {
		texts = append(texts, v.box.names...)
		for _, item := range v.box.items {
			if item.name != nil && item.tainted() {
				texts = append(texts, "<holds> "+item.name.text)
			}
		}
	}
	if def := v.def(); def.IsClass() {
		texts = append(texts, "<class>")
		if c := f.classes[def]; c != nil && c.library != nil {
			texts = append(texts, c.library.text)
		}
	}
	if len(texts) == 0 {
		return []string{"<unknown>"}
	}
	return texts
}
