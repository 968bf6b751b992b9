package taint

import (
	"cmp"
	"slices"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file reports each caller of a helper that hands its argument to a sink as it is. Each is a fault
// to be mended on its own, and the one finding at the sink would hide all but the first.
// Where the caller builds the text, that is the line to mend, and the helper has no finding.

const maxRelays = 8

// relay says that a function passes a parameter on to a sink unchanged.
type relay struct {
	slot int
	sink *rules.Sink
	site program.Site
	what string
}

// caller is the finding at a call of such a function, and the sink that it leads to.
type caller struct {
	candidate.Candidate
	sink place
	// composed: it joins the input with other text.
	composed bool
}

// relayed reports whether v is a parameter as the caller gave it, and notes where it goes.
func (f *frame) relayed(v *value, r relay) bool {
	r.slot = slices.IndexFunc(f.given, func(given *value) bool { return given.datum != nil && given.datum.spelled() == v.datum.spelled() })
	if r.slot >= 0 && len(f.relays) < maxRelays && !slices.ContainsFunc(f.relays, func(have relay) bool {
		return have.slot == r.slot && have.sink.Of == r.sink.Of
	}) {
		f.relays = append(f.relays, r)
	}
	return r.slot >= 0
}

// checkRelays notes a call whose arguments the callee hands to a sink.
func (f *frame) checkRelays(relays []relay, args []argument, n *syntax.Node) {
	if callee := n.Kid(0); callee.Is(syntax.Name) && f.scope.Owner(callee.Text).IsFunction() && f.scope.Owner(callee.Text).Variables[callee.Text].Bindings[0].Kind != syntax.ImportFrom {
		return // a call of whatever a variable holds has no fault of its own
	}
	for _, r := range relays {
		v, at := args[r.slot].value, placeOf(r.sink.Of, f.at(n))
		i := slices.IndexFunc(v.flows, func(fl flow) bool { return f.traces(r.sink, fl) })
		if _, seen := f.callers[at]; i < 0 || f.relayed(v, r) || seen || f.quiet {
			continue
		}
		c := f.at(n).Candidate(r.sink.Of, candidate.Trace)
		c.Severity = cmp.Or(r.sink.Severity, c.Severity)
		c.Steps = steps(&step{&step{v.flows[i].trail, f.at(n), "is passed to ", n.Last()}, r.site, "reaches ", r.what})
		f.callers[at] = caller{c, placeOf(r.sink.Of, r.site), v.flows[i].composed}
	}
}

// traces reports whether a flow into a sink is a trace from a request.
func (f *frame) traces(sink *rules.Sink, fl flow) bool {
	return isRemote(fl) && !sink.Of.Hardening && f.threats(fl)&sink.Of.Bit != 0 && f.strength(sink, fl) == certain
}

// sharedCallers returns the calls that share their sink with another or build its text, and drops the findings that the latter replace.
func (a *Analysis) sharedCallers() []candidate.Candidate {
	count := map[place]int{}
	for _, c := range a.callers {
		count[c.sink]++
	}
	var found []candidate.Candidate
	var replaced []place
	for at, c := range a.callers {
		if a.findings[at] != nil || count[c.sink] == 1 && !c.composed {
			continue
		}
		found = append(found, c.Candidate)
		if atSink := a.findings[c.sink]; atSink != nil && atSink.Basis == candidate.Trace && atSink.Steps[0] == c.Steps[0] {
			replaced = append(replaced, c.sink)
		}
	}
	for _, at := range replaced {
		delete(a.findings, at)
	}
	return found
}
