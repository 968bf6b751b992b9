package taint

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

const maxCallDepth = 48

// call is a call whose arguments have been evaluated.
type call struct {
	node   *syntax.Node
	callee *value
	args   []argument
	// For a call of the form receiver.method(...):
	method       string
	receiver     *value
	receiverNode *syntax.Node
	// receiverAfter is the receiver as the method left it, if it changed it.
	receiverAfter *value
}

type argument struct {
	keyword string
	value   *value
	node    *syntax.Node
	// spread: value stands for any number of positional arguments, or of keyword ones if keyword is "**".
	spread bool
	// keys stands for the keywords of a ** argument, if more is known of them than of the values.
	keys *value
}

func (arg argument) keywords() *value { return cmp.Or(arg.keys, arg.value.flat()) }

// find returns the argument with a keyword or at a position, or nil.
func (c *call) find(name string) *value {
	if name == "<receiver>" {
		return c.receiver
	}
	position := -1
	if name != "" && '0' <= name[0] && name[0] <= '9' {
		position, _ = strconv.Atoi(name) // a malformed one is no keyword either
	}
	for i, arg := range c.args {
		if position < 0 && arg.keyword == name || arg.keyword == "" && (i == position || arg.spread && i < position) {
			return arg.value
		}
	}
	return nil
}

// spreadKeywords returns what a ** argument with unknown keys holds, or nil.
func (c *call) spreadKeywords() *value { return c.find("**") }

func (c *call) value(name string) *value { return cmp.Or(c.find(name), c.spreadKeywords(), unknown) }

// values returns the arguments that a rule names.
func (c *call) values(names []string) []*value {
	var values []*value
	for _, name := range names {
		if name == "*" {
			for _, arg := range c.args {
				values = append(values, arg.value)
			}
		} else if v := c.find(name); v != nil {
			values = append(values, v)
		}
	}
	return values
}

func (c *call) positional() []*value {
	var values []*value
	for _, arg := range c.args {
		if arg.keyword == "" {
			values = append(values, arg.value)
		}
	}
	return values
}

// flows returns the input in all arguments.
func (c *call) flows() []flow {
	var flows []flow
	for _, arg := range c.args {
		flows = union(flows, arg.value.allFlows())
	}
	return flows
}

func (f *frame) call(n *syntax.Node) *value {
	c := &call{node: n}
	switch callee := n.Kids[0]; {
	case callee.Kind != syntax.Attr:
		c.callee = f.eval(callee)
	case callee.Kids[0].Is(syntax.Call) && callee.Kids[0].Last() == "super":
		c.method = callee.Text
		c.callee = f.superCall(callee, c)
	default:
		c.method, c.receiverNode = callee.Text, callee.Kids[0]
		c.receiver = f.eval(c.receiverNode)
		c.callee = f.attribute(c.receiver, c.method, callee)
	}
	for _, arg := range n.Kids[1:] {
		f.addArgument(c, arg)
	}
	if f.state.dead {
		return unknown
	}
	return f.apply(c)
}

func (f *frame) addArgument(c *call, n *syntax.Node) {
	v := f.eval(n)
	switch n.Kind {
	case syntax.Keyword:
		f.keptAs(n, v)
		c.args = append(c.args, argument{keyword: n.Text, value: v, node: n.Kids[0]})
	case syntax.Star:
		c.addElements(v)
	case syntax.StarStar:
		f.addKeywords(c, v)
	default:
		c.args = append(c.args, argument{value: v, node: n})
	}
}

// addElements adds the arguments that *v stands for.
func (c *call) addElements(v *value) {
	items, exact := v.exact()
	for _, item := range items {
		c.args = append(c.args, argument{value: item})
	}
	if !exact {
		c.args = append(c.args, argument{value: v.element(), spread: true})
	}
}

