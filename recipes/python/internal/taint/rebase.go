package taint

import "slices"

// rebase carries a summary's outcome over from the inputs that it was computed for to those of another call.
type rebase struct {
	data   map[*datum]*datum
	trails map[*step]*step
}

// independent reports whether nothing in an outcome refers to the inputs of its call.
func (o *outcome) independent() bool {
	return o.thrown == nil && (o.result == nil || o.result.datum == nil && o.result.test == nil && o.mutated == nil && o.facts == nil)
}

// summaryOf keeps an outcome without the trails that led to its call, which would otherwise stay in memory for good.
func summaryOf(out *outcome, given inputs) *summary {
	if out.independent() {
		return &summary{outcome: *out}
	}
	bare, stubs := inputs{data: given.data}, map[*step]*step{}
	for _, trail := range given.trails {
		if stubs[trail] == nil {
			stubs[trail] = &step{site: trail.site}
		}
		bare.trails = append(bare.trails, stubs[trail])
	}
	if len(stubs) > 0 {
		out = (&summary{*out, given}).applied(bare)
	}
	return &summary{*out, bare}
}

func (s *summary) applied(now inputs) *outcome {
	if s.independent() {
		return &s.outcome
	}
	r := rebase{map[*datum]*datum{}, map[*step]*step{}}
	for i, old := range s.data {
		r.data[old] = now.data[i]
	}
	for i, old := range s.data {
		for old, current := old.parent, now.data[i].parent; old != nil && r.data[old] == nil; old = old.parent {
			// Nothing that the callee learnt about an ancestor may reach the first caller's.
			if r.data[old] = current; current == nil {
				r.data[old] = &datum{}
			} else {
				current = current.parent
			}
		}
	}
	for i, old := range s.trails {
		r.trails[old] = now.trails[i]
	}
	return &outcome{result: r.value(s.result), mutated: r.values(s.mutated), thrown: r.values(s.thrown), facts: r.facts(s.facts), relays: s.relays}
}

func (r rebase) values(values []*value) []*value {
	values = slices.Clone(values)
	for i, v := range values {
		values[i] = r.value(v)
	}
	return values
}

func (r rebase) value(v *value) *value {
	if v == nil || v.datum == nil && v.test == nil && !v.tainted() {
		return v
	}
	out := *v
	out.datum = r.datum(v.datum)
	out.flows = changed(v.flows, func(fl *flow) { fl.trail = r.trail(fl.trail) })
	if v.test != nil {
		out.test = &test{r.facts(v.test.ifTrue), r.facts(v.test.ifFalse)}
	}
	if v.box != nil {
		out.box = v.box.mapped(r.value)
		out.box.each = nil
	}
	return &out
}

func (r rebase) facts(facts []fact) []fact {
	facts = slices.Clone(facts)
	for i := range facts {
		facts[i].datum = r.datum(facts[i].datum)
	}
	return facts
}

// datum gives what the callee made a new identity, as a second run would.
func (r rebase) datum(d *datum) *datum {
	if d == nil || d.key == sourceKey {
		return d
	}
	if r.data[d] == nil {
		if r.data[d] = (&datum{}); d.parent != nil {
			r.data[d] = r.datum(d.parent).child(d.key)
		}
	}
	return r.data[d]
}

// trail splices the steps inside the callee onto this call's trail. One that began inside stays as it is.
func (r rebase) trail(last *step) *step {
	var inner []*step
	for s := last; s != nil; s = s.prev {
		trail, entered := r.trails[s]
		if !entered {
			if len(inner) < maxInnerSteps {
				inner = append(inner, s)
			}
			continue
		}
		for _, s := range slices.Backward(inner) {
			trail = &step{trail, s.site, s.verb, s.name}
		}
		return trail
	}
	return last
}
