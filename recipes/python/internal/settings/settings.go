// Package settings finds the faults that lie in a value which is written down: an unsafe
// setting, or a credential. It reads the text alone, and follows no input.
package settings

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

var (
	development  = lazy.Regexp(`(?i)(^|[/_.])(dev|devel|development|local|ci|debug)([/_.]|$)|(Dev|Development|Local|Test|Testing)(Config|Settings)|settings/test|test_?settings`)
	forTests     = lazy.Regexp(`^Test(ing)?(Config|Settings)|settings/(test|ci)\.py$`)
	settingsFile = lazy.Regexp(`(?i)settings|config`)
	headerSetter = lazy.Regexp(`^(send_header|set_header|add_header|add|set|setdefault)$`)
	// reader fits the calls that read a setting from outside, and take a default.
	reader = lazy.Regexp(`^(getenv|get|setdefault|env|config|bool|str|list|get_?env\w*|env_\w+|\w+_env)$`)
)

// given is a value with the name that it is given.
type given struct {
	program.Site
	name, form string
	value      *syntax.Node
	// holder is what has the attribute or the item, takes the keyword, or is the dictionary.
	holder *syntax.Node
	// conditional: it is given only under a condition, other than that the module is the program.
	conditional bool
}

type checker struct {
	program *program.Program
	rules   *rules.Set
	// byName holds the settings that fit each name so far, and kinds what kind of credential it is.
	byName map[string][]*rules.Setting
	kinds  map[string]kind
	// uses counts how often each name of a credential is written.
	uses  map[string]int
	found []candidate.Candidate
	// named holds the credentials that count only if something reads their name.
	named []given
	// accounts gives the position among found of the first account's password in each scope.
	accounts map[*program.Scope]int
}

// Check returns the findings in the code outside tests, in no order.
func Check(p *program.Program, set *rules.Set) []candidate.Candidate {
	c := &checker{program: p, rules: set, byName: map[string][]*rules.Setting{}, kinds: map[string]kind{}, uses: map[string]int{}, accounts: map[*program.Scope]int{}}
	for _, m := range p.Modules {
		if !m.Test {
			c.walk(m.Scope, m.Scope.Node, false)
		}
	}
	c.checkNamed()
	return c.found
}

func (c *checker) walk(scope *program.Scope, n *syntax.Node, conditional bool) {
	if n == nil || n.Kind == syntax.Keyword && (n.Text == "example" || n.Text == "examples") { // of an API's documentation
		return
	}
	site := program.Site{Scope: scope, Node: n}
	for _, g := range givenBy(site) {
		g.conditional = conditional
		c.checkSetting(g)
		c.checkCredential(g)
	}
	c.checkUse(site)
	if inner := scope.Module.ScopeOf(n); n.Kind == syntax.Func || n.Kind == syntax.Class {
		scope = inner
	}
	conditional = conditional || n.Kind == syntax.If && !strings.Contains(program.Site{Scope: scope, Node: n.Kids[0]}.Text(), "__name__")
	for _, kid := range n.Kids {
		if n.Kind != syntax.Block || kid.Kind != syntax.Str && !isDecoy(kid) { // a string there is a docstring
			c.walk(scope, kid, conditional)
		}
	}
}

// givenBy returns the values that a node itself gives a name.
func givenBy(site program.Site) (all []given) {
	add := func(n, name *syntax.Node, form string, value, holder *syntax.Node) {
		if value != nil && (name.Kind == syntax.Str || form != rules.AsItem && form != rules.AsEntry) {
			all = append(all, given{Site: program.Site{Scope: site.Scope, Node: n}, name: name.Text, form: form, value: value, holder: holder})
		}
	}
	assign := func(target, value *syntax.Node) {
		switch {
		case target.Kind == syntax.Name && site.Scope.IsFunction():
			add(site.Node, target, rules.AsLocal, value, nil)
		case target.Kind == syntax.Name:
			add(site.Node, target, rules.AsVariable, value, nil)
		case target.Kind == syntax.Attr:
			add(site.Node, target, rules.AsAttribute, value, target.Kids[0])
		case target.Kind == syntax.Index:
			add(site.Node, target.Kids[1], rules.AsItem, value, target.Kids[0])
		}
	}
	switch n := site.Node; n.Kind {
	case syntax.Assign:
		for _, target := range n.Kids[1:] {
			assign(target, n.Kids[0])
		}
	case syntax.Augmented:
		assign(n.Kids[0], n.Kids[1])
	case syntax.Annotated:
		assign(n.Kids[0], n.Kids[2])
	case syntax.Dict:
		for _, pair := range n.Kids {
			add(pair, cmp.Or(pair.Kid(0), pair), rules.AsEntry, pair.Kid(1), n)
		}
	case syntax.Tuple:
		if len(n.Kids) == 2 && n.Kids[0].Kind == syntax.Str && strings.Contains(n.Kids[0].Text, "-") {
			add(n, n.Kids[0], rules.AsHeader, n.Kids[1], nil)
		}
	case syntax.Call:
		for _, arg := range n.Kids[1:] {
			if arg.Kind == syntax.Keyword {
				add(arg, arg, rules.AsKeyword, arg.Kids[0], n.Kids[0])
			}
		}
		if len(n.Kids) == 3 && n.Kids[1].Kind == syntax.Str && headerSetter().MatchString(n.Last()) {
			add(n, n.Kids[1], rules.AsHeader, n.Kids[2], n.Kids[0])
		}
	}
	return all
}

