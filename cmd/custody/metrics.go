package main

import (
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
	rows := [][]string{nil, append([]string{"METRIC"}, strings.Fields(strings.ToUpper(strings.Join(statistics, " ")))...)}
	for _, group := range groups {
		row := []string{group}
		for _, statistic := range statistics {
			row = append(row, string(metrics[group+"."+statistic]))
		}
		rows = append(rows, row)
	}
	a.table(rows)
}

// warnOfEmptyMetrics names what no run gave a number for, which is mostly a slip in a pattern.
func (a *app) warnOfEmptyMetrics(metrics record.Metrics) {
	var empty []string
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		if group, isCount := strings.CutSuffix(name, ".count"); isCount && metrics[name] == "0" && !strings.Contains(group, ".case.") {
			empty = append(empty, group)
		}
	}
	if len(empty) > 0 {
		a.warn("no run gave a number for " + clip(strings.Join(empty, ", "), 300))
	}
}
