package juliet

import (
	"slices"

	"github.com/custody/custody/recipes/internal/planner"
)

const quietDiagnostics = "The compiler is told not to quote source lines, so that the evidence holds no text of the suite."

// intervene records how every tool departs from running the suite as it came.
func (r *recipe) intervene(p *planner.Planner, cases []*testCase, needs support) {
	p.Intervene("driver", "custody's main calls one role of the unchanged case. It stands in for the suite's main, and seeds rand with 1 in place of the time.")
	p.Intervene("diagnostics", quietDiagnostics)
	if needs.forceBranch {
		p.Intervene("forced-branch", "globalReturnsTrueOrFalse, which flow 12 calls to flip a coin, is replaced by a function that returns 1.")
	}
	isFed := func(c *testCase) bool {
		return slices.ContainsFunc(r.Feeds, func(f feed) bool { return c.matchesAny(f.pattern) })
	}
	if r.Oracle == "arithmetic" || slices.ContainsFunc(cases, isFed) {
		p.Intervene("fed-input", "Cases that read standard input or the environment get the values that the plan lists for them.")
	}
	for _, t := range r.Tools {
		if t.analyses() {
			p.Intervene("one-role-analysed", "Tool "+t.Name+": it reads one role's files at a time, with the other role left out by the suite's own macro, and without the support code.")
		} else if *t.FixedAddresses {
			p.Intervene("fixed-addresses", "Tool "+t.Name+": address randomisation is off for each run. Where the machine refuses, the label addresses-randomised says so.")
		}
	}
}

// intervene records what the tuned build does differently from a separate one.
func (t *tuner) intervene(p *planner.Planner) {
	tool := "Tool " + t.tool.Name + ": "
	if t.dispatched {
		p.Intervene("dispatcher", tool+"both roles of many cases are linked into one program, which runs one role in each process. "+
			"Cases that depend on memory layout, and those that break a shared build, are built separately.")
	}
	if t.precompiled {
		p.Intervene("precompiled-headers", tool+"the headers that several files include are compiled once.")
	}
	if t.merged {
		p.Intervene("shared-translation-units", tool+"unchanged files of different cases that include the same headers are compiled together, "+
			"without optimisation, with their private names made unique and their macros undone after each.")
	}
}
