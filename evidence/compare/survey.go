package compare

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
)

// survey is what decides the sections.
type survey struct {
	// timed and juliet hold for every trial, failures for some run.
	timed, juliet, failures bool
	// limited says that every trial's results depend on its times, as with cpu_time or exclusive cores.
	limited bool
	// cpuLimited says that every trial limits processor time, not only the time on the clock.
	cpuLimited bool
	// callsModels holds for some trial.
	callsModels bool
	// cases and repetitions are the most that one role has.
	cases, repetitions int
	// roles holds each trial's, in its order.
	roles   [][]string
	columns []query.Column
	// turns says why the sides did not take turns, and disturbances what else may have moved their times.
	turns, disturbances []string
}

func (c *comparer) surveyTrials() error {
	if err := c.db.Check(); err != nil {
		return err
	}
	c.timed, c.limited, c.juliet, c.cpuLimited = true, true, true, true
	c.columns = c.db.Tables()[0].Columns
	processors := map[string]bool{}
	for _, name := range c.db.Names() {
		v, err := c.db.Verified(name)
		if err != nil {
			return err
		}
		c.Evidence = append(c.Evidence, Trial{Name: name, Status: v.Trial.Status(), Labels: v.Summary.Labels})
		c.timed = c.timed && v.Plan.Serial
		c.callsModels = c.callsModels || v.Plan.CallsModels
		c.limited = c.limited && capture.Timed(v.Plan)
		c.juliet = c.juliet && oracle.KindOf(v.Plan).GroupNoun == "weakness"
		for _, runtime := range v.Plan.Runtimes {
			c.cpuLimited = c.cpuLimited && runtime.Limits.CPUTimeNS > 0
		}
		c.noteTrial(name, v)
		for _, context := range v.Summary.Contexts {
			if context.CPU != "" {
				processors[context.CPU] = true
			}
		}
	}
	if len(processors) > 1 {
		c.turns = append(c.turns, "The runs had different processors: "+strings.Join(slices.Sorted(maps.Keys(processors)), "; ")+".")
	}
	if len(c.Evidence) > 1 {
		c.turns = append(c.turns, "The trials did not take turns.")
	}
	return nil
}

func (c *comparer) noteTrial(name string, v *evidence.Verified) {
	if status := v.Trial.Status(); status != ledger.StatusComplete {
		c.note("%s is %s. What it did not observe counts as not passed.", name, status)
	}
	var counts []string
	excluded := v.Excluded()
	for _, reason := range slices.Sorted(maps.Keys(excluded)) {
		counts = append(counts, fmt.Sprintf("%s %s", reason, excluded[reason]))
	}
	if len(counts) > 0 {
		c.note("The plan of %s left out cases: %s.", name, strings.Join(counts, ", "))
	}
	if !c.opts.TimesOnly {
		for _, disturbance := range evidence.Disturbances(v.Result) {
			c.disturbances = append(c.disturbances, name+": "+disturbance)
		}
	}
	var origins []string
	for _, origin := range v.Summary.AdoptedFrom {
		origins = append(origins, origin.Trial)
	}
	switch {
	case len(origins) > 0:
		c.turns = append(c.turns, fmt.Sprintf("The roles of %s did not take turns: it adopted runs from %s.", name, strings.Join(origins, ", ")))
	case !v.Plan.Serial:
		c.turns = append(c.turns, fmt.Sprintf("The roles of %s did not take turns, since its recipe lacks timing = true.", name))
	}
}

const rolesSQL = `select evidence, role, sum(superseded) as superseded, sum(not passed and not superseded) as failed, count(wall_s) as observed,
  sum(repetition = 1 and not superseded) as cases, max(repetition) as repetitions
from attempts group by evidence, role order by min(_rowid_)`

func (c *comparer) surveyRuns() error {
	rows, err := c.ask(rolesSQL)
	if err != nil {
		return err
	}
	c.roles = make([][]string, len(c.Evidence))
	for i := range c.Evidence {
		trial, observed := &c.Evidence[i], 0
		for _, r := range rows {
			if r.text("evidence") != trial.Name {
				continue
			}
			trial.Superseded += r.count("superseded")
			observed += r.count("observed")
			c.failures = c.failures || r.count("failed") > 0
			c.cases, c.repetitions = max(c.cases, r.count("cases")), max(c.repetitions, r.count("repetitions"))
			if r.count("cases") > 0 {
				c.roles[i] = append(c.roles[i], r.text("role"))
			}
		}
		if observed == 0 {
			return fmt.Errorf("%s %w", trial.Name, ErrNoRuns)
		}
		if trial.Superseded > 0 {
			c.note("%s", trial.SupersededNote())
		}
	}
	return nil
}

// ErrNoRuns is a trial in which no process was timed, such as an audit.
var ErrNoRuns = errors.New("holds no runs to compare; `custody diff` compares any two trials, and `custody query` reads findings")

// limitedColumn is the time that the limits apply to.
func (s *survey) limitedColumn() string {
	if s.cpuLimited && !s.timed {
		return "cpu_s"
	}
	return "wall_s"
}

func (s *survey) has(column string) bool {
	return slices.ContainsFunc(s.columns, func(c query.Column) bool { return c.Name == column || c.Alias == column })
}