// addKeywords adds the arguments that **v stands for.
func (f *frame) addKeywords(c *call, v *value) {
	others := f.part(v, eachKey)
	if v.is(mapping) {
		for i, name := range v.box.names {
			c.args = append(c.args, argument{keyword: cmp.Or(name, "_"), value: v.box.items[i]})
		}
		if v.box.rest == nil {
			return
		}
		others = join(others, v.box.rest)
	}
	c.args = append(c.args, argument{keyword: "**", value: others, spread: true, keys: v.element()})
}

func (f *frame) apply(c *call) *value {
	if partial := c.callee.ref().partial; partial != nil {
		if f.work += len(partial.args) + 1; f.work > entryWork {
			return unknown
		}
		return f.apply(c.completed(partial))
	}
	callables := c.callee.ref().callables
	if c.callee.is(object) {
		if member := f.inherited(c.callee.box.class, "__call__", nil); member != nil {
			callables = f.bound(member, c.callee, c.node).ref().callables
		}
	}
	if len(callables) == 0 {
		return f.library(c)
	}
	if overrides := f.overrides(callables[0], c); len(overrides) > 0 {
		if f.function(callables[0].def).abstract {
			callables = nil
		}
		callables = slices.Concat(callables, overrides)
	}
	return f.applyEach(callables, c)
}

func (f *frame) applyEach(callables []callable, c *call) *value {
	if len(callables) == 1 {
		return f.defined(callables[0], c)
	}
	var result *value
	var after *state
	before := f.state
	for _, callee := range callables {
		f.state = f.clone(before)
		result = join(result, f.defined(callee, c))
		after = f.merge(after, f.state)
	}
	f.state = after
	return result
}

// defined calls a function or class of the snapshot. The operator's rules about it outrank its body.
func (f *frame) defined(callee callable, c *call) *value {
	info := f.function(callee.def)
	if info.entry == nil {
		name := callee.def.Module.Name + "." + callee.def.Name()
		info.entry, info.result = f.rules.Lookup(name, true), &symbol{Entry: f.rules.Lookup(name+"()", true), text: name + "()", table: f.symbols}
	}
	f.checkCall(info.entry, c)
	if verdict := f.guarded(info.entry, c); verdict != nil {
		return verdict
	}
	if info.result.Source != nil {
		return f.sourced(&value{name: info.result}, c.node)
	}
	if callee.def.IsClass() {
		return f.instantiate(callee.def, c)
	}
	result := f.throughWrapper(callee, c)
	if result == nil {
		result = f.invoke(callee, c)
	}
	return f.sanitized(info.entry, c, result)
}

// opaque is the result of a call that is not understood: it may hold anything that went in.
// Only a request's input is followed on, since a doubt about any other gives no finding.
func (f *frame) opaque(c *call) *value {
	flows := slices.DeleteFunc(slices.Clone(c.flows()), func(fl flow) bool {
		return !isRemote(fl) && fl.source.Origin != rules.Random && fl.source.Origin != probeOrigin
	})
	if len(flows) == 0 {
		return &value{}
	}
	return &value{flows: changed(flows, func(fl *flow) { fl.vague, fl.guessed = true, true }), datum: &datum{}}
}

