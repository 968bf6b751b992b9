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

// leftOut count the runs that gave a quantity no value.
var leftOut = []string{"failed", "missing", "unreadable"}

func (d *Diff) compareMetrics(a, b record.Metrics, measures []check.Measure) {
	var costs []Change
	for _, change := range plandiff.Changes(factsOf(a), factsOf(b)) {
		if isUncounted(change.Name, a, b) {
			continue
		}
		quantity := quantityOf(change.Name)
		named := func(m check.Measure) bool { return m.Name == quantity }
		measured := slices.ContainsFunc(measures, func(m check.Measure) bool { return named(m) && m.Measured })
		declared := slices.ContainsFunc(measures, named)
		timed := !declared && slices.Contains(command.Times, quantity)
		if measured || timed || countsSuperseded(change.Name) || slices.Contains(ownCosts, change.Name) {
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

// countsSuperseded tells of how a trial came about, which a fresh run of its plan does not repeat.
func countsSuperseded(metric string) bool {
	return metric == "superseded" || strings.HasPrefix(metric, "role.") && strings.HasSuffix(metric, ".superseded")
}

// isUncounted reports a count of the runs that a quantity leaves out, which one of the trials lacks because it is of the first format.
func isUncounted(metric string, a, b record.Metrics) bool {
	dot := strings.LastIndexByte(metric, '.') + 1
	count := metric[:dot] + "count"
	bothHaveQuantity := a[count] != "" && b[count] != ""
	return bothHaveQuantity && slices.Contains(leftOut, metric[dot:]) && (a[metric] == "" || b[metric] == "")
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
