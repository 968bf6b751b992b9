package diff

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/evidence/query"
)

// TimeChange is how one role's times in B stand to its times in A.
type TimeChange struct {
	Role string `json:"role"`
	// Timing is B's, over the cases that passed in both trials.
	compare.Timing `json:",embed"`
	Cases          int `json:"cases"`
	LeftOut        int `json:"left_out"`
	// Case is the one that changed most, if that is twice as much as their mean, which would hide it.
	Case *compare.CaseTiming `json:"case,omitzero"`
}

// standsOut is the factor by which a case must outdo the mean of the cases.
const standsOut = 2

func hasTimesToCompare(v *evidence.Verified) bool {
	return compare.Quick(v.Result) && (capture.Timed(v.Plan) || v.Summary.Metrics["repetitions"] != "")
}

func (d *Diff) compareTimes(a, b *evidence.Verified) error {
	if !hasTimesToCompare(a) || !hasTimesToCompare(b) {
		return nil
	}
	comparison, err := compare.Compare([]query.Evidence{{Name: "A", Source: a.Source}, {Name: "B", Source: b.Source}}, compare.Options{TimesOnly: true})
	if errors.Is(err, compare.ErrNoRuns) || errors.Is(err, query.ErrSameTrial) {
		return nil
	} else if err != nil {
		return err
	}
	for _, t := range comparison.Timings {
		if len(t.Sides) != 2 || t.Sides[1].Name != "B" || t.Sides[1].Ratio == nil {
			continue // the role has no time in both, which the verdicts show
		}
		change := TimeChange{Role: t.Part, Timing: t.Sides[1], Cases: t.Cases, LeftOut: t.LeftOut}
		most := slices.MaxFunc(t.PerCase, func(x, y compare.CaseTiming) int { return cmp.Compare(factor(x.Ratio), factor(y.Ratio)) })
		if factor(most.Ratio) >= standsOut*factor(change.Ratio) {
			change.Case = &most
		}
		d.Times = append(d.Times, change)
	}
	slices.SortStableFunc(d.Times, func(x, y TimeChange) int { return cmp.Compare(y.size(), x.size()) })
	return nil
}

func (c TimeChange) size() float64 {
	if c.Case != nil {
		return factor(c.Case.Ratio)
	}
	return factor(c.Ratio)
}

// factor is how many times larger or smaller.
func factor(ratio *compare.Estimate) float64 {
	if ratio == nil {
		return 1
	}
	return max(ratio.Value, 1/ratio.Value)
}

// addCosts lists first the costs that changed by the largest factor.
func (d *Diff) addCosts(costs []Change) {
	changedBy := func(c Change) float64 {
		a, _ := strconv.ParseFloat(c.A, 64)
		b, _ := strconv.ParseFloat(c.B, 64)
		if a*b <= 0 {
			return 1 // it is missing or 0 in a trial, and has no ratio
		}
		return max(a/b, b/a)
	}
	slices.SortStableFunc(costs, func(x, y Change) int { return cmp.Compare(changedBy(y), changedBy(x)) })
	for _, c := range costs {
		d.Costs.add(c.Name, c.A, c.B)
	}
}
