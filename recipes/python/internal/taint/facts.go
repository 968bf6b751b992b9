package taint

import (
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python/internal/rules"
)

const maxFacts = 32

// datum is the identity of an object. Checks attach to it rather than to a
// variable, so they follow copies, and mutations reach every alias.
type datum struct {
	parent *datum
	// key says how it comes from its parent: ".name" or "[key]" for a part, "(call)" for a result.
	key      string
	children map[string]*datum
}

const (
	eachKey      = "*"           // any one element or character
	sourceKey    = "source"      // a source itself
	sameKey      = "(same)"      // the text up to case, white space and encoding
	withoutKey   = "(without)"   // the text less the character that follows in the key
	composedKey  = "(joined)"    // the text together with fixed text
	normalKey    = "(normpath )" // the path with ".." resolved, as propagated names it
	splitPathKey = "(split /)"   // all the pieces of a path
	originKey    = ".origin"     // a URL's scheme, host and port, put together again
)

// child gives the same datum whenever the same part of d is read.
func (d *datum) child(key string) *datum {
	if d == nil || key == eachKey || key == composedKey {
		return &datum{parent: d, key: key}
	}
	if d.children[key] == nil {
		if d.children == nil {
			d.children = map[string]*datum{}
		}
		d.children[key] = &datum{parent: d, key: key}
	}
	return d.children[key]
}

// computed reports whether d was computed from the whole of its parent.
func (d *datum) computed() bool { return d.parent != nil && d.key[0] == '(' }

// spelled returns what d is merely another spelling of, or d.
func (d *datum) spelled() *datum {
	for d != nil && d.key == sameKey {
		d = d.parent
	}
	return d
}

func (d *datum) isHost() bool {
	d = d.spelled()
	return d != nil && d.parent != nil && (d.key == ".netloc" || d.key == ".hostname" || d.key == ".host" || d.key == originKey)
}

// originOf returns the identity of text whose only input is one URL's host, scheme and port; nil for any other.
func originOf(parts []*value) *datum {
	host := slices.IndexFunc(parts, func(part *value) bool { return part.datum.isHost() })
	if host < 0 {
		return nil
	}
	url := parts[host].datum.spelled().parent
	for i, part := range parts {
		d := part.datum.spelled()
		if d != nil && d.key == composedKey {
			d = d.parent
		}
		if i != host && part.tainted() && (d == nil || d.parent != url || d.key != ".scheme" && d.key != ".port") {
			return nil
		}
	}
	return &datum{parent: url, key: originKey}
}

// fact says that a datum has passed a check.
type fact struct {
	datum *datum
	safety
}

// test is what a value's truth implies.
type test struct{ ifTrue, ifFalse []fact }

func implying(ifTrue, ifFalse []fact) *value {
	if len(ifTrue)+len(ifFalse) == 0 {
		return unknown
	}
	return &value{test: &test{ifTrue, ifFalse}}
}

func known(facts []fact, d *datum) (safety, bool) {
	for _, f := range facts {
		if f.datum == d {
			return f.safety, true
		}
	}
	return safety{}, false
}

// both returns the facts that hold when two lists do.
func both(facts, more []fact) []fact {
	if len(more) == 0 {
		return facts
	}
	facts = slices.Clone(facts)
	for _, f := range more {
		if i := slices.IndexFunc(facts, func(have fact) bool { return have.datum == f.datum }); i >= 0 {
			facts[i].safety = facts[i].plus(f.safety)
		} else {
			facts = append(facts, f)
		}
	}
	return facts[max(0, len(facts)-maxFacts):]
}

// either returns the facts that hold when one of two lists does.
func (a *Analysis) either(facts, others []fact) []fact {
	if slices.Equal(facts, others) {
		return facts
	}
	var shared []fact
	for _, f := range facts {
		if other, ok := known(others, f.datum); ok {
			shared = append(shared, fact{f.datum, a.weakest(f.safety, other)})
		}
	}
	return shared
}

