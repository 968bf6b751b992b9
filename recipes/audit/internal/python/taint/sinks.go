package taint

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/audit/internal/python/rules"
	"github.com/custody/custody/recipes/audit/internal/python/syntax"
)

var (
	interpreter = regexp.MustCompile(`(?i)(^|[/\\])((ba|da|z|k|c|tc|fi)?sh|cmd|powershell|pwsh|python[\d.]*|perl|ruby|node)(\.exe)?$`)
	scriptFlag  = regexp.MustCompile(`(?i)^(-[a-z]*c|/[ck]|-e|-command)$`)
	// A framework sends these as JSON.
	structured  = regexp.MustCompile(`^(request\.(json|args|form|get_json\(\))|json\.loads\(\)|.*\.(to_)?dict\(\))$`)
	contentType = regexp.MustCompile(`(?i)^(content.type|mimetype)$`)
)

// checkCall reports the sinks and matches that a call is, and returns whether a sink uses up its input.
func (f *frame) checkCall(entry *rules.Entry, c *call) (consumed bool) {
	for _, match := range entry.Matches {
		switch {
		case f.scope.Module.Test || !f.selects(&match.Selector, c):
		case match.NeedsContext && !f.sensitive(c):
			f.reportDoubtfulMatch(match.Of, f.at(c.node))
		default:
			f.reportMatch(match.Of, f.at(c.node), "")
		}
	}
	for _, sink := range entry.Sinks {
		values := c.values(sink.Args)
		tainted := slices.ContainsFunc(values, (*value).tainted)
		if len(values) == 0 || !tainted && !sink.Prove || !f.selects(&sink.Selector, c) {
			continue
		}
		if !tainted {
			f.prove(sink, c.node)
			continue
		}
		consumed = true
		if sink.Form == rules.FormBody && slices.ContainsFunc(c.args[min(1, len(c.args)):], func(arg argument) bool { return declaresOtherType(arg.value) }) {
			continue
		}
		if sink.Form == rules.FormArgv && sink.Args[0] == "*" {
			values = []*value{boxed(flattened(c.positional()))}
		}
		for _, v := range values {
			f.reach(sink, v, c.node, c.node.Last())
		}
	}
	return consumed
}

// sensitive reports whether a call stands among input or secrets.
func (f *frame) sensitive(c *call) bool {
	remote := func(fl flow) bool { return fl.source.Origin == rules.Remote && !fl.guessed }
	switch {
	case f.handler != nil, slices.ContainsFunc(c.flows(), remote):
		return true
	case !f.scope.IsFunction():
		return f.rules.Words.Secret.MatchString(f.at(c.node).Step("").Quote)
	}
	return slices.ContainsFunc(f.state.vars, func(v *value) bool { return v != nil && slices.ContainsFunc(v.flows, remote) }) ||
		f.remembered(f.secretive, func() bool {
			for n := range f.scope.Node.All() {
				if n.Kind != syntax.Str && f.rules.Words.Secret.MatchString(n.Text) {
					return true
				}
			}
			return false
		})
}

// flattened gives execv(path, args) and execl(path, *args) the same shape.
func flattened(args []*value) box {
	var b box
	for _, arg := range args {
		if arg.is(sequence) {
			b = b.extended(arg)
		} else {
			b = b.appended(arg)
		}
	}
	return b
}

// reach reports input in v that can break a sink's rule.
func (f *frame) reach(sink *rules.Sink, v *value, n *syntax.Node, what string) {
	if !v.tainted() || sink.Of.Bit == f.bit("idor") && (!f.serving.unowned || f.asksWhoCalls()) {
		return
	}
	var chosen *value
	switch sink.Form {
	case rules.FormShell:
		v = cmp.Or(f.script(v), v.firstItem())
	case rules.FormArgv:
		v, chosen = cmp.Or(f.script(v), unknown), f.executable(v)
	case rules.FormBody:
		v = f.body(v)
	}
	for _, fl := range v.allFlows() {
		if f.threats(fl)&sink.Of.Bit != 0 && (!fl.vague || sink.Form != rules.FormText && sink.Form != rules.FormBody) {
			f.reportFlow(sink, fl, f.at(n), what)
		}
	}
	// With no shell, it is the operator's right to choose the program.
	for _, fl := range cmp.Or(chosen, unknown).allFlows() {
		if fl.source.Origin == rules.Remote && !fl.vague && fl.safe&sink.Of.Bit == 0 && fl.source.Threatens&sink.Of.Bit != 0 {
			f.reportFlow(sink, fl, f.at(n), what)
		}
	}
}

// executable returns the part of an argument vector that names the program.
func (f *frame) executable(argv *value) *value {
	first := argv.firstItem()
	if fixed, _, _ := strings.Cut(f.outline(first), inputPart); strings.Contains(fixed, " ") {
		return nil
	}
	return first
}

