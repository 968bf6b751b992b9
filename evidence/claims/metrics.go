package claims

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/lazy"
)

// countOf returns a metric that counts something, or 0.
func countOf(metrics record.Metrics, name string) int {
	n, _ := strconv.Atoi(string(metrics[name]))
	return n
}

func (e *Evidence) count(metric string) int { return countOf(e.Metrics, metric) }

var statistic = lazy.Regexp(`^(role\..+)\.(sum|mean|median|mad|min|max)$`)

// coverage says, of a statistic that some runs gave no value to, how many did.
func (e *Evidence) coverage(metric string) string {
	match := statistic().FindStringSubmatch(metric)
	if match == nil {
		return ""
	}
	return partOf(e.count(match[1]+".count"), e.runsUnder(match[1]), "runs")
}

// runsUnder counts the runs of the role, or of the role on the case, that a quantity's name begins with.
func (e *Evidence) runsUnder(quantity string) int {
	for role := quantity; strings.Contains(role, "."); {
		role = role[:strings.LastIndex(role, ".")]
		if _, isRole := e.Metrics[role+".observations"]; !isRole {
			continue
		}
		if rest := quantity[len(role):]; strings.HasPrefix(rest, ".case.") {
			return max(1, e.count("repetitions"))
		}
		return e.count(role+".observations") + e.count(role+".interrupted")
	}
	return 0
}

// partOf is "" unless something is left out.
func partOf(part, whole int, what string) string {
	if part >= whole {
		return ""
	}
	return fmt.Sprintf("from %d of %d %s", part, whole, what)
}

// optionalMetrics are those that only some trials have, by the last part of their names.
var optionalMetrics = strings.Fields(`both_pass expected unexpected both_fail unobserved repetitions unstable superseded
	junit.tests junit.passed junit.failed junit.errors junit.skipped count sum mean median mad min max failed missing unreadable`)

// mayLack reports whether a metric that the evidence lacks is one that another trial
// could have. The absence of any other name shows only that it is misspelt.
func (e *Evidence) mayLack(metric string) bool {
	return slices.ContainsFunc(optionalMetrics, func(last string) bool {
		owner, ends := strings.CutSuffix(metric, "."+last)
		return metric == last || (ends && (e.Metrics[owner+".observations"] != "" || e.Metrics[owner+".count"] != ""))
	})
}

// metricMap is all the metrics of one piece of evidence, for names that an
// expression puts together. It treats each as if it had been written out.
type metricMap struct {
	traits.Mapper
	j        *judgement
	evidence string
}

func (j *judgement) metricMap(e *Evidence) *metricMap {
	all := make(map[string]any, len(e.Metrics))
	for name, number := range e.Metrics {
		all[name] = celNumber(number)
	}
	return &metricMap{types.NewStringInterfaceMap(types.DefaultTypeAdapter, all), j, e.Name}
}

func (m *metricMap) Find(key ref.Val) (ref.Val, bool) {
	found := m.j.lookUp(reference{m.evidence, fmt.Sprint(key.Value())})
	if found.err != nil {
		return m.j.cel.fail(found.err), true
	}
	m.j.cel.partial = addRemarks(m.j.cel.partial, found.partial...)
	return m.Mapper.Find(key)
}

func (m *metricMap) Contains(key ref.Val) ref.Val {
	has, err := m.j.has(reference{m.evidence, fmt.Sprint(key.Value())})
	if err != nil {
		return m.j.cel.fail(err)
	}
	return types.Bool(has)
}

// has reports whether the evidence has a metric, unless its absence would prove nothing.
func (j *judgement) has(r reference) (bool, error) {
	e := j.evidence[r.name]
	if _, has := e.Metrics[r.metric]; e.Problem == "" && (has || e.mayLack(r.metric)) {
		return has, nil
	}
	return false, j.lookUp(r).err
}