// implied returns the facts that hold when v is true, or false. Input that is false is empty, and so harmless.
func (a *Analysis) implied(v *value, truth bool) []fact {
	switch {
	case v.test != nil && truth:
		return v.test.ifTrue
	case v.test != nil:
		return v.test.ifFalse
	case truth || v.box != nil:
		return nil
	}
	return a.settled(v)
}

// validated is the state of input that is one of a known set of values.
func (a *Analysis) validated() safety {
	return safety{safe: a.rules.Validated, without: rules.AllCharacters | rules.Unexamined}
}

// settled returns the facts that hold when v is one of a known set of values.
func (a *Analysis) settled(v *value) []fact {
	return a.passed(v, a.validated().plus(safety{safe: a.bit("unbounded-size") | a.bit("privilege-from-request")}))
}

// passed returns the facts that hold when v passes a check that gives it this safety.
func (a *Analysis) passed(v *value, s safety) []fact {
	facts := about(v, s)
	if v.datum.isHost() {
		facts = both(facts, a.hostChecked(v))
	}
	return facts
}

// hostChecked returns facts about the URL whose host v is.
func (a *Analysis) hostChecked(v *value) []fact {
	return upstream(v.datum.spelled().parent, safety{safe: a.rules.AfterHost | a.bit("trust-boundary")})
}

// about returns a fact about v and about what it is merely another spelling of.
func about(v *value, s safety) []fact {
	if v.datum == nil || !v.tainted() || s == (safety{}) {
		return nil
	}
	facts := []fact{{v.datum, s}}
	for d := v.datum; d.parent != nil && len(facts) < maxFacts; d = d.parent {
		if taken, ok := strings.CutPrefix(d.key, withoutKey); ok {
			s = safety{without: s.without & rules.AllCharacters &^ rules.Token(taken)}
		} else if d.key == normalKey && staysBelow(v, s) {
			s = safety{without: rules.DotDot | rules.LeadingSlash | rules.LeadingSlashes}
		} else if d.key != sameKey {
			break
		}
		facts = append(facts, fact{d.parent, s})
	}
	return facts
}

// staysBelow reports whether a normalised path that passes a check is known neither to climb nor to be absolute.
func staysBelow(path *value, s safety) bool {
	const both = rules.DotDot | rules.LeadingSlash
	return !slices.ContainsFunc(path.flows, func(fl flow) bool { return (fl.without|s.without)&both != both })
}

// upstream returns a fact about d and all that it was computed from.
func upstream(d *datum, s safety) []fact {
	if d == nil {
		return nil
	}
	facts := []fact{{d, s}}
	for ; d.computed() && len(facts) < maxFacts; d = d.parent {
		facts = append(facts, fact{d.parent, s})
	}
	return facts
}

// lifted turns facts that hold for every element into facts about the whole.
func lifted(facts []fact) []fact {
	var whole []fact
	for _, f := range facts {
		if f.datum.key == eachKey && f.datum.parent != nil {
			whole = append(whole, fact{f.datum.parent, f.safety})
		}
	}
	return whole
}

// checked returns v as it is once the facts hold.
func checked(v *value, facts []fact) *value {
	if len(facts) == 0 || v == nil || !v.tainted() {
		return v
	}
	if s, ok := known(facts, v.datum); ok {
		return v.withSafety(s)
	}
	if v.box == nil || !v.box.has(func(part *value) bool { return concerns(facts, part) }) {
		return v
	}
	out := *v
	out.box = v.box.mapped(func(part *value) *value { return checked(part, facts) })
	return &out
}

// concerns reports whether a fact is about input in v or in a part of it.
func concerns(facts []fact, v *value) bool {
	if !v.tainted() {
		return false
	}
	_, ok := known(facts, v.datum)
	return ok || v.box != nil && v.box.has(func(part *value) bool { return concerns(facts, part) })
}
