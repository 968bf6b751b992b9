package taint

import (
	"cmp"
	"slices"

	"github.com/custody/custody/recipes/python/internal/syntax"
)

func (f *frame) comprehension(n *syntax.Node) *value {
	before := f.fork()
	out := gathering{box: box{each: &quantified{}}, ordered: len(n.Kids) > 1}
	if n.Kid(0).Is(syntax.Pair) {
		out.shape = mapping
	}
	if len(n.Kids) > 1 {
		f.clauses(n, 1, &out, true, true)
	}
	// Its variables and its filters end with it; a walrus inside it does not.
	for _, clause := range n.Kids {
		if clause.Kind != syntax.For {
			continue
		}
		for target := range clause.Kids[0].All() {
			if v := f.scope.Variables[target.Text]; v != nil && target.Kind == syntax.Name {
				f.state.vars[v.Slot] = before.vars[v.Slot]
			}
		}
	}
	f.state = f.merge(before, f.state)
	if out.rest = cmp.Or(out.rest, unknown).loosened(); out.ordered && out.shape == sequence && out.rest.tainted() {
		return boxed(out.inOrder())
	}
	return boxed(out.box)
}

// gathering is the result of a comprehension while it runs.
type gathering struct {
	box
	// ordered: every loop ran element by element, so made lists the results in their order.
	ordered bool
	made    []made
}

// made is an element of a comprehension. It is certain if no filter can have left it out.
type made struct {
	*value
	certain bool
}

// inOrder returns the sequence with its positions. One that an element may leave stands for its successor too.
func (g *gathering) inOrder() box {
	tail := &box{}
	for _, element := range slices.Backward(g.made) {
		longer := &box{items: append([]*value{element.value}, tail.items...), rest: tail.rest}
		if !element.certain {
			longer = joinBoxes(longer, tail)
		}
		tail = longer
	}
	tail.each = g.each
	return *tail
}

// clauses runs a comprehension from clause i on. unfiltered says that no element has been left out,
// and certain that this one has not.
func (f *frame) clauses(n *syntax.Node, i int, out *gathering, unfiltered, certain bool) {
	if i == len(n.Kids) {
		element := n.Kids[0]
		if element.Kind == syntax.Pair {
			out.keys, element = join(out.keys, f.eval(element.Kids[0]).loosened()), element.Kids[1]
		}
		v := f.eval(element)
		if out.ordered = out.ordered && len(out.made) < maxUnrolled; out.ordered {
			out.made = append(out.made, made{v, certain})
		}
		yes, no := f.implied(v, true), f.implied(v, false)
		if out.rest == nil {
			out.each.some = yes
		}
		out.rest, out.each.some = join(out.rest, v), f.either(out.each.some, yes)
		if unfiltered {
			out.each.all, out.each.none = both(out.each.all, both(yes, lifted(yes))), both(out.each.none, both(no, lifted(no)))
		}
		return
	}
	clause := n.Kids[i]
	if clause.Kind != syntax.For {
		skipped := f.split(f.eval(clause))
		if !f.state.dead {
			f.clauses(n, i+1, out, false, certain && skipped.dead)
		}
		f.state = f.merge(f.state, skipped)
		return
	}
	iterable := f.iterable(clause.Kids[1])
	items, ok := f.unrolled(iterable)
	if !ok {
		items, out.ordered = []*value{iterable.element()}, false
	}
	f.loopDepth++
	for _, item := range items {
		f.assign(clause.Kids[0], item)
		f.clauses(n, i+1, out, unfiltered, certain)
	}
	f.loopDepth--
}
