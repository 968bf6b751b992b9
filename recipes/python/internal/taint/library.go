package taint

import (
	"cmp"
	"strings"

	"github.com/custody/custody/recipes/python/internal/rules"
)

// library evaluates a call of something that the snapshot does not define.
func (f *frame) library(c *call) *value {
	name := cmp.Or(c.callee.name, f.nameless)
	consumed := f.checkCall(name.Entry, c)
	if strings.HasSuffix(name.text, "Response") {
		f.checkLocation(c.value("headers"), c.node)
	}
	f.checkRendering(c)
	f.checkDisclosure(name, c)
	if name.Exit {
		f.state.dead = true
		return unknown
	}
	if name.text == "isinstance" {
		return f.instanceTest(c)
	}
	if verdict := f.guarded(name.Entry, c); verdict != nil {
		return verdict
	}
	if found := f.query(name, c); found != nil {
		return found
	}
	if v := f.modelled(name, c); v != nil {
		return f.sanitized(name.Entry, c, v)
	}
	if !consumed && !name.Lookup && len(name.Sanitizers) == 0 {
		if methods := f.implementations(c); len(methods) > 0 {
			return f.applyEach(methods, c)
		}
	}
	out := &value{}
	if !consumed || len(name.Sanitizers) > 0 {
		*out = *f.propagated(name, c)
		f.validator(name, c, out)
	}
	out.flows = union(f.throughFile(c), out.flows)
	out.name = name.child("()")
	out.reference = &reference{site: f.at(c.node)}
	if c.node.Last() == "get_template" {
		out.file, _ = c.value("0").str()
	} else if out.name.text == jinjaTemplate || out.name.text == djangoTemplate {
		out.pattern, _ = c.value("0").str()
	}
	f.mark(name.Entry, c, out)
	return f.sanitized(name.Entry, c, f.sourced(out, c.node))
}

// validator treats a library function that is named like a check, or that a field's validator consults, as one whose strictness is unknown.
func (f *frame) validator(name *symbol, c *call, result *value) {
	subject := c.value("0")
	if !subject.tainted() {
		return
	}
	named := f.rules.Words.Validator.In(c.node.Last())
	if !named && (subject.allFlows()[0].source != &f.probe || name.Lookup || name.Transparent) {
		return
	}
	if result.test = (&test{ifTrue: f.passed(subject, unexamined)}); named && f.statement == c.node {
		f.assume(result.test.ifTrue) // its result is not used, so it raises
	}
}

// propagated returns the input that a call's result holds.
func (f *frame) propagated(name *symbol, c *call) *value {
	carriers := make([]*value, 0, 4)
	if c.receiver != nil && len(c.receiver.flows) > 0 {
		carriers = append(carriers, &value{flows: f.withoutRecords(c.receiver.flows), datum: c.receiver.datum})
	}
	understood := name.Transparent || name.Decoder || len(name.Sanitizers) > 0 && !name.Lookup || name.child("()").Source != nil
	var key strings.Builder
	key.WriteString("(" + c.node.Last())
	for _, arg := range c.args {
		text, _ := arg.value.printed()
		key.WriteString(" " + text[:min(len(text), 32)])
		if understood && arg.value.tainted() {
			carriers = append(carriers, arg.value)
		}
	}
	out := unknown
	for _, carrier := range carriers {
		out = join(out, f.derived(carrier, key.String()+")"))
	}
	if !understood && !name.Lookup {
		out = join(out, f.opaque(c))
	}
	switch {
	case name.Decoder:
		return out.withFlows(func(fl *flow) {
			if fl.escaped = 0; fl.without&rules.Token("%") == 0 || !strings.Contains(name.text, "unquote") {
				fl.without &= rules.Unexamined
			}
		})
	case name.Normalizer:
		return out.withFlows(func(fl *flow) { fl.normalized = true })
	}
	return out
}

func (f *frame) mark(entry *rules.Entry, c *call, result *value) {
	for _, mark := range entry.Marks {
		switch {
		case !f.selects(&mark.Selector, c):
		case !mark.Receiver:
			result.mark = mark.Mark
		case c.receiver != nil:
			marked, ref := *c.receiver, c.receiver.ref()
			ref.mark = mark.Mark
			marked.reference = &ref
			f.mutate(c.receiverNode, &marked)
		}
	}
}
