package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/custody/custody/oracle/check"
	judge "github.com/custody/custody/oracle/command"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/lazy"
)

const maxMetrics = 100

// metric is a [[metric]] table.
type metric struct {
	Name      string `toml:"name"`
	From      string `toml:"from"`
	Pattern   string `toml:"pattern"`
	JSON      string `toml:"json"`
	Thousands string `toml:"thousands"`
	Measured  bool   `toml:"measured"`
}

var metricName = lazy.Regexp(`^[A-Za-z][A-Za-z0-9_]{0,63}$`)

// takenNames stand beside a metric's under "role.NAME.".
var takenNames = slices.Concat(judge.Times, []string{
	"case", "junit", "observations", check.Passed, check.AssertionFailed, check.TestError, check.Timeout, check.BuildFailed, check.Interrupted,
})

func (p *drafter) planMetrics() error {
	for i, m := range p.recipe.Metrics {
		if err := p.addMetric(m); err != nil {
			return p.File.Errorf(planner.Key("metric", i), "%w", err)
		}
	}
	return nil
}

func (p *drafter) hasMetric(name string) bool {
	return slices.ContainsFunc(p.spec.Measures, func(m check.Measure) bool { return m.Name == name })
}

func (p *drafter) addMetric(m metric) error {
	pattern, err := check.Pattern(m.Pattern)
	switch {
	case len(p.spec.Measures) == maxMetrics:
		return fmt.Errorf("more than the limit of %d metrics", maxMetrics)
	case !metricName().MatchString(m.Name):
		return fmt.Errorf("the metric name %q is not allowed: use up to 64 ASCII letters, digits and '_', starting with a letter", m.Name)
	case p.hasMetric(m.Name) || slices.Contains(takenNames, m.Name):
		return fmt.Errorf("the metric name %q is taken; choose another", m.Name)
	case (m.Pattern == "") == (m.JSON == ""):
		return errors.New("a metric needs either a pattern or a json path")
	case err != nil:
		return fmt.Errorf("%w; patterns have RE2's syntax", err)
	case m.Thousands != "" && (utf8.RuneCountInString(m.Thousands) != 1 || !strings.Contains(separators, m.Thousands)):
		return fmt.Errorf(`thousands is %.20q; write the one character between the groups of digits, such as ","`, m.Thousands)
	case pattern.NumSubexp() > 1:
		return errors.New("a metric's pattern may have one group, around the number; write the others as (?:...)")
	}
	measure := check.Measure{Name: m.Name, From: source(cmp.Or(m.From, record.Stdout)), Pointer: m.JSON, Thousands: m.Thousands, Measured: m.Measured}
	if m.Pattern != "" {
		measure.Pattern, measure.Raw = widen(m.Pattern, m.Thousands), asksForControls(m.Pattern)
	}
	if m.JSON != "" && !strings.HasPrefix(m.JSON, "/") {
		measure.Pointer = "/" + strings.NewReplacer("~", "~0", "/", "~1", ".", "/").Replace(m.JSON)
	}
	p.spec.Measures = append(p.spec.Measures, measure)
	return nil
}
