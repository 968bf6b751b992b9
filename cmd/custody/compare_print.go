package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/evidence/query"
)

// shownCases is how many cases a comparison lists one by one.
const shownCases = 12

func (a *app) printCompared(c *compare.Comparison, showSQL bool) {
	var trials [][]string
	for _, trial := range c.Evidence {
		trials = append(trials, []string{trial.Name, trial.Status, strings.Join(trial.Labels, ", ")})
	}
	a.table(trials)
	a.printSections(c)
	if !showSQL {
		return
	}
	for _, statement := range c.Queries {
		a.printf("\n-- %s\n", statement.Gives)
		for line := range strings.Lines(statement.SQL) {
			a.printf("%s\n", strings.TrimSuffix(line, "\n"))
		}
	}
}

func (a *app) printSections(c *compare.Comparison) {
	for _, tasks := range c.Tasks {
		a.printTasks(tasks)
	}
	for _, timings := range c.Timings {
		a.printTimings(timings)
	}
	for _, scores := range c.Scores {
		a.printScores(scores)
	}
	a.printDetections(c)
	if len(c.Notes) > 0 {
		a.printf("\n")
	}
	for _, note := range c.Notes {
		a.printf("%s\n", note)
	}
}

func (a *app) printHeading(part, format string, args ...any) {
	if part != "" {
		part += ": "
	}
	a.printf("\n%s%s\n", part, fmt.Sprintf(format, args...))
}

// printSection prints a table under a heading, without the columns that are empty.
func (a *app) printSection(rows [][]string) {
	kept := make([][]string, len(rows))
	for column := range rows[0] {
		if column > 0 && !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			continue
		}
		for i, row := range rows {
			kept[i] = append(kept[i], row[column])
		}
	}
	for _, row := range kept {
		row[0] = "  " + row[0]
	}
	a.table(kept)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func (a *app) printTasks(t compare.Tasks) {
	a.printHeading(t.Part, "%s, with PAR-2 of %s", counted(t.Cases, "task"), t.Column)
	rows := [][]string{{"", "SOLVED", "WRONG", "TIMED OUT", "OTHER", "UNIQUELY SOLVED", "PAR-2"}}
	for _, s := range t.Sides {
		unique := strconv.Itoa(s.Unique)
		if len(t.Sides) == 1 {
			unique = ""
		}
		rows = append(rows, []string{s.Name, strconv.Itoa(s.Solved), strconv.Itoa(s.Wrong), strconv.Itoa(s.TimedOut), strconv.Itoa(s.Other), unique, optional(s.PAR2, duration)})
	}
	if len(t.Sides) > 1 {
		rows = append(rows, []string{"(virtual best)", strconv.Itoa(t.VirtualBest.Solved), "", "", "", "", optional(t.VirtualBest.PAR2, duration)})
	}
	a.printSection(rows)
	if t.LeftOut > 0 {
		a.printf("  Left out: %s that not every trial has.\n", counted(t.LeftOut, "task"))
	}
}

func (a *app) printTimings(t compare.Timings) {
	spell, ratio := significant, "RATIO"
	if t.IsTime {
		spell, ratio = duration, "SPEED-UP"
	}
	if t.Cases == 0 {
		a.printHeading(t.Part, "%s cannot be compared, since no case was passed by all.", t.Column)
		return
	}
	a.printHeading(t.Part, "%s over %s", t.Column, counted(t.Cases, "case"))
	rows := [][]string{{"", "", "RUNS", "MEDIAN", "QUARTILES", ratio + " (95% INTERVAL)"}}
	if t.Cases <= shownCases {
		for _, c := range t.PerCase {
			quartiles := spell(c.Q1) + " to " + spell(c.Q3)
			if c.Runs == 1 {
				quartiles = ""
			}
			rows = append(rows, []string{c.Case, c.Side, strconv.Itoa(c.Runs), spell(c.Median), quartiles, estimate(c.Ratio, factor)})
		}
	}
	if t.Cases > 1 {
		for _, s := range t.Sides {
			rows = append(rows, []string{"(geometric mean)", s.Name, "", optional(s.Median, spell), "", estimate(s.Ratio, factor)})
		}
	}
	a.printSection(rows)
	if t.Cases > shownCases {
		a.printf("  `custody compare --json` lists each case.\n")
	}
	if t.LeftOut > 0 {
		a.printf("  Left out: %d of %s, in which some run failed or measured 0.\n", t.LeftOut, counted(t.Cases+t.LeftOut, "case"))
	}
	for _, s := range t.Sides {
		if s.Verdict != "" {
			a.printf("  %s\n", timingSentence(t, s))
		}
	}
}

func timingSentence(t compare.Timings, s compare.Timing) string {
	switch s.Verdict {
	case compare.FailedMore:
		return fmt.Sprintf("%s failed %s that %s passed, so this settles nothing.", s.Name, counted(s.Lost, "case"), t.Baseline)
	case compare.BaselineFailedMore:
		return fmt.Sprintf("%s failed %s that %s passed, so this settles nothing.", t.Baseline, counted(s.Won, "case"), s.Name)
	case compare.Faster, compare.Higher:
		return fmt.Sprintf("%s is %s %s than %s, beyond noise.", s.Name, factor(s.Ratio.Value), s.Verdict, t.Baseline)
	case compare.Slower, compare.Lower:
		return fmt.Sprintf("%s is %s %s than %s, beyond noise.", s.Name, factor(1/s.Ratio.Value), s.Verdict, t.Baseline)
	}
	sentence := undecided(s.Verdict, s.Name, t.Baseline, counted(s.Pairs, "repetition"))
	if s.OverCases {
		sentence += " The mean's interval shows only how the cases differ."
	}
	return sentence
}

