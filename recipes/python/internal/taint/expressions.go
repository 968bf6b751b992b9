package taint

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/transports/secrets"
)

func (f *frame) eval(n *syntax.Node) *value {
	if f.work++; n == nil || f.work > entryWork {
		return unknown
	}
	switch n.Kind {
	case syntax.Name:
		return f.variable(n)
	case syntax.Str, syntax.Num, syntax.Const:
		return literal(n)
	case syntax.FString:
		parts := f.evalAll(n.Kids)
		for i, part := range parts {
			parts[i] = f.shown(part, n)
		}
		return f.concat(parts...)
	case syntax.Attr:
		return f.orService(n, f.attribute(f.eval(n.Kids[0]), n.Text, n))
	case syntax.Index:
		return f.orService(n, f.index(n))
	case syntax.Call:
		return f.call(n)
	case syntax.Binary:
		left, right := f.eval(n.Kids[0]), f.eval(n.Kids[1])
		f.checkGrowth(n, left, right)
		return f.binary(n.Text, left, right)
	case syntax.Logical:
		return f.logical(n)
	case syntax.Compare:
		return f.comparison(n)
	case syntax.Unary:
		return f.unary(n.Text, f.eval(n.Kids[0]))
	case syntax.IfExpr:
		return f.choice(n)
	default:
		return f.construct(n)
	}
}

func (f *frame) construct(n *syntax.Node) *value {
	switch n.Kind {
	case syntax.List, syntax.Tuple, syntax.Set:
		return f.sequence(n)
	case syntax.Dict:
		return f.dictionary(n)
	case syntax.Comp:
		return f.comprehension(n)
	case syntax.Walrus:
		v := f.eval(n.Kids[1])
		f.assignNoted(n.Kids[0], v)
		return v
	case syntax.Yield:
		v := f.eval(n.Kids[0])
		if n.Text == "from" {
			v = v.element()
		}
		f.result = join(f.result, v.withStep(f.at(n), "is yielded by ", f.scope.Node.Text))
		return unknown
	case syntax.Func:
		return referring(reference{callables: []callable{{def: f.scope.Module.ScopeOf(n), env: f}}})
	case syntax.Star, syntax.StarStar, syntax.Keyword:
		return f.eval(n.Kids[0])
	default:
		f.evalAll(n.Kids)
		return unknown
	}
}

func (f *frame) evalAll(nodes []*syntax.Node) []*value {
	values := make([]*value, len(nodes))
	for i, n := range nodes {
		values[i] = f.eval(n)
	}
	return values
}

// variable reads a name. An imported source, such as argv, starts its trail where it is used.
func (f *frame) variable(n *syntax.Node) *value {
	v := f.load(n)
	if len(v.flows) == 1 && v.flows[0].trail.site.Node.Kind == syntax.ImportFrom {
		return f.sourced(&value{name: v.name}, n)
	}
	return v
}

func literal(n *syntax.Node) *value {
	switch {
	case n.Kind == syntax.Str && len(n.Text) > maxOutline:
		return &value{text: n.Text[:maxOutline] + anyEnding}
	case n.Kind == syntax.Str && secrets.IsMasked(n.Text): // as a constant, a marker would decide comparisons wrongly
		return &value{text: n.Text + anyEnding}
	case n.Kind == syntax.Str:
		return constantOf(n.Text)
	case n.Text == "None":
		return constantOf(none{})
	case n.Kind == syntax.Const:
		return constantOf(n.Text == "True")
	}
	if i, err := strconv.ParseInt(n.Text, 0, 32); err == nil {
		return constantOf(i)
	}
	return unknown
}

func (f *frame) choice(n *syntax.Node) *value {
	otherwise := f.split(f.eval(n.Kids[0]))
	var v *value
	for _, branch := range n.Kids[1:] {
		if !f.state.dead {
			v = join(v, f.eval(branch))
		}
		f.state, otherwise = otherwise, f.state
	}
	f.state = f.merge(f.state, otherwise)
	return cmp.Or(v, unknown)
}

