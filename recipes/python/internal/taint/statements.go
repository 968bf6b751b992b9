package taint

import (
	"cmp"
	"slices"

	"github.com/custody/custody/recipes/python/internal/syntax"
)

const (
	maxPasses         = 5  // over a loop's body, in search of a fixed point
	maxUnrolled       = 24 // constant elements over which a loop runs one by one
	maxUnrolledInputs = 6  // the same, where some are input
)

func (f *frame) exec(n *syntax.Node) {
	if n == nil || f.state.dead {
		return
	}
	if f.work++; f.work > entryWork {
		return
	}
	if f.catching && n.Kind != syntax.Block {
		f.raises = f.merge(f.raises, f.state)
	}
	switch n.Kind {
	case syntax.Block:
		for _, statement := range n.Kids {
			f.exec(statement)
		}
	case syntax.If:
		otherwise := f.split(f.eval(n.Kids[0]))
		f.exec(n.Kids[1])
		f.state, otherwise = otherwise, f.state
		f.exec(n.Kids[2])
		f.state = f.merge(otherwise, f.state)
	case syntax.For:
		f.forLoop(n)
	case syntax.While:
		f.loop(n.Kids[1], n.Kids[2], func() *state { return f.split(f.eval(n.Kids[0])) })
	case syntax.Try:
		f.try(n)
	case syntax.Match:
		f.match(n)
	case syntax.Class:
		f.bind(n.Text, f.defineClass(n))
	case syntax.Func:
		if def := f.scope.Module.ScopeOf(n); !def.Decorated("setter") && !def.Decorated("deleter") { // the name stays the property's
			f.bind(n.Text, f.eval(n))
			f.register(def)
		}
	case syntax.Import, syntax.ImportFrom:
		f.importName(n)
	default:
		f.simple(n)
	}
}

func (f *frame) simple(n *syntax.Node) {
	switch n.Kind {
	case syntax.Assign:
		v := f.eval(n.Kids[0])
		for _, target := range n.Kids[1:] {
			f.assignNoted(target, v)
		}
		f.checkDefault(n)
	case syntax.Annotated:
		if n.Kids[2] != nil {
			f.assignNoted(n.Kids[0], f.eval(n.Kids[2]))
		}
	case syntax.Augmented:
		f.augment(n)
	case syntax.Return:
		f.returnStatement(n)
	case syntax.Raise:
		f.raise(n)
	case syntax.Assert:
		f.assume(f.implied(f.eval(n.Kids[0]), true))
	case syntax.Break:
		f.breaks, f.state.dead = f.merge(f.breaks, f.state), true
	case syntax.Continue:
		f.continues, f.state.dead = f.merge(f.continues, f.state), true
	case syntax.Delete:
		f.delete(n)
	case syntax.Global, syntax.Nonlocal:
	default:
		f.statement = n
		f.eval(n)
	}
}

// assignNoted is assign for a place where the trail should show it.
func (f *frame) assignNoted(target *syntax.Node, v *value) {
	if v.tainted() {
		f.keptAs(target, v)
		v = v.withStep(f.at(target), "is assigned", "")
	}
	f.assign(target, v)
}

func (f *frame) augment(n *syntax.Node) {
	old, operand := f.eval(n.Kids[0]), f.eval(n.Kids[1])
	if operand.tainted() {
		f.keptAs(n.Kids[0], operand)
		operand = operand.withStep(f.at(n), "is added", "")
	}
	if old.is(sequence) && !old.box.tuple && n.Text == "+" {
		f.mutate(n.Kids[0], old.holding(old.box.extended(operand)))
		return
	}
	f.assign(n.Kids[0], f.binary(n.Text, old, operand))
}

func (f *frame) delete(n *syntax.Node) {
	for _, target := range n.Kids {
		if target.Kind != syntax.Index {
			continue
		}
		if holder := f.eval(target.Kids[0]); holder.is(sequence) || holder.is(mapping) {
			f.mutate(target.Kids[0], holder.holding(holder.box.popped(f.eval(target.Kids[1]))))
		}
	}
}

const returnedBy = "is returned by "

func (f *frame) returnStatement(n *syntax.Node) {
	v := constantOf(none{})
	if n.Kids[0] != nil {
		v = f.eval(n.Kids[0])
	}
	if f.state.dead {
		return
	}
	if f.handler != nil && n.Kids[0] != nil {
		f.checkRevealed(n.Kids[0], n)
	}
	if v.tainted() {
		f.returned(v, n)
		v = v.withStep(f.at(n), returnedBy, f.scope.Node.Text)
	}
	f.leave(v)
}

// leave ends the current path with a result.
func (f *frame) leave(v *value) {
	switch {
	case f.scope.Generator:
	case f.result == nil:
		f.result = v
	default:
		f.result = f.correlatedItems(join(f.result, v), onPath{f.result, f.returns.facts}, onPath{v, f.state.facts})
	}
	truth, known := v.truth()
	if !known || truth {
		f.ifTrue = f.merge(f.ifTrue, &state{facts: both(f.state.facts, f.implied(v, true))})
	}
	if !known || !truth {
		f.ifFalse = f.merge(f.ifFalse, &state{facts: both(f.state.facts, f.implied(v, false))})
	}
	f.returns, f.state.dead = f.merge(f.returns, f.state), true
}

