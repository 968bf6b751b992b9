package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/transports/phrase"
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
	a.printUsage(c.Usage)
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

func (a *app) printTasks(t compare.Tasks) {
	a.printHeading(t.Part, "%s, with PAR-2 of %s", phrase.Counted(t.Cases, "task"), t.Column)
	rows := [][]string{{"", "SOLVED", "WRONG", "TIMED OUT", "OTHER", "UNIQUELY SOLVED", "PAR-2"}}
	for _, s := range t.Sides {
		unique := strconv.Itoa(s.Unique)
		if len(t.Sides) == 1 {
			unique = ""
		}
		rows = append(rows, []string{s.Name, strconv.Itoa(s.Solved), strconv.Itoa(s.Wrong), strconv.Itoa(s.TimedOut), strconv.Itoa(s.Other), unique, compare.Optional(s.PAR2, compare.Duration)})
	}
	if len(t.Sides) > 1 {
		rows = append(rows, []string{"(virtual best)", strconv.Itoa(t.VirtualBest.Solved), "", "", "", "", compare.Optional(t.VirtualBest.PAR2, compare.Duration)})
	}
	a.printSection(rows)
	a.printRemarks(t.Omissions())
}

func (a *app) printTimings(t compare.Timings) {
	spell, ratio := compare.Significant, "RATIO"
	if t.IsTime {
		spell, ratio = compare.Duration, "SPEED-UP"
	}
	if t.Cases == 0 {
		a.printHeading(t.Part, "%s cannot be compared, since no case was passed by all.", t.Column)
		return
	}
	a.printHeading(t.Part, "%s over %s", t.Column, phrase.Counted(t.Cases, "case"))
	rows := [][]string{{"", "", "RUNS", "MEDIAN", "QUARTILES", ratio + " (95% INTERVAL)"}}
	if t.Cases <= shownCases {
		for _, c := range t.PerCase {
			quartiles := spell(c.Q1) + " to " + spell(c.Q3)
			if c.Runs == 1 {
				quartiles = ""
			}
			rows = append(rows, []string{c.Case, c.Side, strconv.Itoa(c.Runs), spell(c.Median), quartiles, c.Ratio.Spell(compare.Factor)})
		}
	}
	if t.Cases > 1 {
		for _, s := range t.Sides {
			rows = append(rows, []string{"(geometric mean)", s.Name, "", compare.Optional(s.Median, spell), "", s.Ratio.Spell(compare.Factor)})
		}
	}
	a.printSection(rows)
	if t.Cases > shownCases {
		a.printf("  `custody compare --json` lists each case.\n")
	}
	a.printRemarks(t.Omissions())
	for _, s := range t.Sides {
		if s.Verdict != "" {
			a.printf("  %s\n", t.Sentence(s))
		}
	}
}

func (a *app) printScores(t compare.Scores) {
	a.printHeading(t.Part, "%s over %s", t.Column, t.Extent())
	rows := [][]string{{"", "MEAN", "STANDARD ERROR", "DIFFERENCE (95% INTERVAL)"}}
	for _, p := range t.Sides[0].PassAt {
		rows[0] = append(rows[0], "PASS@"+strconv.Itoa(p.K))
	}
	for _, s := range t.Sides {
		row := make([]string, len(rows[0]))
		copy(row, []string{s.Name, compare.Optional(s.Mean, compare.Significant), compare.Optional(s.StdErr, compare.Significant), s.Difference.Spell(compare.Signed)})
		for i, p := range s.PassAt {
			row[4+i] = compare.Significant(p.Value)
		}
		rows = append(rows, row)
	}
	a.printSection(rows)
	a.printRemarks(t.Omissions())
	for _, s := range t.Sides {
		if s.Verdict != "" {
			a.printf("  %s\n", t.Sentence(s))
		}
	}
}

func (a *app) printUsage(usage []compare.Usage) {
	if len(usage) == 0 {
		return
	}
	a.printHeading("", "Model calls")
	whole := func(n float64) string { return strconv.FormatFloat(n, 'f', 0, 64) }
	rows := [][]string{{"", "MODEL", "CALLS", "INPUT TOKENS", "OUTPUT TOKENS"}}
	var remarks []string
	for _, u := range usage {
		name := strings.TrimPrefix(u.Part+": "+u.Name, ": ")
		rows = append(rows, []string{name, u.Model, strconv.Itoa(u.Calls), compare.Optional(u.InputTokens, whole), compare.Optional(u.OutputTokens, whole)})
		if u.Failed+u.Uncounted > 0 {
			remarks = append(remarks, fmt.Sprintf("%s: of its calls to %s, %d got no answer, and %d an answer with no count of tokens.", name, u.Model, u.Failed, u.Uncounted))
		}
	}
	a.printSection(rows)
	a.printRemarks(remarks)
}

func (a *app) printRemarks(remarks []string) {
	for _, remark := range remarks {
		a.printf("  %s\n", remark)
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
	var astray []string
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
		rows = append(rows, append(row, d.DetectionRate.Spell(percent), off, only))
		if d.Weakness == "" && d.Detected+d.FalseAlarms == 0 && d.FlawedOffTarget > 0 {
			astray = append(astray, d.Tool)
		}
		if d.Weakness == "" {
			totals = append(totals, []string{d.Evidence, d.Tool, d.FalseAlarmRate.Spell(percent), compare.Optional(d.BuildCPU, compare.Duration), compare.Optional(d.RunCPU, compare.Duration)})
		}
	}
	a.printf("\n")
	a.printSection(rows)
	if offTarget {
		a.printf("  Off target: flawed / fixed variants whose reports were all of other weaknesses. They are no detections, and no false alarms.\n")
	}
	for _, tool := range astray {
		a.printf("  No report of %s was on target. If that is a surprise, set its `kinds` against the reasons that `custody show` lists.\n", tool)
	}
	a.printf("\n")
	a.printSection(totals)
}
