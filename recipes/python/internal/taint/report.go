package taint

import (
	"cmp"
	"slices"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/origin"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

const maxSteps = 24

// place is where a finding stands; there is one finding for each.
type place struct {
	file string
	line int
	rule *rules.Rule
}

// strength orders the findings that compete for a place.
type strength int

const (
	proven strength = iota + 1
	suspected
	fromOperator
	slight
	secondHand
	certain
)

type finding struct {
	candidate.Candidate
	strength strength
}

// claim returns the candidate to fill in for a site, or nil if one at least as strong is there.
func (a *Analysis) claim(rule *rules.Rule, site program.Site, s strength, basis candidate.Basis) *candidate.Candidate {
	return a.claimed(rule, site.Candidate(rule, basis), s)
}

func (a *Analysis) claimed(rule *rules.Rule, c candidate.Candidate, s strength) *candidate.Candidate {
	at := place{c.File, c.Line, rule}
	if have := a.findings[at]; a.quiet || have != nil && have.strength >= s {
		return nil
	}
	a.findings[at] = &finding{c, s}
	return &a.findings[at].Candidate
}

func placeOf(rule *rules.Rule, site program.Site) place {
	return place{site.Scope.Module.Path, site.Scope.Module.File.Line(site.Node.Start), rule}
}

func (a *Analysis) reportMatch(rule *rules.Rule, site program.Site, detail string) {
	if c := a.claim(rule, site, certain, candidate.Match); c != nil {
		c.Message += detail
	}
}

func (a *Analysis) reportDoubtfulMatch(rule *rules.Rule, site program.Site) {
	if c := a.claim(rule, site, suspected, candidate.Suspicion); c != nil {
		c.Severity = "low"
		c.Message += " Nothing nearby shows that security depends on it."
	}
}

// reportRandom reports the place where the number is drawn, since that is what must change.
func (a *Analysis) reportRandom(fl flow, use string) {
	if len(use) > 60 || !isASCII(use) {
		use = "a secret"
	}
	a.reportMatch(a.rules.Rule("weak-random"), fl.trail.first().site, " It reaches "+use+".")
}

// arrival is a flow at a sink.
type arrival struct {
	sink *rules.Sink
	flow
	site program.Site
	what string
	// printed is the line of a template that the site renders, if that is the sink.
	printed *candidate.Step
}

// claimArrival reports an arrival with its trail, and returns the candidate; nil if one as strong is there.
func (a *Analysis) claimArrival(to arrival, s strength) *candidate.Candidate {
	basis := candidate.Trace
	if s == suspected {
		basis = candidate.Suspicion
	}
	var c *candidate.Candidate
	if to.printed == nil {
		c = a.claim(to.sink.Of, to.site, s, basis)
	} else {
		c = a.claimed(to.sink.Of, to.sink.Of.Candidate(basis, to.printed.File, to.printed.Line, 0), s)
	}
	if c == nil {
		return nil
	}
	c.Severity, c.Hardening = cmp.Or(to.sink.Severity, c.Severity), c.Hardening || to.sink.Hardening
	if to.site.Node == nil {
		c.Steps = steps(to.trail)
	} else {
		c.Steps = steps(&step{to.trail, to.site, "reaches ", cmp.Or(to.what, "the sink")})
	}
	if to.printed != nil {
		c.Steps = append(c.Steps, *to.printed)
	}
	return c
}

// reportTrace reports a flow that breaks a rule at a place, whatever the rules' sinks say.
func (f *frame) reportTrace(id string, fl flow, n *syntax.Node, what string) *candidate.Candidate {
	if f.scope.Module.Test {
		return nil
	}
	return f.claimArrival(arrival{sink: &rules.Sink{Of: f.rules.Rule(id)}, flow: fl, site: f.at(n), what: what}, certain)
}

func (f *frame) reportFlow(to arrival) {
	sink, fl := to.sink, to.flow
	switch {
	case fl.source.Origin == rules.Random && sink.Of.Bit == f.bit("weak-random"):
		f.reportRandom(fl, to.what)
		return
	case fl.source.Origin == rules.Stored:
		f.awaitWriter(to)
		return
	}
	s := f.strength(sink, fl)
	if s == 0 {
		return
	}
	c := f.claimArrival(to, s)
	if c == nil {
		return
	}
	c.Message += doubt(sink, fl)
	if f.staysNear(sink, fl) {
		c.Severity, c.Hardening = "low", true
		c.Message += " The route's variable holds no slash, so it climbs one folder at most, or further on Windows."
	}
	switch fl.source.Origin {
	case rules.Local, rules.Environment:
		c.Severity, c.Hardening = milder[c.Severity], true
		c.Message += " The input is " + fl.source.What + ", so this matters where someone less trusted than the program can set it."
	case parameterOrigin:
		c.Severity = milder[c.Severity]
		c.Message += " No caller of this function was found, so the input's origin is unknown."
	}
}

// doubt says why a flow is less than a trace, if it is.
func doubt(sink *rules.Sink, fl flow) string {
	switch {
	case sink.Doubt != "":
		return " " + sink.Doubt
	case fl.without&rules.Unexamined != 0:
		return " The input passes a check whose strictness is unknown."
	case fl.without&rules.Placed != 0 && sink.Of.SafeAfterHost:
		return " The input fills a template whose text is unknown, so it may stand after the host."
	case fl.guessed:
		return " The input passes through a call whose effect is unknown."
	}
	return ""
}

// staysNear reports whether a path is chosen by one segment of a route.
func (a *Analysis) staysNear(sink *rules.Sink, fl flow) bool {
	return fl.without&rules.Segmented != 0 && sink.Of.Bit == a.bit("path-traversal")
}

var milder = map[string]string{"critical": "high", "high": "medium", "medium": "low", "low": "low"}

// strength says what a flow into a sink amounts to; 0 for nothing.
func (f *frame) strength(sink *rules.Sink, fl flow) strength {
	switch origin := fl.source.Origin; {
	case origin == probeOrigin, origin == rules.Failure, f.scope.Module.Test && sink.Of.Hardening:
		return 0
	case origin == parameterOrigin:
		if sink.Uncalled == rules.UncalledAny || sink.Uncalled == rules.UncalledComposed && fl.composed {
			return suspected
		}
		return 0
	case sink.Of.Bit == f.bit("idor"):
		if origin == rules.Remote {
			return suspected
		}
		return 0
	case (origin == rules.Remote || origin == rules.Random) && doubt(sink, fl) != "":
		return suspected
	case f.staysNear(sink, fl), origin == rules.Remote && sink.Hardening:
		return slight
	case origin == rules.Remote, origin == rules.Random:
		return certain
	case f.scope.Module.Test, doubt(sink, fl) != "":
		return 0
	}
	switch cmp.Or(sink.Local, sink.Of.Local) {
	case "ignore":
		return 0
	case "suspicion":
		return suspected
	}
	return fromOperator
}

// steps turns a trail round, with one step a line, and drops the middle of a long one.
func steps(last *step) []candidate.Step {
	var trail []*step
	for s := last; s != nil; s = s.prev {
		trail = append(trail, s)
	}
	slices.Reverse(trail)
	if len(trail) > maxSteps {
		trail = slices.Delete(trail, maxSteps/2, len(trail)-maxSteps/2)
	}
	var out []candidate.Step
	for i, s := range trail {
		next := s.site.Step(s.verb + s.name)
		switch n := len(out); {
		case n == 0 || out[n-1].File != next.File || out[n-1].Line != next.Line:
			out = append(out, next)
		case i == len(trail)-1:
			out = append(out[:max(1, n-1)], next)
		}
	}
	return out
}

// prove reports a sink whose arguments no input can change.
func (f *frame) prove(sink *rules.Sink, n *syntax.Node) {
	if f.quiet || f.attempted[n] || f.scope.Module.Test || n.Kind != syntax.Call {
		return
	}
	f.attempted[n] = true
	proof := origin.Prove(f.program, f.at(n), f.trustEnvironment)
	if len(proof) == 0 {
		return
	}
	if c := f.claim(sink.Of, f.at(n), proven, candidate.Trusted); c != nil {
		c.Severity = "low"
		c.Message = "The arguments of this call are built only from literals and from names that are bound once."
		c.Steps = slices.Concat(proof, []candidate.Step{f.at(n).Step("reaches " + n.Last())})
	}
}
