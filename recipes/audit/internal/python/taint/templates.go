package taint

import (
	"github.com/custody/custody/recipes/audit/internal/lazy"
	"github.com/custody/custody/recipes/audit/internal/python/rules"
)

// This file reads the templates that are written in the code.

var unescapedVariable = lazy.Regexp(`\{\{-?\s*(\w+)[\w.]*\s*\|\s*safe\b`)

const (
	jinjaTemplate  = "jinja2.Template()"
	djangoTemplate = "django.template.Template()"
)

// unescaped returns the variables that a template marks as safe.
func (f *frame) unescaped(template string, variables *value) *value {
	all := unknown
	for _, groups := range unescapedVariable().FindAllStringSubmatch(template, -1) {
		all = join(all, f.item(variables, constantOf(groups[1])).flat())
	}
	return all
}

// checkUnescaped reports input in the variables that Flask is told not to escape.
func (f *frame) checkUnescaped(c *call) {
	template, _ := c.value("0").str()
	variables := boxed(box{shape: mapping}.updatedBy(&call{args: c.args[min(1, len(c.args)):]}))
	f.reach(&rules.Sink{Of: f.rules.Rule("xss"), Form: rules.FormText}, f.unescaped(template, variables), c.node, "a variable marked as safe")
}

// rendered evaluates template.render(...). A template whose text is unknown may not use its variables.
func (f *frame) rendered(template *value, c *call) *value {
	text, variables := template.ref().pattern, boxed(box{shape: mapping}.updatedBy(c))
	out := variables.flat()
	if template.ref().mark == "autoescape" || template.name.text == djangoTemplate {
		out = join(out.withSafety(safety{safe: f.bit("xss")}), f.unescaped(text, variables))
	}
	return out.withFlows(func(fl *flow) { fl.guessed = fl.guessed || text == "" })
}
