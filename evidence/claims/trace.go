package claims

import (
	html "html/template"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/internal/figure"
	"github.com/custody/custody/evidence/internal/tabular"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/evidence/report"
)

// tracer leads from a ledger's numbers to the rows of a page.
type tracer struct {
	*judgement
	page *report.Page
	// written holds each claim as its author wrote it, and behind the rows of each number so far.
	written map[string]*claim
	behind  map[reference][]report.Selection
}

func newTracer(l *Ledger, page *report.Page) *tracer {
	t := &tracer{judgement: l.judgement, page: page, written: map[string]*claim{}, behind: map[reference][]report.Selection{}}
	for _, c := range t.doc.Claims {
		t.written[c.ID] = c
	}
	// Values are in an order in which each follows those that it uses.
	for _, v := range t.values {
		t.trace(reference{name: v.name})
	}
	return t
}

// span is a piece of a text. One that is a number has the name that the file gives it.
type span struct{ Text, Name, Href, Note string }

func (t *tracer) number(r reference) span {
	found := t.lookUp(r)
	if found.err != nil {
		return span{Text: unknown, Name: r.String()}
	}
	t.trace(r)
	return span{found.text, r.String(), report.Href(r.String()), found.note()}
}

// trace tells the page which rows stand behind a value or a metric.
func (t *tracer) trace(r reference) []report.Selection {
	if known, traced := t.behind[r]; traced {
		return known
	}
	var rows []report.Selection
	switch v := t.doc.Values[r.name]; {
	case t.lookUp(r).err != nil:
	case v == nil:
		rows = t.evidence[r.name].rowsOf(r.metric)
	case v.expression == nil:
		rows = t.answers[v.selection].rows()
	default:
		for _, used := range v.expression.uses {
			for _, s := range t.trace(used) {
				if !slices.Contains(rows, s) {
					rows = append(rows, s)
				}
			}
		}
	}
	t.behind[r] = rows
	t.page.Select(r.String(), rows)
	return rows
}

// spoken is a claim with its numbers as links.
type spoken struct{ Text, Limits, Reads []span }

func (t *tracer) claim(c *Claim) spoken {
	written := t.written[c.ID]
	if written == nil {
		return spoken{Text: []span{{Text: c.Text}}, Limits: []span{{Text: c.Limits}}}
	}
	return spoken{t.spans(written.text), t.spans(written.limits), t.reads(written.check)}
}

func (t *tracer) spans(text template) (spans []span) {
	for _, p := range text {
		if p.reference == nil {
			spans = append(spans, span{Text: p.text})
		} else {
			spans = append(spans, t.number(*p.reference))
		}
	}
	return spans
}

// reads lists the numbers that an expression, which may be nil, names.
func (t *tracer) reads(e *expression) (numbers []span) {
	for i := 0; e != nil && i < len(e.uses); i++ {
		if r := e.uses[i]; t.lookUp(r).text != "" && !slices.Contains(e.uses[:i], r) {
			numbers = append(numbers, t.number(r))
		}
	}
	return numbers
}

func (t *tracer) uses(v Value) []span {
	if written := t.doc.Values[v.Name]; written != nil {
		return t.reads(written.expression)
	}
	return nil
}

func (t *tracer) valueHref(v Value) string { return report.Href(v.Name) }

// quotedMetric is a number of a receipt that the file names.
type quotedMetric struct {
	span
	Evidence string
	Rows     []report.Selection
}

// metrics lists those that are linked so far.
func (t *tracer) metrics() (all []quotedMetric) {
	for _, r := range slices.SortedFunc(maps.Keys(t.behind), func(a, b reference) int { return strings.Compare(a.String(), b.String()) }) {
		if r.metric != "" && t.lookUp(r).err == nil {
			all = append(all, quotedMetric{t.number(r), r.name, t.behind[r]})
		}
	}
	return all
}

func exhibitID(x *Exhibit) string { return strings.Replace(x.Title(), " ", "-", 1) }

func (t *tracer) exhibitHref(x *Exhibit) string {
	if x.answer == nil {
		return ""
	}
	t.page.Select(exhibitID(x), x.answer.rows())
	return report.Href(exhibitID(x))
}

// narrower gives, for one cell of a result, the filter that its row's runs pass. Only a cell that is a table's own column has one.
func (t *tracer) narrower(a *answer) func(column string, cell any) []report.Filter {
	keys := map[string]string{}
	for _, column := range a.columns {
		if own := ownColumn(a.SQL, column); own != "" && len(a.tables) == 1 {
			keys[strings.ToLower(column)], _ = t.page.Key(a.tables[0], own)
		}
	}
	return func(column string, cell any) []report.Filter {
		key, value := keys[strings.ToLower(column)], query.Text(cell)
		// A row of totals has a label that the query itself supplies.
		if key == "" || cell == nil || (isCompound(a.SQL) && strings.Contains(a.SQL, "'"+value+"'")) {
			return nil
		}
		return []report.Filter{{Key: key, Value: value}}
	}
}

type linkedCell struct {
	tabular.Cell
	Href string
}

type linkedTable struct {
	Headings []tabular.Cell
	Rows     [][]linkedCell
}

// table leads from each number to the rows of its row and its column.
func (t *tracer) table(x *Exhibit) (*linkedTable, error) {
	if x.table == nil {
		return nil, nil
	}
	linked := new(linkedTable)
	for at, heading := range x.table.Headings {
		linked.Headings = append(linked.Headings, tabular.Cell{Text: heading, Number: x.table.Rows[0][at].Number})
	}
	for _, cells := range x.table.Rows {
		var row []linkedCell
		for _, cell := range cells {
			row = append(row, linkedCell{Cell: cell})
		}
		linked.Rows = append(linked.Rows, row)
	}
	line, written := t.doc.Tables[x.Name]
	if !written {
		return linked, nil
	}
	g, err := line.arrange(x.answer)
	if err != nil {
		return nil, err
	}
	narrow := t.narrower(x.answer)
	for i, cells := range g.rows {
		var ofRow []report.Filter
		for at, column := range g.columns {
			if !column.pivoted {
				ofRow = append(ofRow, narrow(column.name, cells[at])...)
			}
		}
		for at, column := range g.columns {
			filters := ofRow
			if column.pivoted {
				filters = slices.Concat(ofRow, narrow(line.Pivot, column.pivot))
			}
			if cell := &linked.Rows[i][at]; cell.Number && cells[at] != nil {
				cell.Href = report.Href(exhibitID(x), filters...)
			}
		}
	}
	return linked, nil
}

// figure leads from each point to its rows.
func (t *tracer) figure(x *Exhibit) html.HTML {
	if x.figure == nil || x.Problem != "" {
		return ""
	}
	narrow := t.narrower(x.answer)
	return x.figure.Inline(x.Title(), func(row int) figure.Target {
		var filters []report.Filter
		var cells []string
		for at, column := range x.answer.columns {
			cell := x.answer.cells[row][at]
			if x.Kind != "box" || !strings.EqualFold(column, "y") { // a box stands for all its values
				filters, cells = append(filters, narrow(column, cell)...), append(cells, query.Rounded(cell, defaultDigits))
			}
		}
		return figure.Target{Href: report.Href(exhibitID(x), filters...), Title: strings.Join(cells, ", ")}
	})
}
