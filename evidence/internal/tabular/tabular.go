// Package tabular writes a table as CSV, Markdown or LaTeX. Its cells stay text in each.
package tabular

import (
	"bufio"
	"encoding/csv"
	"io"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/internal/escape"
)

// Table has a cell under each heading in every row.
type Table struct {
	Headings []string
	Rows     [][]Cell
}

// Cell is text to show.
type Cell struct {
	Text string
	// Number aligns a column to the right, if all its other cells are numbers or empty.
	Number bool
	Bold   bool
}

// CSV writes the table with a line of headings.
func (t Table) CSV(w io.Writer) error {
	buffer := bufio.NewWriter(w)
	out := csv.NewWriter(buffer)
	var fields []string
	for row := range t.all {
		fields = fields[:0]
		for _, cell := range row {
			fields = append(fields, csvField(cell))
		}
		if len(fields) == 1 && fields[0] == "" {
			out.Flush()
			buffer.WriteString("\"\"\n") // pandas and R skip a blank line
		} else if err := out.Write(fields); err != nil {
			return err
		}
	}
	return buffer.Flush()
}

func csvField(cell Cell) string {
	// A format can put any text around a number. One such as -1e-9 needs no guard.
	if cell.Number && strings.Trim(cell.Text, "0123456789.eE+-") == "" {
		return cell.Text
	}
	return escape.Spreadsheet(cell.Text)
}

// all yields the headings, and then each row.
func (t Table) all(yield func([]Cell) bool) {
	if yield(t.headings()) {
		slices.Values(t.Rows)(yield)
	}
}

func (t Table) headings() []Cell {
	cells := make([]Cell, len(t.Headings))
	for i, heading := range t.Headings {
		cells[i].Text = heading
	}
	return cells
}

// alignments chooses left or right for each column.
func (t Table) alignments(left, right string) []string {
	alignments := make([]string, len(t.Headings))
	for i := range alignments {
		numbers := slices.ContainsFunc(t.Rows, func(row []Cell) bool { return row[i].Number })
		words := slices.ContainsFunc(t.Rows, func(row []Cell) bool { return !row[i].Number && row[i].Text != "" })
		alignments[i] = left
		if numbers && !words {
			alignments[i] = right
		}
	}
	return alignments
}

// markUp escapes each cell, and puts the bold ones between before and after.
func markUp(row []Cell, escaped func(string) string, before, after string) []string {
	texts := make([]string, len(row))
	for i, cell := range row {
		texts[i] = escaped(cell.Text)
		if cell.Bold && strings.TrimSpace(cell.Text) != "" {
			texts[i] = before + strings.TrimSpace(texts[i]) + after
		}
	}
	return texts
}

// Markdown writes the table as GitHub reads one.
func (t Table) Markdown(w io.Writer) error {
	out := bufio.NewWriter(w)
	line := func(texts []string) { out.WriteString("| " + strings.Join(texts, " | ") + " |\n") }
	line(markUp(t.headings(), escape.Markdown, "", ""))
	line(t.alignments("---", "--:"))
	for _, row := range t.Rows {
		line(markUp(row, escape.Markdown, "**", "**"))
	}
	return out.Flush()
}

// LaTeX writes a tabular environment, which needs the package booktabs.
func (t Table) LaTeX(w io.Writer) error {
	out := bufio.NewWriter(w)
	line := func(row []Cell) {
		text := strings.Join(markUp(row, escape.LaTeX, `\textbf{`, `}`), " & ")
		// The \\ or the rule before it would take a leading [ or * for its own argument.
		if start := strings.TrimSpace(text); strings.HasPrefix(start, "[") || strings.HasPrefix(start, "*") {
			text = "{}" + text
		}
		out.WriteString(text + " \\\\\n")
	}
	out.WriteString(`\begin{tabular}{` + strings.Join(t.alignments("l", "r"), "") + "}\n\\toprule\n")
	line(t.headings())
	out.WriteString("\\midrule\n")
	for _, row := range t.Rows {
		line(row)
	}
	out.WriteString("\\bottomrule\n\\end{tabular}\n")
	return out.Flush()
}