// invoke runs a function of the snapshot, or applies a summary of an earlier run.
func (f *frame) invoke(callee callable, c *call) *value {
	if passed := f.intercepted; passed != nil && passed.handler == callee.def {
		for i, arg := range f.parameters(callee, c) {
			passed.values[i] = join(passed.values[i], arg.value.withStep(f.at(c.node), "is passed to ", callee.def.Node.Text))
		}
		passed.called = true
		return passed.result
	}
	info := f.function(callee.def)
	if info.abstract && c.method == callee.def.Node.Text {
		if methods := f.implementations(c); len(methods) > 0 {
			return f.applyEach(methods, c)
		}
	}
	if info.running || f.depth >= maxCallDepth || info.abstract {
		return f.opaque(c)
	}
	args, unused := f.parameters(callee, c), f.statement == c.node
	outcome := f.summarized(callee, args, c.node)
	if outcome == nil {
		return f.opaque(c)
	}
	f.throw(outcome.thrown...)
	f.checkRelays(outcome.relays, args, c.node)
	// A subclass may override the method, so its one body proves nothing.
	overridable := callee.self != nil && callee.self.is(object) && callee.self.box.inexact && f.program.Namesakes(callee.def) > 1
	if outcome.result == nil {
		f.state.dead = f.state.dead || !overridable
		return unknown
	}
	for slot, v := range outcome.mutated {
		if v == nil {
			continue
		}
		if slot == 0 && callee.self != nil {
			c.receiverAfter = v
		}
		f.mutate(args[slot].node, v)
	}
	if f.assume(outcome.facts); unused && len(outcome.facts) > 0 {
		f.assume(f.checkedCopy(callee.def, args, outcome.facts))
	}
	if overridable {
		return outcome.result.loosened()
	}
	if info.vetsPlaces {
		return outcome.result.withSafety(unexamined)
	}
	return outcome.result
}

// parameters matches arguments to parameters.
func (f *frame) parameters(callee callable, c *call) []argument {
	given := c.args
	if callee.self != nil {
		self := argument{value: callee.self}
		if c.receiver != nil && (c.receiver == callee.self || c.receiver.box != nil && c.receiver.datum == callee.self.datum) {
			self.node = c.receiverNode
		}
		given = append([]argument{self}, given...)
	}
	params := callee.def.Params()
	args := make([]argument, len(params))
	next := 0
	for i, param := range params {
		keyword := slices.IndexFunc(given, func(arg argument) bool { return arg.keyword == param.Text })
		switch marker := param.Kids[2]; {
		case marker.Is(syntax.Star):
			args[i].value = gatherPositional(given[next:])
		case marker.Is(syntax.StarStar):
			args[i].value = gatherKeywords(given, params)
		case keyword >= 0:
			args[i] = given[keyword]
		case marker == nil && next < len(given) && given[next].keyword == "":
			if args[i] = given[next]; !given[next].spread {
				next++
			}
		case param.Kids[1] != nil:
			args[i].value = join(callee.env.defaultValue(param.Kids[1]), c.spreadKeywords())
		default:
			args[i].value = cmp.Or(c.spreadKeywords(), unknown)
		}
	}
	return args
}

func (f *frame) defaultValue(n *syntax.Node) *value {
	if len(n.Kids) > 0 && n.Kind != syntax.Attr {
		return unknown
	}
	return f.eval(n)
}

func gatherPositional(given []argument) *value {
	b := box{tuple: true}
	for _, arg := range given {
		if arg.keyword == "" && arg.spread {
			b.rest = join(b.rest, arg.value)
		} else if arg.keyword == "" {
			b = b.appended(arg.value)
		}
	}
	return boxed(b)
}

func gatherKeywords(given []argument, params []*syntax.Node) *value {
	b := box{shape: mapping}
	for _, arg := range given {
		if arg.keyword == "**" {
			b.rest, b.keys = join(b.rest, arg.value), join(b.keys, arg.keywords())
		} else if arg.keyword != "" && !slices.ContainsFunc(params, func(p *syntax.Node) bool { return p.Text == arg.keyword }) {
			b = b.withField(arg.keyword, arg.value)
		}
	}
	return boxed(b)
}

func (f *frame) sanitized(entry *rules.Entry, c *call, v *value) *value {
	for _, sanitizer := range entry.Sanitizers {
		switch {
		case !v.tainted() || !f.selects(&sanitizer.Selector, c):
		case sanitizer.Reversible:
			v = v.withSafety(safety{escaped: sanitizer.Clears, without: rules.TokensIn(sanitizer.Removes)})
		default:
			v = v.withSafety(safety{safe: sanitizer.Clears, without: rules.TokensIn(sanitizer.Removes)})
		}
	}
	return v
}