func (f *frame) unary(operator string, v *value) *value {
	if operator == "not" {
		return f.negated(v)
	}
	if i, ok := v.integer(); ok && operator == "-" {
		return constantOf(int64(-i))
	}
	return unknown
}

func (f *frame) binary(operator string, left, right *value) *value {
	x, leftNumber := left.integer()
	y, rightNumber := right.integer()
	switch {
	case leftNumber && rightNumber:
		return arithmetic(operator, int64(x), int64(y))
	case operator == "+" && left.is(sequence):
		return boxed(left.box.extended(right))
	case operator == "+" && right.is(sequence):
		return boxed(box{}.extended(left).extended(right))
	case operator == "|" && left.is(mapping):
		return boxed(left.box.updated(right))
	case operator == "+" && left.name.String() == markup:
		return f.concat(left, right.withSafety(safety{escaped: f.bit("xss")}))
	case operator == "+" && !leftNumber && !rightNumber:
		return f.concat(left, right)
	case operator == "%" && left.name.String() == markup:
		return f.percent(left, right.withSafety(safety{escaped: f.bit("xss")}))
	case operator == "%" && (!rightNumber || left.constant != nil):
		return f.percent(left, right)
	case operator == "/" && !leftNumber && !rightNumber:
		path := f.pathJoin(left, right)
		path.name = f.symbols.named("pathlib.Path()")
		return path
	}
	flows := union(left.allFlows(), right.allFlows())
	if len(flows) == 0 {
		return unknown
	}
	if left.is(sequence) || right.is(sequence) {
		if v := f.setOperation(operator, left, right); v != nil {
			return v
		}
	}
	out := &value{flows: flows, datum: &datum{}}
	if operator == "*" {
		return out
	}
	if operator == "|" || operator == "&" {
		return out.withFlows(func(fl *flow) { fl.vague = true })
	}
	return out.withSafety(f.validated())
}

// arithmetic folds small integers, which cannot overflow here.
func arithmetic(operator string, x, y int64) *value {
	var result int64
	switch {
	case operator == "+":
		result = x + y
	case operator == "-":
		result = x - y
	case operator == "*":
		result = x * y
	case operator == "//" && x >= 0 && y > 0:
		result = x / y
	case operator == "%" && x >= 0 && y > 0:
		result = x % y
	default:
		return unknown
	}
	if result > math.MaxInt32 || result < math.MinInt32 {
		return unknown
	}
	return constantOf(result)
}

// derived returns a value that is computed from v, or is a part of it.
func (f *frame) derived(v *value, key string) *value {
	if !v.tainted() {
		return &value{}
	}
	return checked(&value{flows: v.allFlows(), datum: v.datum.child(key)}, f.state.facts)
}

// part returns what a part of v inherits: the input in v itself, not that in its other parts.
func (f *frame) part(v *value, key string) *value {
	return f.derived(&value{flows: v.flows, datum: v.datum}, key)
}

func (f *frame) index(n *syntax.Node) *value {
	v, subscript := f.eval(n.Kids[0]), n.Kids[1]
	if subscript.Kind != syntax.Slice {
		key := f.eval(subscript)
		f.recordChosen(n.Kids[0], v, key, n)
		if v.name != nil && v.name.Source != nil { // request.cookies["role"] is request.cookies.get("role")
			f.checkCall(v.name.child("get").Entry, &call{node: n, callee: v, args: []argument{{value: key}}})
		}
		if found := f.callMethod(v, "__getitem__", n, argument{value: key}); found != nil {
			return found
		}
		if v.isSession() {
			return f.fromSession(key, f.item(v, key))
		}
		if v.is(mapping) && v.box.rest == nil && !v.tainted() {
			f.assume(f.settled(key)) // any other key raises
		}
		return f.item(v, key)
	}
	bounds := [3]*value{}
	for i, bound := range subscript.Kids {
		if bounds[i] = constantOf(none{}); bound != nil {
			bounds[i] = f.eval(bound)
		}
	}
	if bounds[2].constant != (none{}) {
		bounds[0] = unknown
	}
	return f.slice(v, bounds[0], bounds[1])
}

