package taint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/lazy"
)

var (
	textType     = lazy.Regexp(`(^|, )str(,|$)`)
	maybeNotText = lazy.Regexp(`json|load|^request\.(data|media|get_media|files|FILES)|(list|arguments)\(\)$`)
)

func (a *Analysis) negated(v *value) *value {
	if truth, known := v.truth(); known {
		return constantOf(!truth)
	}
	return implying(a.implied(v, false), a.implied(v, true))
}

func (f *frame) logical(n *syntax.Node) *value {
	left := f.eval(n.Kids[0])
	proceed := n.Text == "and" // the truth of left for which right is evaluated
	if truth, known := left.truth(); known {
		if truth != proceed {
			return left
		}
		return f.eval(n.Kids[1])
	}
	onward, short := f.implied(left, proceed), f.implied(left, !proceed)
	stopped := f.fork()
	f.assume(onward)
	right := f.eval(n.Kids[1])
	rightDies := f.state.dead
	stopped.assume(short)
	f.state = f.merge(f.state, stopped)

	out := *join(checked(left, short), right)
	out.constant = nil
	throughBoth := both(onward, f.implied(right, proceed))
	if truth, known := right.truth(); !rightDies && (!known || truth != proceed) {
		short = f.either(short, both(onward, f.implied(right, !proceed)))
	}
	if out.test = (&test{throughBoth, short}); !proceed {
		out.test = &test{short, throughBoth}
	}
	return &out
}

func (f *frame) comparison(n *syntax.Node) *value {
	left, right := f.eval(n.Kids[0]), f.eval(n.Kids[1])
	if n.Text == "==" || n.Text == "!=" {
		f.presented(left, n.Kids[1], right)
		f.presented(right, n.Kids[0], left)
		f.checkCompared(n, n.Kids[0], left, right)
		f.checkCompared(n, n.Kids[1], right, left)
	}
	if n.Kids[0].Is(syntax.Call) && left.name.String() == "type()" && n.Kids[0].Kid(1) != nil && isPlace(n.Kids[0].Kids[1]) {
		return f.typeTest(n, right)
	}
	return f.compare(n.Text, left, right)
}

// typeTest evaluates a comparison of type(x) as isinstance would be.
func (f *frame) typeTest(n *syntax.Node, types *value) *value {
	c := &call{node: n, args: []argument{{value: f.eval(n.Kids[0].Kids[1])}, {value: types}}}
	verdict := f.instanceTest(c)
	if n.Text == "!=" || strings.Contains(n.Text, "not") {
		return f.negated(verdict)
	}
	return verdict
}

// instanceTest evaluates isinstance. Most input is a string, so only a parsed body or a list is known to get past a test for one.
func (f *frame) instanceTest(c *call) *value {
	verdict, subject := cmp.Or(f.guarded(f.symbols.named("isinstance").Entry, c), unknown), c.value("0")
	if !subject.tainted() || subject.box != nil || maybeNotText().MatchString(subject.name.String()) ||
		!slices.ContainsFunc(f.describe(c.value("1")), textType().MatchString) {
		return verdict
	}
	return implying(f.implied(verdict, true), about(subject, unexamined))
}

func (f *frame) compare(operator string, left, right *value) *value {
	switch operator {
	case "!=", "<>", "is not":
		return f.negated(f.equal(left, right))
	case "==", "is":
		return f.equal(left, right)
	case "not in":
		return f.negated(f.contains(right, left))
	case "in":
		return f.contains(right, left)
	}
	if operator == "<=" && left.is(sequence) {
		return implying(f.subset(left, right), nil)
	}
	x, leftKnown := left.integer()
	y, rightKnown := right.integer()
	if !leftKnown || !rightKnown {
		return f.bounded(operator, left, right)
	}
	return constantOf(strings.Contains(operator, [...]string{"<", "=", ">"}[cmp.Compare(x, y)+1]))
}

