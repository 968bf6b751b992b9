package diff

import (
	"slices"
	"strings"

	"github.com/custody/custody/capture/plandiff"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/command"
	"github.com/custody/custody/oracle/record"
)

// ownCosts are the metrics in which custody itself counts a trial's use of models.
var ownCosts = []string{"model_calls", "reused_calls", "input_tokens", "output_tokens", "tokens_saved"}

// valueStatistics sum up a quantity's values. The others count runs, which is an outcome even of a measurement.
var valueStatistics = []string{"sum", "mean", "min", "max", "median", "mad"}

func (d *Diff) compareMetrics(a, b record.Metrics, measures []check.Measure) {
	var costs []Change
	for _, change := range plandiff.Changes(factsOf(a), factsOf(b)) {
		quantity := quantityOf(change.Name)
		named := func(m check.Measure) bool { return m.Name == quantity }
		measured := slices.ContainsFunc(measures, func(m check.Measure) bool { return named(m) && m.Measured })
		declared := slices.ContainsFunc(measures, named)
		timed := !declared && slices.Contains(command.Times, quantity)
		if measured || timed || slices.Contains(ownCosts, change.Name) {
			costs = append(costs, Change{change.Name, change.A, change.B})
			continue
		}
		d.Metrics.add(change.Name, change.A, change.B)
		if declared && !slices.Contains(d.Unmarked, quantity) {
			d.Unmarked = append(d.Unmarked, quantity)
		}
	}
	d.addCosts(costs)
}

// quantityOf is NAME in "role.ROLE.NAME.mean" and its like, or "".
func quantityOf(metric string) string {
	words := strings.Split(metric, ".")
	if len(words) < 2 || !slices.Contains(valueStatistics, words[len(words)-1]) {
		return ""
	}
	return words[len(words)-2]
}

func factsOf(metrics record.Metrics) plandiff.Facts {
	facts := plandiff.Facts{}
	for name, value := range metrics {
		facts[name] = string(value)
	}
	return facts
}
