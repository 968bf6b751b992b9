package taint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/pages"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

// This file follows input into templates, whether they are written in the code or in files.

var unescapedVariable = lazy.Regexp(`\{\{-?\s*(\w+)[\w.]*\s*\|\s*safe\b`)

// madeForPages fits the name of what a library made to be printed as it is.
var madeForPages = lazy.Regexp(`(?i)html|markup|render|json|escape|clean|sanit|form|highlight|plot|svg`)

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
	if len(f.templates.Outputs(f.scope.Module.Path, template.ref().file)) > 0 {
		return unknown // checkRendering has read the file
	}
	out := variables.flat()
	if template.ref().mark == "autoescape" || template.name.text == djangoTemplate {
		out = join(out.withSafety(safety{safe: f.bit("xss")}), f.unescaped(text, variables))
	}
	return out.withFlows(func(fl *flow) { fl.guessed = fl.guessed || text == "" })
}

// renderers are given the name of a template file, and its variables as keywords or in a dictionary.
var renderers = []string{"render", "render_template", "stream_template", "render_to_string", "render_to_response", "TemplateResponse"}

func (f *frame) checkRendering(c *call) {
	if !slices.Contains(renderers, c.node.Last()) {
		return
	}
	var names []string
	escaping := true
	if template := cmp.Or(c.receiver, unknown); template.ref().file != "" {
		names, escaping = []string{template.file}, template.name.String() != jinjaTemplate || template.mark == "autoescape"
	}
	variables := box{shape: mapping}
	for _, arg := range c.args {
		if arg.node != nil && arg.node.Last() != "config" { // a page picks what it needs of that
			f.checkRevealed(arg.node, c.node)
		}
		switch {
		case names == nil && slices.ContainsFunc(arg.value.strings(), pages.IsTemplate):
			names = arg.value.strings()
		case arg.spread, arg.value.is(mapping) && (arg.keyword == "" || arg.keyword == "context"):
			variables = variables.updated(arg.value)
		case arg.keyword != "":
			variables = variables.withField(arg.keyword, arg.value)
		}
	}
	if c.callee.name.String() == "flask.render_template" && len(names) > 0 && !strings.HasSuffix(names[0], "html") && !strings.HasSuffix(names[0], ".htm") {
		escaping = false // Flask goes by the ending
	}
	f.checkPage(names, escaping, boxed(variables), c.node)
}

// checkContext treats what a function returns as a template's variables, where a class view or a decorator renders them.
func (f *frame) checkContext(variables *value, n *syntax.Node) {
	if !variables.is(mapping) || !f.scope.IsFunction() {
		return
	}
	if f.scope.Node.Text == "get_context_data" {
		f.checkPage(cmp.Or(f.inherited(f.scope.Parent, "template_name", nil), unknown).strings(), true, variables, n)
	}
	for _, decorator := range f.scope.Decorators() {
		if decorator.Last() == "template" && decorator.Arg(0, "").Is(syntax.Str) {
			f.checkPage([]string{decorator.Kids[1].Text}, true, variables, n)
		}
	}
}

// checkPage reports input in the variables that a template file prints without escaping, and what it should not print at all.
func (f *frame) checkPage(names []string, escaping bool, variables *value, n *syntax.Node) {
	sink := &rules.Sink{Of: f.rules.Rule("xss")}
	escaping = escaping && !slices.ContainsFunc(f.unescaping, func(dir string) bool { return strings.HasPrefix(f.scope.Module.Path, dir) })
	for _, name := range names {
		for _, output := range f.templates.Outputs(f.scope.Module.Path, name) {
			raw := output.Unescaped(escaping)
			if !raw && !variables.tainted() {
				continue
			}
			v := f.templateVariable(variables, output.Variable, n)
			f.disclosePrinted(v, n, &output.Step)
			for _, fl := range v.allFlows() {
				if raw && !v.is(object) && !fl.vague && f.threats(fl)&sink.Of.Bit != 0 {
					f.reportFlow(arrival{sink, fl, f.at(n), "the page", &output.Step})
				}
			}
			if output.Marked && variables.box.field(output.Variable[0]) != nil {
				f.checkMarked(v, output)
			}
		}
	}
}

// checkMarked notes a value that a handler gives a template to print as it is, and that the analysis lost sight of.
func (f *frame) checkMarked(v *value, output pages.Output) {
	unseen := v.tainted() && !slices.ContainsFunc(v.allFlows(), func(fl flow) bool { return !fl.guessed || f.threats(fl)&f.bit("xss") == 0 })
	untold := !v.tainted() && v.constant == nil && v.options == nil && v.text == "" && v.box == nil && !madeForPages().MatchString(v.name.String())
	if f.handler != nil && !f.scope.Module.Test && (unseen && v.active() || untold) {
		rule := f.rules.Rule("unescaped-output")
		f.claimed(rule, rule.Candidate(candidate.Match, output.Step.File, output.Step.Line, 0), certain)
	}
}

// switchesEscapingOff reports whether a node sets up the templates of a whole application not to escape.
func switchesEscapingOff(n *syntax.Node) bool {
	var given *syntax.Node
	switch {
	case n.Kind == syntax.Call && (strings.HasPrefix(n.Last(), "setup") || n.Last() == "Application" || n.Last() == "Jinja2Templates"):
		given = n.Arg(-1, "autoescape")
	case n.Kind == syntax.Dict && slices.ContainsFunc(n.Kids, configuresTornado):
		for _, pair := range n.Kids {
			if pair.Kids[0].Text == "autoescape" {
				given = pair.Kid(1)
			}
		}
	case n.Kind == syntax.Assign && n.Kids[1].Kind == syntax.Attr && n.Kids[1].Text == "autoescape":
		given = n.Kids[0]
	}
	return given.Is(syntax.Const) && given.Text != "True"
}

func configuresTornado(pair *syntax.Node) bool {
	return pair.Kids[0].Text == "template_path" || pair.Kids[0].Text == "cookie_secret"
}

// templateVariable reads a variable as a template does, to which a key and an attribute are one.
func (f *frame) templateVariable(v *value, parts []string, n *syntax.Node) *value {
	if parts[0] == "request" {
		v, parts = &value{name: f.symbols.named("request")}, parts[1:]
	}
	for _, part := range parts {
		switch f.work++; {
		case part == pages.Each && v.is(mapping):
			v = join(v.element(), v.box.any())
		case part == pages.Each:
			v = v.element()
		case v.is(mapping) && (part == "items" || part == "values"):
		case v.is(mapping):
			v = f.item(v, constantOf(part))
		case v.is(sequence):
			v = f.item(v, literal(&syntax.Node{Kind: syntax.Num, Text: part}))
		case part[0] <= '9' && v.tainted():
			v = f.item(v, literal(&syntax.Node{Kind: syntax.Num, Text: part}))
		case part == "all" && v.tainted():
		default:
			v = f.attribute(v, part, n)
		}
	}
	return v
}
