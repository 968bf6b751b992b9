package report

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/query"
)

// Filter lets through the rows that have this value in a column. Several on one column let through any of their values.
type Filter struct{ Key, Value string }

// link is text that may lead somewhere.
type link struct{ Text, Href string }

// Href leads to the page's rows that pass the filters. Behind, if set, names the rows that Select was given
// and the element about-BEHIND, which is shown above them. The script's state.js reads it.
func Href(behind string, filters ...Filter) string {
	return href("behind", behind, filters)
}

func (s *sheet) href(filters ...Filter) string { return href("in", s.Name, filters) }

// hrefOpen leads to one line. The script opens a line that stands alone.
func (s *sheet) hrefOpen(line string, filters ...Filter) string {
	return s.href(append(filters, Filter{s.Line, line})...)
}

func href(key, value string, filters []Filter) string {
	address := "#rows"
	if value != "" {
		address += "&" + key + "=" + url.QueryEscape(value)
	}
	for _, f := range filters {
		address += "&f." + url.QueryEscape(f.Key) + "=" + url.QueryEscape(f.Value)
	}
	return address
}

// Key returns the key by which a Filter knows a column of a query's table, if the page has that column.
func (p *Page) Key(table, column string) (key string, found bool) {
	// The page spells these in its own way, and the rows of records and calls are those of their runs.
	if slices.Contains([]string{supersededKey, lineKey, sideKey, outcomeKey, aloneKey}, strings.ToLower(column)) ||
		(table == "calls" && strings.EqualFold(column, "status")) {
		return "", false
	}
	for _, s := range p.sheets {
		if key, found := s.key(column); found && s.holds(table) {
			return key, true
		}
	}
	return "", false
}

func (s *sheet) holds(table string) bool {
	if table == "findings" {
		return s.Noun == "finding"
	}
	return (table == "samples") == (s.table == "samples")
}

// Selection is the rows of a query's table for which a condition holds. The rows of records and calls stand for their runs.
type Selection struct{ Table, Where string }

// Select names the rows that stand behind a number.
func (p *Page) Select(behind string, selections []Selection) { p.selections[behind] = selections }

// identities are the columns that tell which of the page's rows a row of each table is.
var identities = map[string][]string{
	"attempts": {"evidence", "role", "case_name", "repetition", "attempt"},
	"samples":  {"evidence", "role", "case_name", "repetition", "file", "sample", "epoch", "scorer"},
	"findings": {"evidence", "id"},
}

func identityOf(table string) []string {
	if columns := identities[table]; columns != nil {
		return columns
	}
	return []string{"evidence", "role", "case_name", "repetition"}
}

func (s Selection) query() query.Query {
	return query.Query{SQL: "select distinct " + strings.Join(identityOf(s.Table), ", ") + " from " + s.Table, Where: s.Where}
}

// rowSet is a selection, resolved.
type rowSet struct {
	// Bits has a bit for each row of each sheet, by its position. A sheet with none is left out.
	Bits    map[int][]byte `json:"bits"`
	Problem string         `json:"problem,omitzero"`
}

// resolved is all the selections. Behind lists, for each number, its positions among Sets.
type resolved struct {
	Sets   []rowSet         `json:"sets"`
	Behind map[string][]int `json:"behind"`
}

// resolveSelections runs each distinct one as a query, so that its rows are those that the number's own query saw.
func (p *Page) resolveSelections() resolved {
	r := resolved{Behind: map[string][]int{}}
	positions := map[Selection]int{}
	var distinct []Selection
	var queries []query.Query
	for _, behind := range slices.Sorted(maps.Keys(p.selections)) {
		r.Behind[behind] = []int{}
		for _, s := range p.selections[behind] {
			if _, known := positions[s]; !known {
				positions[s], distinct, queries = len(distinct), append(distinct, s), append(queries, s.query())
			}
			r.Behind[behind] = append(r.Behind[behind], positions[s])
		}
	}
	if len(queries) == 0 {
		return r
	}
	db := query.Load(sources(p.trials[:p.given]), queries...)
	rowsOf := map[string]map[string][]position{}
	for _, s := range distinct {
		if rowsOf[s.Table] == nil {
			rowsOf[s.Table] = p.identify(s.Table)
		}
		r.Sets = append(r.Sets, p.resolve(db, s, rowsOf[s.Table]))
	}
	return r
}

type position struct{ sheet, row int }

func (p *Page) identify(table string) map[string][]position {
	rows, columns := map[string][]position{}, identityOf(table)
	cells := make([]string, len(columns))
	for at, s := range p.sheets {
		for row := range s.Length {
			if !s.holds(table) || (table != "attempts" && !s.counts(row)) {
				continue
			}
			for i, column := range columns {
				cells[i] = s.text(column, row)
			}
			identity := strings.Join(cells, "\x00")
			rows[identity] = append(rows[identity], position{at, row})
		}
	}
	return rows
}

func (p *Page) resolve(db *query.DB, s Selection, rows map[string][]position) rowSet {
	set := rowSet{Bits: map[int][]byte{}}
	result, err := db.Run(s.query())
	if err != nil {
		set.Problem = fmt.Sprintf("Its rows cannot be listed: %v.", err)
		return set
	}
	cells := make([]string, len(result.Columns))
	for _, row := range result.Rows {
		for i, cell := range row {
			cells[i] = query.Text(cell)
		}
		for _, at := range rows[strings.Join(cells, "\x00")] {
			if set.Bits[at.sheet] == nil {
				set.Bits[at.sheet] = make([]byte, p.sheets[at.sheet].Length/8+1)
			}
			set.Bits[at.sheet][at.row/8] |= 1 << (at.row % 8)
		}
	}
	return set
}
