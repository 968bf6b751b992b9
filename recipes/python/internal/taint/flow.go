package taint

import (
	"slices"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
)

// The flows of one origin that a value keeps apart. Each has a share, so that none crowds out another.
const (
	maxRemoteFlows = 6
	maxOtherFlows  = 2
)

// flow is one way in which input reaches a value.
type flow struct {
	source *rules.Source
	trail  *step
	safety
	// vague: it went through a call that is not understood, so the value may be any object.
	vague bool
	// guessed: it was once vague, so the input may not be in the value at all.
	guessed bool
	// composed: it was joined with other text.
	composed bool
	// normalized: it is a path with no ".." left, so a prefix check means something.
	normalized bool
	// row: it is one record that a query gave, or a part of one, and not a list of them.
	row bool
}

// passive reports whether a flow says where a value came from, and not that the client of this request chose it.
func (fl flow) passive() bool {
	return fl.source.Origin == rules.Stored || fl.source.Origin == rules.Failure
}

func isActive(fl flow) bool { return !fl.passive() }

// safety is what has been done to input since it arrived.
type safety struct {
	safe    rules.Mask
	escaped rules.Mask // safe until decoded
	without rules.Tokens
}

// unexamined is the safety of input that has passed a check whose strictness is unknown.
var unexamined = safety{without: rules.Unexamined}

// step is a link in a trail, which runs backwards from a value to its source.
type step struct {
	prev *step
	site program.Site
	// The note is verb followed by name; most steps are never reported, so they are not joined yet.
	verb, name string
}

func (s *step) first() *step {
	for s.prev != nil {
		s = s.prev
	}
	return s
}

func (s safety) plus(t safety) safety {
	return safety{s.safe | t.safe, s.escaped | t.escaped, s.without | t.without}
}

// harmless returns the rules that input in this state cannot break.
func (a *Analysis) harmless(s safety) rules.Mask {
	return s.safe | s.escaped | a.rules.SafeWithout(s.without)
}

// weakest returns what holds whether s or t does.
func (a *Analysis) weakest(s, t safety) safety {
	if s == t {
		return s
	}
	both := a.harmless(s) & a.harmless(t)
	return safety{s.safe & t.safe, both &^ (s.safe & t.safe), s.without & t.without}
}

// threats returns the rules that a flow can still break.
func (a *Analysis) threats(fl flow) rules.Mask { return fl.source.Threatens &^ a.harmless(fl.safety) }

// hostile reports whether an attacker may choose v's content freely enough to matter.
func (a *Analysis) hostile(v *value) bool {
	return v.has(func(fl flow) bool { return !fl.passive() && a.threats(fl)&a.rules.Validated != 0 })
}

// covers reports whether every finding that other could give, fl gives too.
func (fl flow) covers(other flow) bool {
	if fl.source.Origin == rules.Stored && fl.source != other.source {
		return false
	}
	return fl.source.Origin == other.source.Origin && other.source.Threatens&^fl.source.Threatens == 0 &&
		fl.plus(other.safety) == other.safety && (!fl.vague || other.vague) && (!fl.guessed || other.guessed) &&
		(fl.composed || !other.composed) && (!fl.normalized || other.normalized)
}

// union keeps one flow of each sort, the earlier where two are alike. It changes neither argument.
func union(flows, more []flow) []flow {
	if len(flows) == 0 {
		return more
	}
	for _, fl := range more {
		if slices.ContainsFunc(flows, func(have flow) bool { return have.covers(fl) }) {
			continue
		}
		flows = slices.DeleteFunc(slices.Clone(flows), fl.covers)
		count := 0
		for _, have := range flows {
			if have.source.Origin == fl.source.Origin {
				count++
			}
		}
		switch {
		case count < maxOtherFlows, (isRemote(fl) || fl.source.Origin == rules.Stored) && count < maxRemoteFlows:
			flows = append(flows, fl)
		case !fl.passive():
			flows = crowded(flows, fl)
		}
	}
	return flows
}

// crowded finds room, in place, for a flow whose origin has used its share.
// Two flows may be harmless for different reasons, so what they have in common may be a danger that neither is:
// a blend is only ever a suspicion, and a flow that is certain keeps its own safety and trail.
func crowded(flows []flow, fl flow) []flow {
	blend := -1
	for i, have := range flows {
		if have.source.Origin != fl.source.Origin {
			continue
		}
		alike := fl
		alike.composed, alike.normalized = have.composed, have.normalized
		switch {
		case have.covers(alike):
			return flows
		case alike.covers(have):
			flows[i] = fl
			return flows
		case have.guessed:
			blend = i
		}
	}
	if fl.guessed = true; blend < 0 {
		return append(flows, fl)
	}
	have := &flows[blend]
	have.safety = safety{have.safe & fl.safe, have.escaped & fl.escaped, have.without & fl.without}
	have.vague = have.vague && fl.vague
	return flows
}

func changed(flows []flow, change func(*flow)) []flow {
	flows = slices.Clone(flows)
	for i := range flows {
		change(&flows[i])
	}
	return flows
}

// rewrite returns v with edit applied to a copy of it and of each of its parts that input reaches.
func (v *value) rewrite(edit func(*value)) *value {
	if !v.tainted() {
		return v
	}
	out := *v
	edit(&out)
	if v.box != nil {
		out.box = v.box.mapped(func(part *value) *value { return part.rewrite(edit) })
	}
	return &out
}

// withFlows returns v with change applied to all its flows.
func (v *value) withFlows(change func(*flow)) *value {
	return v.rewrite(func(part *value) { part.flows = changed(part.flows, change) })
}

func (v *value) withSafety(s safety) *value {
	if v.box == nil && !slices.ContainsFunc(v.flows, func(fl flow) bool { return fl.plus(s) != fl.safety }) {
		return v
	}
	return v.withFlows(func(fl *flow) { fl.safety = fl.plus(s) })
}

// has reports whether a flow in v or in a part of it passes a test.
func (v *value) has(test func(flow) bool) bool {
	return slices.ContainsFunc(v.flows, test) || v.box != nil && slices.ContainsFunc(v.box.flows, test)
}

func (v *value) active() bool { return v.has(isActive) }

func (v *value) withStep(site program.Site, verb, name string) *value {
	return v.withFlows(func(fl *flow) { fl.trail = &step{fl.trail, site, verb, name} })
}

// leavingFunction drops the flows that stay in the function where they began.
func (v *value) leavingFunction() *value {
	from := func(fl flow) bool { return fl.source.Origin == parameterOrigin }
	if !v.has(from) {
		return v
	}
	return v.rewrite(func(part *value) { part.flows = slices.DeleteFunc(slices.Clone(part.flows), from) })
}
