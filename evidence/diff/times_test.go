package diff_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/evidence/diff"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/oracle/record"
)

func TestTheSlowdownComesFirst(t *testing.T) {
	const recipe = `timing = true
repetitions = 5
batch = 10
role = [{ name = "a-steady", run = ["true"] }, { name = "z-changed", run = ["true"] }]
case = [{ name = "c{n}", matrix = { n = ["1", "2", "3", "4", "5", "6", "7", "8"] } }]
[runtime]
`
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	timed := func(trial string, slow func(record.Step) bool) *evidence.Verified {
		return trialtest.Invent(t, dir, trial, recipe, func(step record.Step, o *record.Observation) {
			o.ElapsedNS = new(10_000_000 + random.Int64N(300_000))
			if step.Role == "z-changed" && slow(step) {
				*o.ElapsedNS *= 30
			}
		})
	}
	between := func(a, b *evidence.Verified) *diff.Diff {
		d, err := diff.Compare(a, b, diff.Options{Limit: 10})
		trialtest.Check(t, err)
		return d
	}
	before := timed("before", func(record.Step) bool { return false })

	d := between(before, timed("all", func(record.Step) bool { return true }))
	first, second := d.Times[0], d.Times[1]
	if slowdown := 1 / first.Ratio.Value; first.Role != "z-changed" || first.Verdict != compare.Slower || slowdown < 29 || slowdown > 31 || first.Case != nil {
		t.Errorf("the first change is %+v, by %v", first, slowdown)
	}
	if second.Verdict != compare.WithinNoise || !d.Same || !strings.Contains(d.Costs.First[0].Name, "z-changed") {
		t.Errorf("the rest is %+v, with the costs %v", second, d.Costs.First)
	}

	d = between(before, timed("one", func(step record.Step) bool { return step.Name == "c5" }))
	if worst := d.Times[0].Case; worst == nil || worst.Case != "c5" || worst.Ratio.Value > 1.0/29 {
		t.Errorf("the mean hides the slow case: %+v", d.Times[0])
	}
	if d = between(before, before); len(d.Times) > 0 {
		t.Errorf("a trial differs from itself: %+v", d.Times)
	}
}