func (f *frame) equal(left, right *value) *value {
	if left.constant != nil && right.constant != nil {
		_, leftBool := left.constant.(bool)
		if _, rightBool := right.constant.(bool); leftBool != rightBool {
			return unknown // True == 1
		}
		return constantOf(left.constant == right.constant)
	}
	if left.constant != nil || f.hostile(right) {
		left, right = right, left
	}
	_, isText := right.str()
	switch truth, known := right.truth(); {
	case known && !isText && left.test != nil:
		if !truth && right.constant == (none{}) && left.tainted() {
			return f.negated(left) // a regular expression's match
		}
		if right.constant == false {
			return f.negated(left)
		}
		if right.constant == true && !left.tainted() {
			return left
		}
		return implying(f.implied(left, truth), nil)
	case left.tainted() && right.tainted():
		return implying(both(f.alike(left, right), f.alike(right, left)), nil)
	case f.hostile(right) || left.datum == nil:
		return unknown
	case left.datum.key == commonPathKey:
		return implying(f.confined(left), nil)
	}
	return implying(f.settled(left), nil)
}

// commonPathKey marks a result that a later comparison gives a meaning.
const commonPathKey = "(commonpath)"

// alike returns what v gains from being equal to other, as in name == basename(name).
func (a *Analysis) alike(v, other *value) []fact {
	if len(other.flows) == 0 {
		return nil
	}
	s := other.flows[0].safety
	for _, fl := range other.flows[1:] {
		s = a.weakest(s, fl.safety)
	}
	return about(v, s)
}

// contains evaluates "item in container".
func (f *frame) contains(container, item *value) *value {
	needle, fixedNeedle := item.str()
	if container.is(sequence) && container.text != "" && !fixedNeedle {
		container = constantOf(container.text)
	}
	if haystack, ok := container.str(); ok {
		if fixedNeedle {
			return constantOf(strings.Contains(haystack, needle))
		}
		return implying(about(item, f.lacking(rules.TokensOutside(haystack))), about(item, f.characterOf(item, haystack)))
	}
	if items, ok := container.exact(); ok && item.constant != nil && len(items) > 0 && !slices.ContainsFunc(items, func(v *value) bool { return v.constant == nil }) {
		return constantOf(slices.ContainsFunc(items, func(v *value) bool { return v.constant == item.constant }))
	}
	switch {
	case container.datum != nil && container.datum.key == ".parents" && !f.hostile(item):
		return implying(f.confined(&value{flows: container.flows, datum: container.datum.parent}), nil)
	case fixedNeedle && container.datum != nil && (container.datum.key == ".parts" || container.datum.key == splitPathKey):
		absent := safety{without: rules.Token(needle)}
		return implying(nil, both(about(container, absent), upstream(container.datum.parent, absent)))
	case fixedNeedle && container.box == nil:
		return implying(nil, about(container, safety{without: rules.Token(needle)}))
	case item.tainted() && !f.hostile(container.element()):
		return implying(f.settled(item), nil)
	}
	return unknown
}

// characterOf returns the safety of a single character that is not among those of a string.
func (f *frame) characterOf(item *value, characters string) safety {
	if item.datum == nil || item.datum.key != eachKey {
		return safety{}
	}
	return safety{without: rules.TokensIn(characters)}
}

// confined returns the facts that hold when a path lies below a folder. That means something only once ".." is resolved.
func (f *frame) confined(path *value) []fact {
	loose := func(fl flow) bool {
		return !fl.normalized && fl.without&rules.DotDot == 0 && f.threats(fl)&f.bit("path-traversal") != 0
	}
	if !path.tainted() || slices.ContainsFunc(path.allFlows(), loose) {
		return nil
	}
	return upstream(path.datum, safety{safe: f.bit("path-traversal")})
}

