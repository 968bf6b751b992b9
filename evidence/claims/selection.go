package claims

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/query"
)

// Each query has limits of its own, and these bound the work and the memory of all together.
const (
	maxQueries        = 1000
	maxStoppedQueries = 3
	maxFileCells      = 10_000_000
)

// selection is the query of a value, a table or a figure.
type selection struct {
	SQL string `toml:"sql"`
	// Where narrows the rows that SQL can see.
	Where string `toml:"where"`
}

func (s selection) query() query.Query {
	return query.Query{SQL: strings.TrimSpace(s.SQL), Where: strings.TrimSpace(s.Where)}
}

func (f *File) readSelection(s selection) error {
	if s.query().SQL == "" {
		return errors.New("it has no sql")
	}
	if len(f.queries) == maxQueries {
		return fmt.Errorf("the file has more than the limit of %d queries; split it", maxQueries)
	}
	named, _ := evidenceNamed(s.Where)
	for _, name := range named {
		if _, known := f.doc.Evidence[name]; !known {
			return fmt.Errorf("its where names the evidence %.100q, which [evidence] lacks; did you mean %q?", name, nearest(name, f.doc.Evidence))
		}
	}
	f.queries = append(f.queries, s.query())
	return nil
}

// Origin is the query behind a value, a table or a figure.
type Origin struct {
	SQL   string `json:"sql,omitzero"`
	Where string `json:"where,omitzero"`
	// Rows is nil unless the query ran.
	Rows *Rows `json:"rows,omitzero"`
}

// Statement is the SQL, such that it means the same when set on one line.
func (o Origin) Statement() string { return withBlockComments(o.SQL) }

// Condition is the same of Where.
func (o Origin) Condition() string { return withBlockComments(o.Where) }

// Rows counts what a query had before it.
type Rows struct {
	Seen int `json:"seen"`
	// Hidden were kept from the query by its where.
	Hidden int `json:"hidden"`
	// Null were seen, and lack a measurement that it read.
	Null int `json:"null"`
	// Superseded counts the earlier attempts of the runs that it saw.
	Superseded int `json:"superseded"`
}

func (r *Rows) String() string {
	text := fmt.Sprintf("%d seen, %d hidden by where, %d NULL in a measurement that it read", r.Seen, r.Hidden, r.Null)
	if r.Superseded > 0 {
		text += fmt.Sprintf(", %d superseded", r.Superseded)
	}
	return text
}

// answer is what a selection gave.
type answer struct {
	Origin
	columns []string
	cells   [][]any
	cites   []*Citation
	// tables are those that it read.
	tables []string
	// partial says how many rows had the measurements that it read, unless all had.
	partial []string
	marked  []string
	err     error
}

// runner runs a query over a file's evidence.
type runner func(query.Query) (*query.Result, error)

// withinLimits refuses the rest of a file's queries once those before them have used up its limits.
func (run runner) withinLimits() runner {
	var stopped, cells int
	return func(q query.Query) (*query.Result, error) {
		switch {
		case stopped == maxStoppedQueries:
			return nil, fmt.Errorf("it was not run, since %d queries before it passed their limits", stopped)
		case cells > maxFileCells:
			return nil, fmt.Errorf("it was not run, since the queries before it gave more than the limit of %d cells", maxFileCells)
		}
		result, err := run(q)
		if _, passed := errors.AsType[*query.LimitError](err); passed {
			stopped++
		} else if err == nil {
			cells += len(result.Rows) * len(result.Columns)
		}
		return result, err
	}
}

func (j *judgement) ask(s selection) *answer {
	q := s.query()
	a := &answer{Origin: Origin{SQL: q.SQL, Where: q.Where}, marked: markedNumbers(q.SQL)}
	j.answers[s] = a
	result, err := j.run(q)
	for _, name := range j.restsOn(q, result) {
		whole := j.lookUp(reference{name: name})
		a.cites = union(a.cites, whole.cites)
		if a.err == nil {
			a.err = whole.err
		}
	}
	if a.err == nil {
		a.err = err
	}
	if a.err == nil {
		a.err = j.take(a, result)
	}
	return a
}

// restsOn names the evidence behind a query, or that which might have been if it failed.
func (j *judgement) restsOn(q query.Query, result *query.Result) []string {
	named, narrowed := evidenceNamed(q.Where)
	switch {
	case narrowed:
		return named
	case result != nil:
		return slices.Sorted(slices.Values(result.Evidence))
	}
	return slices.Sorted(maps.Keys(j.evidence))
}

func (j *judgement) take(a *answer, result *query.Result) error {
	total := result.Total()
	a.Rows = &Rows{Seen: total.Seen, Hidden: total.Hidden, Null: total.Null, Superseded: total.Superseded}
	if err := checkResultColumns(a.SQL); err != nil {
		return err
	}
	if err := j.checkBacking(a, result); err != nil {
		return err
	}
	for _, read := range result.Read {
		a.tables = append(a.tables, read.Table)
	}
	a.partial = leftOut(result)
	a.columns, a.cells = result.Columns, result.Rows
	for _, row := range a.cells {
		for i, cell := range row {
			// Text from a subject stays as it is, unless the author wrote the very same.
			if text, isText := cell.(string); isText && len(a.marked) > 0 && strings.Contains(a.SQL, text) {
				row[i] = unmark(text)
			}
		}
	}
	return nil
}

// cell is the answer as one value.
func (a *answer) cell() (any, error) {
	switch {
	case a.err != nil:
		return nil, a.err
	case len(a.columns) != 1 || len(a.cells) != 1:
		return nil, fmt.Errorf("a value is one row of one column, and its query gives %d of %d", len(a.cells), len(a.columns))
	case a.cells[0][0] == nil:
		return nil, errors.New("its query gives NULL, as too few values and a division by zero do")
	}
	return a.cells[0][0], nil
}
