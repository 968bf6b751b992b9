package compare

import (
	"slices"
	"strconv"
)

// Timings compares a time, or another positive cost, over the cases that every side passed each time.
type Timings struct {
	Part   string `json:"part"`
	Column string `json:"column"`
	// IsTime says that a Ratio is a speed-up: the baseline's value over the side's. Otherwise it is the side's over the baseline's.
	IsTime   bool   `json:"is_time"`
	Baseline string `json:"baseline"`
	Cases    int    `json:"cases"`
	LeftOut  int    `json:"left_out"`
	// Sides holds the geometric means over the cases.
	Sides   []Timing     `json:"sides"`
	PerCase []CaseTiming `json:"per_case"`
}

// Timing is one side over all the cases.
type Timing struct {
	Name string `json:"name"`
	// Median is the geometric mean of the cases' medians.
	Median *float64  `json:"median"`
	Ratio  *Estimate `json:"ratio"`
	// Pairs counts the repetitions that the side and the baseline both have.
	Pairs int `json:"pairs"`
	// OverCases says that there were too few of them, so the interval shows how the cases differ, not how the runs do.
	OverCases bool    `json:"interval_over_cases"`
	Verdict   Verdict `json:"verdict"`
	// Lost counts the cases that the baseline passed with a value and the side did not, and Won the reverse.
	Lost int `json:"lost"`
	Won  int `json:"won"`
}

// CaseTiming is one side on one case. Its spread is from the first quartile to the third.
type CaseTiming struct {
	Case   string    `json:"case"`
	Side   string    `json:"side"`
	Runs   int       `json:"runs"`
	Median float64   `json:"median"`
	Q1     float64   `json:"q1"`
	Q3     float64   `json:"q3"`
	Ratio  *Estimate `json:"ratio"`
}

func isTime(column string) bool { return column == "wall_s" || column == "cpu_s" }

const usableSQL = "coalesce(passed and x > 0, false)"

// Each run is paired with the baseline's of the same repetition, which ran beside it, so drift cancels.
const pairedSQL = `, left_out as materialized (
  select part, case_name, min(passed and x is not null) filter (where side = baseline) as baseline_passed
  from points left join sides using (part, side) group by part, case_name
  having (min(` + usableSQL + `) filter (where sides) and count(sides) filter (where repetition = 1) = max(sides)) is not true
), kept as not materialized (
  select * from points cross join sides using (part, side)
  where not exists (select 1 from left_out) or (part, case_name) in (select part, case_name from left_out) is not true
), bases as materialized (
  select part, case_name, repetition, x as base from kept where sides > 1 and side = baseline
), paired as not materialized (
  select *, iif(side != baseline, ln({ratio}), null) as log_ratio from kept left join bases using (part, case_name, repetition)
)`

const perCaseSQL = `
select part, case_name, side, count(*) as runs, median(x) as median, quantile(x, 0.25) as q1, quantile(x, 0.75) as q3,
  exp(trimmed_mean(log_ratio)) as ratio, exp(trimmed_low(log_ratio)) as low, exp(trimmed_high(log_ratio)) as high
from paired group by part, case_name, side order by min(min(position)) over (partition by part, case_name), place`

// A repetition of all the cases is one observation: what slows the machine slows neighbouring cases alike.
const overallSQL = `, over_repetitions as (
  select part, side, count(r) as pairs, trimmed_mean(r) as r, trimmed_low(r) as r_low, trimmed_high(r) as r_high
  from (select part, side, avg(log_ratio) as r from paired where side != baseline group by part, side, repetition) group by part, side
), over_cases as (
  select part, side, count(*) as cases, geomean(m) as median, ci_low(c) as c_low, ci_high(c) as c_high
  from (select part, side, median(x) as m, avg(log_ratio) as c from paired group by part, side, case_name order by part, side) group by part, side
), failures as (
  select part, side, sum(baseline_passed and not own) as lost, sum(own and not baseline_passed) as won
  from (select part, side, baseline_passed, min(passed and x is not null) as own
    from points cross join left_out using (part, case_name) where exists (select 1 from left_out) group by part, side, case_name) group by part, side
)
select part, side, baseline, cases, coalesce(cases_left_out, 0) as left_out,
  median, coalesce(pairs, 0) as pairs, coalesce(lost, 0) as lost, coalesce(won, 0) as won, exp(r) as ratio,
  exp(iif(pairs >= {fewest}, r_low, c_low)) as low, exp(iif(pairs >= {fewest}, r_high, c_high)) as high
from sides left join failures using (part, side) left join over_repetitions using (part, side) left join over_cases using (part, side)
  left join (select part, count(*) as cases_left_out from left_out group by part) using (part)
order by place`

