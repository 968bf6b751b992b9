package taint

import (
	"cmp"
	"slices"

	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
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
		consumed = consumed || sink.Doubt == "" && !sink.Of.Hardening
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

// reach reports input in v that can break a sink's rule.
func (f *frame) reach(sink *rules.Sink, v *value, n *syntax.Node, what string) {
	if !v.tainted() || v.isRecord() || sink.Of.Bit == f.bit("idor") && (!f.serving.unowned || f.asksWhoCalls()) {
		return
	}
	if v.box != nil && sink.Of.Bit == f.bit("trust-boundary") && sink.Stores != nil {
		return // a structure of the program's own keeps input apart from what is trusted
	}
	if v.is(object) && sink.Of.Bit == f.bit("open-redirect") {
		return // Django asks an object for its URL
	}
	var chosen *value
	switch sink.Form {
	case rules.FormShell:
		v = cmp.Or(f.script(v), v.firstItem())
	case rules.FormArgv:
		v, chosen = cmp.Or(f.script(v), unknown), f.executable(v)
	case rules.FormBody:
		if v = f.body(v); f.intercepted != nil && f.intercepted.called && f.intercepted.result.tainted() {
			f.intercepted.sent = f.intercepted.sent || v.tainted()
			return
		}
	}
	for _, fl := range v.allFlows() {
		if f.threats(fl)&sink.Of.Bit != 0 && (!fl.vague || sink.Form != rules.FormText && sink.Form != rules.FormBody) {
			f.reportFlow(arrival{sink: sink, flow: fl, site: f.at(n), what: what})
			if f.traces(sink, fl) {
				f.relayed(v, relay{sink: sink, site: f.at(n), what: what})
			}
		}
	}
	// With no shell, it is the operator's right to choose the program.
	for _, fl := range cmp.Or(chosen, unknown).allFlows() {
		if fl.source.Origin == rules.Remote && !fl.vague && fl.safe&sink.Of.Bit == 0 && fl.source.Threatens&sink.Of.Bit != 0 {
			f.reportFlow(arrival{sink: sink, flow: fl, site: f.at(n), what: what})
		}
	}
}

// returned checks what a function returns.
func (f *frame) returned(v *value, n *syntax.Node) {
	if f.handler != nil && f.handler.HTML {
		f.reach(&rules.Sink{Of: f.rules.Rule("xss"), Form: rules.FormBody}, f.decoratedResult(v), n, "the response")
	}
	if items, _ := v.exact(); f.handler != nil && len(items) == 3 {
		f.checkLocation(items[2], n)
	}
	f.checkContext(v, n)
	if f.handler != nil && f.scope.Node.Text != "get_context_data" {
		f.disclose(v, n, f.handler.Unfiltered)
	}
	if f.scope.IsMethod() && slices.Contains(redirectors, f.scope.Node.Text) {
		f.redirects(v, n)
	}
	if !f.givenRandom() { // the name of a function says nothing of what it is handed
		f.keptUnder(f.scope.Node.Text, v)
	}
}