// startsWith evaluates subject.startswith(prefix).
func (f *frame) startsWith(subject, prefix *value) *value {
	if f.hostile(prefix) {
		return unknown
	}
	choices, several := prefix.exact()
	if !several {
		choices = []*value{prefix}
	}
	var ifTrue, ifFalse []fact
	below := f.confined(subject)
	for i, choice := range choices {
		var yes, no safety
		text := f.outline(choice)
		if strings.Trim(text, "./") == "" { // names no folder
			below = nil
		}
		switch {
		case text == "/":
			yes.without, no.without = rules.NoLeadingSlash, rules.LeadingSlash|rules.LeadingSlashes
		case (text == ".." || text == "../") && !slices.ContainsFunc(subject.flows, func(fl flow) bool { return !fl.normalized }):
			if no.without = rules.DotDot; subject.datum != nil && strings.HasPrefix(subject.datum.key, "(relpath") {
				ifFalse = both(ifFalse, f.confined(subject))
			}
		case text == "//":
			no.without = rules.LeadingSlashes
		case fixesHost(text), text == otherPart:
			yes.safe = f.rules.AfterHost
		}
		if ifFalse = both(ifFalse, about(subject, no)); i == 0 {
			ifTrue = about(subject, yes)
		} else {
			ifTrue = f.either(ifTrue, about(subject, yes))
		}
	}
	return implying(both(ifTrue, below), ifFalse)
}

// check evaluates the methods that test input; nil for any other.
func (f *frame) check(subject *value, c *call) *value {
	switch first := c.value("0"); c.method {
	case "startswith":
		return f.startsWith(subject, first)
	case "endswith":
		if suffix := f.outline(first.firstItem()); subject.datum.isHost() && strings.HasPrefix(suffix, ".") {
			return implying(f.hostChecked(subject), nil)
		}
		return unknown
	case "is_relative_to":
		return implying(f.confined(subject), nil)
	case "relative_to":
		f.assume(f.confined(subject))
		return f.derived(checked(subject, f.state.facts), "(relative_to)")
	case "is_absolute":
		return implying(nil, upstream(subject.datum, safety{without: rules.LeadingSlash}))
	}
	return nil
}

func (v *value) firstItem() *value {
	if v.is(sequence) && len(v.box.items) > 0 {
		return v.box.items[0]
	}
	return v
}

// guarded applies the rules' guards to a call, and returns its result if that is a verdict on an argument.
func (f *frame) guarded(entry *rules.Entry, c *call) *value {
	var verdict *value
	for _, guard := range entry.Guards {
		var facts []fact
		for _, v := range c.values(guard.Args) {
			s := safety{safe: guard.Clears}
			if guard.Clears == f.rules.Validated {
				s = f.validated()
			}
			facts = both(facts, about(v, s))
		}
		switch {
		case len(facts) == 0 || !f.selects(&guard.Selector, c):
		case guard.Raises:
			f.assume(facts)
		default:
			verdict = implying(facts, nil)
		}
	}
	return verdict
}

// addressTest gives meaning to asking whether the address behind a URL is a public one.
func (f *frame) addressTest(v *value, property string) *test {
	if property != "is_private" && property != "is_global" {
		return nil
	}
	var public []fact
	for d := v.datum; d != nil && d.key != sourceKey && len(public) < maxFacts; d = d.parent {
		public = append(public, fact{d, safety{safe: f.bit("ssrf")}})
	}
	if property == "is_global" {
		return &test{ifTrue: public}
	}
	return &test{ifFalse: public}
}

// signatureCheck evaluates a comparison of digests, which may vouch for all that one of them was computed from.
func (f *frame) signatureCheck(c *call) *value {
	left, right := c.value("0"), c.value("1")
	if len(c.args) == 2 && c.args[0].node != nil && c.args[1].node != nil {
		f.presented(left, c.args[1].node, right)
		f.presented(right, c.args[0].node, left)
	}
	var facts []fact
	for _, v := range []*value{left, right} {
		if v.tainted() && !f.hostile(v) {
			facts = both(facts, upstream(v.datum, unexamined))
		}
	}
	return implying(facts, nil)
}