// script returns what an argument vector hands to an interpreter as code, as in sh -c; nil if it does no such thing.
func (f *frame) script(argv *value) *value {
	if !argv.is(sequence) {
		return nil
	}
	mayBe := func(v *value, pattern *regexp.Regexp) bool {
		return slices.ContainsFunc(v.strings(), pattern.MatchString)
	}
	parts := slices.Clip(argv.box.items)
	if rest := argv.box.rest; rest != nil {
		parts = append(parts, rest, rest, rest)
	}
	start := slices.IndexFunc(parts, func(v *value) bool { return mayBe(v, interpreter) || v.name.String() == "sys.executable" })
	if start < 0 {
		return nil
	}
	var code *value
	for i := start + 1; i+1 < len(parts); i++ {
		if mayBe(parts[i], scriptFlag) {
			code = join(code, parts[i+1])
		}
	}
	return code
}

// body returns the part of a response that a browser will read as HTML.
func (f *frame) body(v *value) *value {
	if v.is(sequence) && v.box.tuple {
		if slices.ContainsFunc(v.box.items, declaresOtherType) {
			return unknown
		}
		v = v.firstItem()
	}
	if v.is(sequence) && v.box.generated {
		v = v.element()
	}
	if v.box != nil || structured.MatchString(v.name.String()) || f.setsOtherType() {
		return unknown
	}
	return v
}

func declaresOtherType(headers *value) bool {
	if !headers.is(mapping) {
		return false
	}
	i := slices.IndexFunc(headers.box.names, contentType.MatchString)
	if i < 0 {
		return false
	}
	declared, _ := headers.box.items[i].str()
	return !strings.Contains(declared, "html")
}

// setsOtherType reports whether the function gives a response a content type other than HTML after making it.
func (f *frame) setsOtherType() bool {
	return f.scope.IsFunction() && f.remembered(f.typedResponses, func() bool {
		for n := range f.scope.Body().All() {
			if n.Kind != syntax.Assign || strings.Contains(n.Kids[0].Text, "html") {
				continue
			}
			target := n.Kids[1]
			if target.Kind == syntax.Index {
				target = target.Kids[1]
			}
			if target.Kind != syntax.Name && contentType.MatchString(target.Text) {
				return true
			}
		}
		return false
	})
}

// returned checks what a function returns.
func (f *frame) returned(v *value, n *syntax.Node) {
	if f.handler != nil && f.handler.HTML {
		f.reach(&rules.Sink{Of: f.rules.Rule("xss"), Form: rules.FormBody}, v, n, "the response")
	}
	if items, _ := v.exact(); f.handler != nil && len(items) == 3 && items[2].is(mapping) {
		f.redirects(cmp.Or(items[2].box.field("Location"), unknown), n)
	}
	if f.scope.IsMethod() && slices.Contains(redirectors, f.scope.Node.Text) {
		f.redirects(v, n)
	}
	f.keptUnder(f.scope.Node.Text, v)
}

// keptAs checks the names under which a value is kept.
func (f *frame) keptAs(target *syntax.Node, v *value) {
	if !slices.ContainsFunc(v.flows, isRandom) {
		return
	}
	if target.Kind != syntax.Index {
		f.keptUnder(target.Text, v)
		return
	}
	f.keptUnder(target.Kids[0].Last(), v)
	f.keptUnder(target.Kids[1].Text, v)
	f.keptIn(target.Kids[0], v)
}

func isRandom(fl flow) bool { return fl.source.Origin == rules.Random && !fl.vague }

// keptUnder reports a predictable number whose name says that it must be secret.
func (f *frame) keptUnder(name string, v *value) {
	if i := slices.IndexFunc(v.flows, isRandom); i >= 0 && f.rules.Words.Secret.MatchString(name) {
		f.reportRandom(v.flows[i], name)
	}
}

// recordChosen checks a look-up in a module's table of records.
func (f *frame) recordChosen(holder *syntax.Node, table, key *value, n *syntax.Node) {
	if f.serving.unowned && table.is(mapping) && f.isGlobalName(holder) && !slices.ContainsFunc(table.box.items, isCode) {
		f.reach(&rules.Sink{Of: f.rules.Rule("idor")}, key, n, holder.Text)
	}
}

func isCode(v *value) bool { return v.def() != nil }

// asksWhoCalls reports whether a function below the handler mentions the caller's identity.
func (f *frame) asksWhoCalls() bool {
	return f.handler == nil && f.remembered(f.identityAware, func() bool {
		return f.rules.Words.Identity.Match(f.scope.Module.File.Source(f.scope.Node))
	})
}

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