// item evaluates v[key].
func (f *frame) item(v, key *value) *value {
	found := f.entry(v, key)
	if name, isText := key.str(); isText && (v.box == nil || v.box.field(name) == nil) || (v.box == nil || v.is(object)) && key.constant != nil {
		return f.narrowed(found, key)
	}
	return found
}

func (f *frame) entry(v, key *value) *value {
	if text, ok := v.str(); ok {
		if i, ok := key.integer(); ok && isASCII(text) && -len(text) <= i && i < len(text) {
			return constantOf(string(text[(i+len(text))%len(text)]))
		}
		return unknown
	}
	if v.name.String() == "globals()" {
		return cmp.Or(f.membersNamed(f.scope.Module, key), unknown)
	}
	if v.is(object) && v.box.tuple {
		if i, ok := v.box.position(key); ok {
			return v.box.items[i]
		}
	}
	var found *value
	if v.box != nil && (v.box.shape != object || v.isDictionary()) {
		found = v.box.loaded(key)
		if name, fixed := key.printed(); found != nil && (len(v.flows) == 0 && (v.name == nil || found != unknown) || fixed && v.box.field(name) != nil) {
			return found
		}
	}
	out := f.part(v, eachKey)
	if name, fixed := key.printed(); fixed {
		if out = f.part(v, "["+name+"]"); f.convertedOption(v, name) {
			out = out.withSafety(f.validated())
		} else if f.cleanedElsewhere(v, name) {
			out = out.withSafety(unexamined)
		}
	} else if out.datum != nil {
		out.datum = &datum{}
	}
	if v.name != nil {
		out.name = v.name.child("[]")
		if out.tainted() {
			out = f.sanitized(v.name.child("get").Entry, &call{args: []argument{{value: key}}}, out)
		}
	}
	return join(out, found)
}

func isASCII(s string) bool { return !strings.ContainsFunc(s, func(r rune) bool { return r >= 0x80 }) }

func (f *frame) slice(v, low, high *value) *value {
	bounds := func(length int) (from, to int, ok bool) {
		from, fromKnown := bound(low, 0, length)
		to, toKnown := bound(high, length, length)
		return from, max(from, to), fromKnown && toKnown
	}
	if text, ok := v.str(); ok {
		if from, to, ok := bounds(len(text)); ok && isASCII(text) {
			return constantOf(text[from:to])
		}
		return unknown
	}
	if items, ok := v.exact(); ok && len(v.flows) == 0 {
		if from, to, ok := bounds(len(items)); ok {
			return sequenceOf(items[from:to:to]...)
		}
	}
	if v.is(sequence) {
		return manyOf(v.element())
	}
	out := &value{flows: v.allFlows(), datum: &datum{}, name: v.name}
	if low.constant == (none{}) {
		out.text = v.text
	}
	return out
}

func bound(v *value, otherwise, length int) (int, bool) {
	i, ok := v.integer()
	if !ok {
		return otherwise, v.constant == none{}
	}
	if i < 0 {
		i += length
	}
	return min(max(i, 0), length), true
}

func (f *frame) sequence(n *syntax.Node) *value {
	b := box{tuple: n.Kind == syntax.Tuple}
	for _, kid := range n.Kids {
		switch v := f.eval(kid); {
		case kid.Kind == syntax.Star:
			b = b.extended(v)
		case b.rest != nil || len(b.items) == maxParts:
			b.rest = join(b.rest, v.loosened())
		default:
			b.items = append(b.items, v)
		}
	}
	return boxed(b)
}

func (f *frame) dictionary(n *syntax.Node) *value {
	b := box{shape: mapping}
	for _, kid := range n.Kids {
		if kid.Kind != syntax.Pair {
			b = b.updated(f.eval(kid))
			continue
		}
		key, v := f.eval(kid.Kids[0]), f.eval(kid.Kids[1])
		f.keptAs(kid.Kids[0], v)
		if len(b.items) >= maxParts {
			b.rest, b.keys = join(b.rest, v.loosened()), join(b.keys, key.loosened())
		} else {
			b = b.stored(key, v)
		}
	}
	return boxed(b)
}