// unrolled returns the elements of a short iterable whose length is known.
func (f *frame) unrolled(iterable *value) ([]*value, bool) {
	items, ok := iterable.exact()
	if text, isText := iterable.str(); isText && len(text) <= maxUnrolled {
		for _, c := range text {
			items = append(items, constantOf(string(c)))
		}
		ok = true
	}
	fixed := !slices.ContainsFunc(items, func(v *value) bool { return v.constant == nil && !v.is(sequence) || v.tainted() })
	few := f.loopDepth == 0 && len(items) <= maxUnrolledInputs && len(iterable.flows) == 0 && iterable.tainted()
	return items, ok && f.loopDepth < 2 && len(items) > 0 && len(items) <= maxUnrolled && (fixed || few)
}

func (f *frame) forLoop(n *syntax.Node) {
	iterable := f.iterable(n.Kids[1])
	items, ok := f.unrolled(iterable)
	if !ok {
		element := iterable.element()
		f.loop(n.Kids[2], n.Kids[3], func() *state {
			exhausted := f.fork()
			f.assignNoted(n.Kids[0], element)
			return exhausted
		})
		return
	}
	f.looping(n.Kids[3], func() {
		for _, item := range items {
			f.assignNoted(n.Kids[0], item)
			f.iterate(n.Kids[2])
		}
	})
}

// looping gives a loop its own break and continue, then runs its else clause.
func (f *frame) looping(otherwise *syntax.Node, run func()) {
	outerBreaks, outerContinues := f.breaks, f.continues
	f.breaks, f.continues = nil, nil
	f.loopDepth++
	run()
	f.loopDepth--
	breaks := f.breaks
	f.breaks, f.continues = outerBreaks, outerContinues
	f.exec(otherwise)
	f.state = f.merge(f.state, breaks)
}

func (f *frame) iterate(body *syntax.Node) {
	f.exec(body)
	f.state, f.continues = f.merge(f.state, f.continues), nil
}

// loop runs body until the state at its head is stable. enter starts a pass and returns the state that leaves instead.
func (f *frame) loop(body, otherwise *syntax.Node, enter func() *state) {
	f.looping(otherwise, func() {
		head := f.fork()
		var ofEveryElement []fact
		for pass := range max(1, maxPasses+1-f.loopDepth) {
			enter()
			f.iterate(body)
			if pass == 0 && !f.state.dead {
				ofEveryElement = lifted(f.state.facts)
			}
			next := f.merge(f.clone(head), f.state)
			stable := slices.EqualFunc(head.vars, next.vars, f.equivalent)
			head, f.state = next, f.clone(next)
			if stable {
				break
			}
		}
		f.state = enter()
		f.assume(ofEveryElement)
	})
}

func (f *frame) try(n *syntax.Node) {
	outerRaises, outerCatching, outerThrown := f.raises, f.catching, f.thrown
	f.raises, f.catching, f.thrown = f.fork(), true, nil
	f.exec(n.Kids[0])
	raised, thrown := f.raises, f.thrown
	f.raises, f.catching, f.thrown = outerRaises, outerCatching, outerThrown
	if f.catching {
		f.raises = f.merge(f.raises, raised)
	}
	f.exec(n.Kids[1])
	after := f.state
	for _, handler := range n.Kids[3:] {
		f.state = f.clone(raised)
		thrown = f.handle(handler, thrown)
		after = f.merge(after, f.state)
	}
	f.throw(thrown...)
	if !after.dead {
		f.state = after
		f.exec(n.Kids[2])
		return
	}
	f.state = raised
	f.exec(n.Kids[2])
	f.state.dead = true
}

func (f *frame) match(n *syntax.Node) {
	subject := f.eval(n.Kids[0])
	var after *state
	for _, clause := range n.Kids[1:] {
		fits := f.pattern(clause.Kids[0], subject)
		remaining := f.split(fits)
		if clause.Kids[1] != nil && !f.state.dead {
			remaining = f.merge(remaining, f.split(f.eval(clause.Kids[1])))
		}
		f.exec(clause.Kids[2])
		after = f.merge(after, f.state)
		f.state = remaining
	}
	f.state = cmp.Or(f.merge(after, f.state), f.state)
}

// pattern binds a pattern's captures and returns whether it fits.
func (f *frame) pattern(n *syntax.Node, subject *value) *value {
	switch n.Kind {
	case syntax.Name:
		f.assignNoted(n, subject)
		return constantOf(true)
	case syntax.Star:
		return f.pattern(n.Kids[0], subject)
	case syntax.Walrus:
		f.assignNoted(n.Kids[0], subject)
		return f.pattern(n.Kids[1], subject)
	case syntax.Set:
		return f.alternatives(n.Kids, subject)
	case syntax.Tuple, syntax.Unknown:
		if n.Text == "int" || n.Text == "float" {
			subject = subject.withSafety(f.validated())
		}
		for i, kid := range n.Kids {
			if _, exact := subject.exact(); exact && n.Kind == syntax.Tuple && !slices.ContainsFunc(n.Kids, isStar) {
				f.pattern(kid, f.item(subject, constantOf(int64(i))))
			} else {
				f.pattern(kid, &value{flows: subject.allFlows(), datum: &datum{}})
			}
		}
		return unknown
	default:
		return f.equal(subject, f.eval(n))
	}
}

func isStar(n *syntax.Node) bool { return n.Kind == syntax.Star }

func (f *frame) alternatives(patterns []*syntax.Node, subject *value) *value {
	var fitting *state
	for _, pattern := range patterns {
		fits := f.pattern(pattern, subject)
		if truth, known := fits.truth(); truth {
			return fits
		} else if !known {
			fitting = f.merge(fitting, &state{facts: f.implied(fits, true)})
		}
	}
	if fitting == nil {
		return constantOf(false)
	}
	return implying(fitting.facts, nil)
}