func undecided(verdict compare.Verdict, name, baseline, pairs string) string {
	if verdict == compare.TooFew {
		return fmt.Sprintf("Too few runs to tell %s from %s: %s.", name, baseline, pairs)
	}
	return fmt.Sprintf("%s and %s are within noise of each other.", name, baseline)
}

func unsettled(failing, other string, runs int) string {
	return fmt.Sprintf("%s failed or gave no value in %s where %s did not, so this settles nothing.", failing, counted(runs, "run"), other)
}

func (a *app) printScores(t compare.Scores) {
	pairs := counted(t.Pairs, strings.TrimSuffix(t.Over, "s"))
	a.printHeading(t.Part, "%s over %s", t.Column, pairs)
	rows := [][]string{{"", "MEAN", "STANDARD ERROR", "DIFFERENCE (95% INTERVAL)"}}
	for _, p := range t.Sides[0].PassAt {
		rows[0] = append(rows[0], "PASS@"+strconv.Itoa(p.K))
	}
	for _, s := range t.Sides {
		row := make([]string, len(rows[0]))
		copy(row, []string{s.Name, optional(s.Mean, significant), optional(s.StdErr, significant), estimate(s.Difference, signed)})
		for i, p := range s.PassAt {
			row[4+i] = significant(p.Value)
		}
		rows = append(rows, row)
	}
	a.printSection(rows)
	for _, s := range t.Sides {
		if s.LeftOut > 0 {
			a.printf("  %s: from %d of %s; %d have no value, and %d none to pair with.\n", s.Name, s.Runs-s.LeftOut, counted(s.Runs, "run"), s.Missing, s.LeftOut-s.Missing)
		}
		if s.Failed > 0 {
			a.printf("  %s: its mean includes %s that did not pass.\n", s.Name, counted(s.Failed, "run"))
		}
	}
	for _, s := range t.Sides {
		switch s.Verdict {
		case "":
		case compare.Higher, compare.Lower:
			a.printf("  %s is %s than %s, beyond noise.\n", s.Name, string(s.Verdict), t.Baseline)
		case compare.FailedMore:
			a.printf("  %s\n", unsettled(s.Name, t.Baseline, s.Lost))
		case compare.BaselineFailedMore:
			a.printf("  %s\n", unsettled(t.Baseline, s.Name, s.Won))
		default:
			a.printf("  %s\n", undecided(s.Verdict, s.Name, t.Baseline, pairs))
		}
	}
}

func (a *app) printDetections(c *compare.Comparison) {
	if len(c.Juliet) == 0 {
		return
	}
	rows := [][]string{{"TRIAL", "TOOL", "WEAKNESS", "TEST CASES", "DETECTED", "MISSED", "UNDECIDED", "FALSE ALARMS", "% DETECTED (95% INTERVAL)", "OFF TARGET", "ONLY IT"}}
	totals := [][]string{{"TRIAL", "TOOL", "% FALSE ALARMS (95% INTERVAL)", "CPU TO BUILD", "CPU TO RUN"}}
	percent := func(share float64) string { return fmt.Sprintf("%.1f", 100*share) }
	offTarget := slices.ContainsFunc(c.Juliet, func(d compare.Detections) bool { return d.FlawedOffTarget+d.FixedOffTarget > 0 })
	rivals := slices.ContainsFunc(c.Juliet, func(d compare.Detections) bool { return d.Tool != c.Juliet[0].Tool || len(c.Evidence) > 1 })
	for _, d := range c.Juliet {
		row := []string{d.Evidence, d.Tool, cmp.Or(d.Weakness, "(all)")}
		for _, n := range []int{d.Testcases, d.Detected, d.Missed, d.Undecided, d.FalseAlarms} {
			row = append(row, strconv.Itoa(n))
		}
		var off, only string
		if offTarget {
			off = fmt.Sprintf("%d / %d", d.FlawedOffTarget, d.FixedOffTarget)
		}
		if rivals {
			only = strconv.Itoa(d.Only)
		}
		rows = append(rows, append(row, estimate(d.DetectionRate, percent), off, only))
		if d.Weakness == "" {
			totals = append(totals, []string{d.Evidence, d.Tool, estimate(d.FalseAlarmRate, percent), optional(d.BuildCPU, duration), optional(d.RunCPU, duration)})
		}
	}
	a.printf("\n")
	a.printSection(rows)
	if offTarget {
		a.printf("  Off target: flawed / fixed variants whose reports were all of other weaknesses. They are no detections, and no false alarms.\n")
	}
	a.printf("\n")
	a.printSection(totals)
}

func optional(x *float64, spell func(float64) string) string {
	if x == nil {
		return ""
	}
	return spell(*x)
}

func estimate(e *compare.Estimate, spell func(float64) string) string {
	switch {
	case e == nil:
		return ""
	case e.Low == nil || e.High == nil:
		return spell(e.Value)
	}
	return fmt.Sprintf("%s (%s to %s)", spell(e.Value), spell(*e.Low), spell(*e.High))
}

func significant(x float64) string { return query.Rounded(x, 4) }

func signed(x float64) string {
	if x > 0 {
		return "+" + significant(x)
	}
	return significant(x)
}

func factor(x float64) string {
	if x >= 1 && x < 10 {
		return fmt.Sprintf("%.2f×", x)
	}
	return query.Rounded(x, 3) + "×"
}

func duration(seconds float64) string {
	if seconds < 1 {
		return significant(1000*seconds) + " ms"
	}
	return significant(seconds) + " s"
}