func (c *checker) checkSetting(g given) {
	fitting, seen := c.byName[g.name]
	if !seen {
		fitting = slices.DeleteFunc(slices.Clone(c.rules.Settings), func(s *rules.Setting) bool { return !s.NamePattern.MatchString(g.name) })
		c.byName[g.name] = slices.Clip(append([]*rules.Setting(nil), fitting...))
	}
	for _, s := range fitting {
		if g.form == rules.AsLocal || s.Forms != nil && !slices.Contains(s.Forms, g.form) || s.Deployed && (g.conditional || forDevelopment(g.Scope)) {
			continue
		}
		if value := c.describe(g.Scope, g.value, g.name); s.HolderPattern.MatchString(g.holderText()) && s.ValuePattern.MatchString(value) && !s.UnlessPattern.MatchString(value) {
			found := g.Candidate(s.Of, candidate.Match)
			found.EndLine = min(found.EndLine, found.Line+maxLines)
			c.found = append(c.found, found)
		}
	}
}

// maxLines bounds the lines of one finding, since a list of settings can fill pages.
const maxLines = 20

func forDevelopment(scope *program.Scope) bool {
	return development().MatchString(scope.Module.Path) || development().MatchString(scope.Name())
}

// holderText is the holder as it is written, or a dictionary's keys in quotes. For a variable it is "<settings>" in a module or a class of settings, and otherwise empty.
func (g given) holderText() string {
	m := g.Scope.Module
	switch {
	case g.form == rules.AsVariable && (settingsFile().MatchString(m.Path+g.Scope.Name()) || m.Scope.Variables["SECRET_KEY"] != nil) && path.Ext(m.Path) == ".py":
		return "<settings>"
	case g.holder == nil:
		return ""
	case g.form == rules.AsEntry:
		var keys strings.Builder
		for _, pair := range g.holder.Kids[:min(len(g.holder.Kids), maxLines)] {
			keys.WriteString(`"` + pair.Kids[0].Text + `"`)
		}
		return keys.String()
	}
	return program.Site{Scope: g.Scope, Node: g.holder}.Text()
}

// written returns the expression that gives a value when nothing outside the program sets another.
func written(n *syntax.Node) *syntax.Node {
	switch {
	case n.Kind == syntax.Logical && n.Text == "or" && n.Kids[0].Kind != syntax.Str:
		return written(n.Kids[1])
	case n.Kind != syntax.Call:
	case reader().MatchString(n.Last()) && n.Kid(1).Is(syntax.Str) && isConstantName(n.Kids[1].Text) && n.Arg(1, "default") != nil:
		return written(n.Arg(1, "default"))
	case slices.Contains([]string{"lower", "upper", "strip", "split", "encode"}, n.Last()) && n.Kids[0].Kind == syntax.Attr:
		return written(n.Kids[0].Kids[0])
	case slices.Contains([]string{"bool", "int", "strtobool", "SecretStr", "Field"}, n.Last()) && n.Arg(0, "default") != nil:
		return written(n.Arg(0, "default"))
	}
	return n
}

func isConstantName(name string) bool { return name == strings.ToUpper(name) }

// describe returns the text against which a setting's value is matched: a string's content, True or False for a test of a default, or the source.
func (c *checker) describe(scope *program.Scope, n *syntax.Node, name string) string {
	n = written(n)
	// A variable of the setting's own name is checked where it is set.
	if n.Kind == syntax.Name && !strings.EqualFold(n.Text, name) {
		if bound := c.program.Assigned(scope.Owner(n.Text), n.Text); bound.Node != nil {
			scope, n = bound.Scope, written(bound.Node)
		}
	}
	if n.Kind == syntax.Compare && written(n.Kids[0]).Kind == syntax.Str {
		same := n.Kids[1].Holds(func(other *syntax.Node) bool {
			return other.Kind == syntax.Str && strings.EqualFold(other.Text, written(n.Kids[0]).Text)
		})
		if same == (n.Text == "==" || n.Text == "in") {
			return "True"
		}
		return "False"
	}
	if n.Kind == syntax.Str {
		return n.Text
	}
	source := scope.Module.File.Source(n)
	return string(source[:min(len(source), 4000)])
}
