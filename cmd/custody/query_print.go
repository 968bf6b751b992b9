package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/query"
)

// sayWhatIsMissing goes to standard error, beside a result in any format.
func (a *app) sayWhatIsMissing(read query.TableRead) {
	switch {
	case read.Hidden > 0 && read.Seen == 0:
		a.warn(fmt.Sprintf("%s: --where hides all %d rows, so none stands behind the result", read.Table, read.Hidden))
	case read.Hidden > 0:
		a.say("%s: --where hides %d of %d rows", read.Table, read.Hidden, read.Hidden+read.Seen)
	}
	if read.Null > 0 {
		var counts []string
		for _, column := range slices.Sorted(maps.Keys(read.NullIn)) {
			counts = append(counts, fmt.Sprintf("%s in %d", column, read.NullIn[column]))
		}
		a.say("%s: %d of %d rows lack a value, and aggregates skip NULL: %s", read.Table, read.Null, read.Seen, strings.Join(counts, ", "))
	}
	if read.Superseded > 0 && read.Table != "attempts" {
		a.say("%s: %d earlier attempts were superseded; the table attempts holds them", read.Table, read.Superseded)
	}
}

func (a *app) printTables(tables []query.Table) {
	for _, table := range tables {
		var names []string
		for _, column := range table.Columns {
			name := query.Spell(column.Name)
			if column.Alias != "" {
				name += " (" + query.Spell(column.Alias) + ")"
			}
			names = append(names, name)
		}
		a.printf("%s: one row for each %s\n", table.Name, table.Holds)
		a.printList(names)
	}
	a.printf("Aggregates beside SQLite's own:\n")
	a.printList(query.Functions())
}

// printList wraps words to the width of a terminal.
func (a *app) printList(words []string) {
	line := " "
	for i, word := range words {
		if i < len(words)-1 {
			word += ","
		}
		if len(line)+len(word) >= 100 {
			a.printf("%s\n", line)
			line = " "
		}
		line += " " + word
	}
	a.printf("%s\n\n", line)
}

func writeResultTable(result *query.Result, w io.Writer) error {
	rows := [][]string{result.Columns}
	for _, cells := range result.Rows {
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = clip(query.Rounded(cell, query.ShownDigits), 200)
			if cell == nil {
				row[i] = "NULL"
			}
		}
		rows = append(rows, row)
	}
	checked := &checkedWriter{Writer: w}
	(&app{stdout: checked}).table(rows)
	return checked.err
}