func (c *comparer) addTimings(column string) error {
	from, admitted, ratio := c.ofRuns(column), "max("+usableSQL+")", "1.0 * x / base"
	if isTime(column) {
		ratio = "base / x"
	}
	earlier := len(c.Notes)
	noise := c.noiseOf(column)
	paired := c.prelude(from, admitted) + fill(pairedSQL, "{ratio}", ratio)
	overall, err := c.state(column+" over all cases", paired+fill(overallSQL, "{fewest}", strconv.Itoa(fewestToTell)))
	if err != nil {
		return err
	}
	var rows []row
	if c.listsCases(overall) {
		if rows, err = c.state(column+" of each case", paired+perCaseSQL); err != nil {
			return err
		}
	}
	perCase := map[string][]CaseTiming{}
	for _, r := range rows {
		perCase[r.text("part")] = append(perCase[r.text("part")], CaseTiming{
			r.text("case_name"), r.text("side"), r.count("runs"), *r.number("median"), *r.number("q1"), *r.number("q3"), r.estimate("ratio"),
		})
	}
	for _, part := range byPart(overall) {
		first := part[0]
		t := Timings{
			Part: first.text("part"), Column: column, IsTime: isTime(column), Baseline: first.text("baseline"),
			Cases: first.count("cases"), LeftOut: first.count("left_out"), PerCase: perCase[first.text("part")],
		}
		for _, r := range part {
			t.Sides = append(t.Sides, t.side(r, noise))
		}
		c.Timings = append(c.Timings, t)
	}
	err = c.noteRefused(from, admitted, "no run passed with a value above 0")
	if isTime(column) {
		c.TimeNotes = append(c.TimeNotes, c.Notes[earlier:]...)
	}
	return err
}

func (c *comparer) listsCases(overall []row) bool {
	return c.opts.MostListed == 0 || slices.ContainsFunc(overall, func(r row) bool { return r.count("cases") <= c.opts.MostListed })
}

// drift is how far a machine's speed is taken to wander between runs that did not take turns. No interval can show it.
const drift = 0.05

// noiseOf is the ratios that mean no difference. It notes what bears on them.
func (c *comparer) noiseOf(column string) span {
	if !isTime(column) || len(slices.Concat(c.roles...)) == 1 {
		return span{1, 1}
	}
	for _, note := range c.disturbances {
		c.note("%s", note)
	}
	if len(c.turns) == 0 {
		return span{1, 1}
	}
	for _, note := range c.turns {
		c.note("%s", note)
	}
	c.note("So times within %g%% of each other count as noise.", 100*drift)
	return span{1 / (1 + drift), 1 + drift}
}

func (t *Timings) side(r row, noise span) Timing {
	s := Timing{Name: r.text("side"), Median: r.number("median"), Ratio: r.estimate("ratio"), Pairs: r.count("pairs"), Lost: r.count("lost"), Won: r.count("won")}
	if s.Name == t.Baseline {
		return s
	}
	s.OverCases = s.Pairs < fewestToTell && s.Ratio != nil && s.Ratio.Low != nil
	s.Verdict = judge(s.Ratio, noise, s.Pairs, Higher, Lower)
	if t.IsTime {
		s.Verdict = judge(s.Ratio, noise, s.Pairs, Faster, Slower)
	}
	// Only a time is known to be worse when it is larger.
	switch {
	case s.Lost > 0 && s.Verdict != Slower:
		s.Verdict = FailedMore
	case s.Won > 0 && s.Verdict != Faster:
		s.Verdict = BaselineFailedMore
	}
	return s
}
