package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/record"
)

var statistics = []string{"count", "median", "mad", "mean", "min", "max"}

// printMetrics prints the plain metrics on a line, and with groups each group on one.
// A tally of zero is left out; a measured zero is a result.
func (a *app) printMetrics(metrics record.Metrics, groups bool) {
	tallies, measured := map[string][]string{}, []string{}
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		dot := strings.LastIndexByte(name, '.')
		switch group, last := name[:max(dot, 0)], name[dot+1:]; {
		case group != "" && !groups:
		case last == "count" && group != "":
			measured = append(measured, group)
		case metrics[name] != "0" && metrics[group+".count"] == "":
			tallies[group] = append(tallies[group], last+" "+string(metrics[name]))
		}
	}
	a.printf("\n%s\n", strings.Join(tallies[""], ", "))
	delete(tallies, "")
	var rows [][]string
	for _, group := range slices.Sorted(maps.Keys(tallies)) {
		rows = append(rows, []string{"  " + group, strings.Join(tallies[group], ", ")})
	}
	a.table(rows)
	if len(measured) > 0 {
		a.printStatistics(metrics, measured)
	}
}

// printStatistics puts the roles' own rows before those of single cases.
func (a *app) printStatistics(metrics record.Metrics, groups []string) {
	slices.SortStableFunc(groups, func(x, y string) int { return strings.Count(x, ".case.") - strings.Count(y, ".case.") })
	heading := []string{"METRIC"}
	for _, statistic := range statistics {
		heading = append(heading, strings.ToUpper(statistic))
	}
	rows := [][]string{nil, heading}
	for _, group := range groups {
		row := []string{group}
		for _, statistic := range statistics {
			row = append(row, string(metrics[group+"."+statistic]))
		}
		if left := leftOut(metrics, group); left != "" {
			rows[1] = append(rows[1][:1+len(statistics)], "LEFT OUT")
			row = append(row, left)
		}
		rows = append(rows, row)
	}
	a.table(rows)
	perCase := slices.ContainsFunc(groups, func(group string) bool { return strings.Contains(group, ".case.") })
	if !perCase && metrics["cases"] != "1" {
		a.printf("\nThere are too many cases to list each one's statistics; `custody query` gives them.\n")
	}
}

// leftOut counts the runs that a quantity's statistics do not stand for.
func leftOut(metrics record.Metrics, group string) string {
	var parts []string
	for _, kind := range []string{"failed", "missing", "unreadable"} {
		if count := metrics[group+"."+kind]; count != "" && count != "0" {
			parts = append(parts, string(count)+" "+kind)
		}
	}
	role, _, _ := strings.Cut(group[:strings.LastIndexByte(group, '.')+1], "case.")
	if count := metrics[role+"superseded"]; count != "" {
		parts = append(parts, string(count)+" superseded in the role")
	}
	return strings.Join(parts, ", ")
}

// warnOfMetrics names the metrics that some runs gave no number for, which is mostly a slip in a pattern.
func (a *app) warnOfMetrics(metrics record.Metrics) {
	var empty, partial, unreadable []string
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		group, isCount := strings.CutSuffix(name, ".count")
		if !isCount || strings.Contains(group, ".case.") {
			continue
		}
		missing, bad := cmp.Or(metrics[group+".missing"], "0"), cmp.Or(metrics[group+".unreadable"], "0")
		if bad != "0" {
			unreadable = append(unreadable, fmt.Sprintf("%s (%s)", group, bad))
		}
		if metrics[name] == "0" && bad == "0" {
			empty = append(empty, group)
		} else if missing != "0" {
			partial = append(partial, fmt.Sprintf("%s (%s)", group, missing))
		}
	}
	warn := func(format string, groups []string) {
		if len(groups) > 0 {
			a.warn(fmt.Sprintf(format, clip(strings.Join(groups, ", "), 300)))
		}
	}
	warn("no run gave a number for %s", empty)
	warn("some runs printed nothing for %s, and its statistics leave them out", partial)
	warn(`some runs printed an unreadable value for %s, such as NaN, and its statistics leave them out; for a number like 12,400, give the metric thousands = ","`, unreadable)
}
