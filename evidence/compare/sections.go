package compare

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/custody/custody/evidence/query"
)

// section adds one part of the answer.
type section func(*comparer) error

func (c *comparer) addSections() error {
	if c.opts.Trace {
		if err := c.addPlaces(); err != nil {
			return err
		}
	}
	if c.opts.Metric != "" {
		return c.addMetric(c.opts.Metric)
	}
	if c.juliet {
		return c.addDetections()
	}
	times := c.times(c.limitedColumn())
	if c.limited || c.failures {
		return c.add(append(times, c.othersThanTimes()...))
	}
	if err := c.add(c.othersThanTimes()); err != nil || len(c.Scores) > 0 {
		return err
	}
	return c.add(times)
}

// mostAtOnce bounds the memory that the sections' queries take together.
const mostAtOnce = 4

// add works the sections out side by side, and keeps their order.
func (c *comparer) add(sections []section) error {
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostAtOnce))
	parts, errs := make([]*Comparison, len(sections)), make([]error, len(sections))
	for i, add := range sections {
		own := *c
		own.Comparison = &Comparison{Evidence: c.Evidence, Places: c.Places}
		parts[i] = own.Comparison
		group.Go(func() error {
			errs[i] = add(&own)
			return nil
		})
	}
	_ = group.Wait() // which error is told must not depend on which came first
	for i, part := range parts {
		if errs[i] != nil {
			return errs[i]
		}
		c.takeIn(part)
	}
	return nil
}

func (c *comparer) takeIn(part *Comparison) {
	c.Tasks = append(c.Tasks, part.Tasks...)
	c.Timings = append(c.Timings, part.Timings...)
	c.Scores = append(c.Scores, part.Scores...)
	c.Queries = append(c.Queries, part.Queries...)
	c.Outcomes = append(c.Outcomes, part.Outcomes...)
	c.TimeNotes = append(c.TimeNotes, part.TimeNotes...)
	for _, note := range part.Notes {
		c.note("%s", note)
	}
}

// times says who solved what, before any time, so that a failure is seen first.
func (c *comparer) times(column string) (sections []section) {
	if c.failures || !c.timed {
		sections = append(sections, func(c *comparer) error { return c.addTasks(column) })
	}
	return append(sections, func(c *comparer) error { return c.addTimings(column) })
}

func (c *comparer) othersThanTimes() (sections []section) {
	if c.opts.TimesOnly {
		return nil
	}
	sections = append(sections, func(c *comparer) error {
		if err := c.addSamples(); err != nil {
			c.note("Evaluation logs are left out: %v.", err)
		}
		return nil
	})
	for _, column := range c.columns {
		if strings.HasPrefix(column.Name, "metric.") {
			sections = append(sections, func(c *comparer) error { return c.addColumn(column.Name) })
		}
	}
	if c.failures && !c.limited {
		sections = append(sections, func(c *comparer) error { return c.addScores(c.ofRuns("passed")) })
	}
	return sections
}

func (c *comparer) addMetric(name string) error {
	column, err := c.resolve(name)
	switch {
	case err != nil && name == sampleScore:
		if err := c.addSamples(); err != nil || len(c.Scores) > 0 {
			return err
		}
		return errors.New("--metric score: no output is an evaluation's log, and no metric has that name")
	case err != nil:
		return fmt.Errorf("--metric: %w", err)
	case isTime(column):
		return c.add(c.times(column))
	}
	return c.addColumn(column)
}

// addColumn compares a cost by ratios, which weigh small and large cases alike, and a score by differences.
func (c *comparer) addColumn(column string) error {
	least, err := c.ask("select min(" + query.Spell(column) + ") > 0 as positive from runs")
	if err != nil {
		return err
	}
	isCost := column == "peak_bytes" || (c.timed && column != "passed")
	if isCost && least[0].count("positive") == 1 {
		return c.addTimings(column)
	}
	return c.addScores(c.ofRuns(column))
}
