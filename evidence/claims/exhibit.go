package claims

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/internal/figure"
	"github.com/custody/custody/evidence/internal/tabular"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/ledger"
)

// figureLine is a [figure.NAME].
type figureLine struct {
	selection
	figure.Spec
}

// Exhibit is a table or a figure, worked out.
type Exhibit struct {
	Name string `json:"name"`
	// Kind is "table", or the kind of a figure.
	Kind   string `json:"kind"`
	Origin `json:",embed"`
	// Data is the digest of its cells or points as CSV.
	Data ledger.Digest `json:"data,omitzero"`
	// Problem says why it is unsupported.
	Problem string `json:"problem,omitzero"`
	// Notes are printed beneath it.
	Notes    []string    `json:"notes"`
	Typed    []string    `json:"typed"`
	Evidence []*Citation `json:"evidence"`

	csv []byte
	// answer is nil if it has a problem.
	answer *answer
	// One of these is set, unless it has a problem.
	table  *tabular.Table
	figure *figure.Figure
}

const kindTable = "table"

// Title is "table NAME" or "figure NAME".
func (x *Exhibit) Title() string {
	if x.Kind == kindTable {
		return "table " + x.Name
	}
	return "figure " + x.Name
}

// Status is Supported or Unsupported.
func (x *Exhibit) Status() string {
	if x.Problem != "" {
		return Unsupported
	}
	return Supported
}

func (f *File) readExhibits() error {
	taken := map[string]string{}
	read := func(section, name string, s selection, check func() error) error {
		key := section + "." + name
		if err := ledger.CheckName("the name of a "+section, name); err != nil {
			return f.toml.Errorf(key, "%w", err)
		}
		// Some file systems ignore case.
		if other := taken[strings.ToLower(name)]; other != "" {
			return f.toml.Errorf(key, "%s and %s would both write %s.csv; rename one", other, key, name)
		}
		taken[strings.ToLower(name)] = key
		err := f.readSelection(s)
		if err == nil {
			err = check()
		}
		if err != nil {
			return f.toml.Errorf(key, "%s %s: %w", section, name, err)
		}
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(f.doc.Tables)) {
		line := f.doc.Tables[name]
		if err := read("table", name, line.selection, line.check); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.doc.Figures)) {
		line := f.doc.Figures[name]
		if err := read("figure", name, line.selection, line.Check); err != nil {
			return err
		}
	}
	return nil
}

func (j *judgement) table(name string, line tableLine) *Exhibit {
	x := &Exhibit{Name: name, Kind: kindTable}
	for _, format := range append(slices.Sorted(maps.Values(line.Formats)), line.Format) {
		x.Typed = append(x.Typed, markedNumbers(format)...)
	}
	x.workOut(j.ask(line.selection), func(a *answer) (data *tabular.Table, err error) {
		x.table, data, err = line.build(a)
		return data, err
	})
	return x
}

func (j *judgement) figure(name string, line figureLine) *Exhibit {
	x := &Exhibit{Name: name, Kind: line.Kind}
	x.workOut(j.ask(line.selection), func(a *answer) (_ *tabular.Table, err error) {
		x.figure, err = figure.New(line.Spec, a.columns, a.cells, func(column string) string { return axisLabel(a.SQL, column) })
		if err != nil {
			return nil, err
		}
		x.Notes = append(x.figure.Notes, x.Notes...)
		x.figure.Notes = x.Notes
		var drawn query.Result
		drawn.Columns, drawn.Rows = x.figure.Data()
		return new(drawn.Table()), nil
	})
	return x
}

func (x *Exhibit) workOut(a *answer, build func(*answer) (data *tabular.Table, err error)) {
	x.Origin, x.Evidence, x.Typed = a.Origin, a.cites, append(x.Typed, a.marked...)
	for _, partial := range a.partial {
		x.Notes = append(x.Notes, "Values are "+partial+".")
	}
	for _, note := range evidenceNotes(a.cites) {
		x.Notes = append(x.Notes, "Evidence "+note+".")
	}
	var data *tabular.Table
	var csv bytes.Buffer
	err := a.err
	if err == nil {
		data, err = build(a)
	}
	if err == nil {
		err = data.CSV(&csv)
	}
	if err != nil {
		x.Problem, x.Notes, x.table = err.Error(), nil, nil
		return
	}
	x.answer, x.csv, x.Data = a, csv.Bytes(), ledger.Sum(csv.Bytes())
}

// Exhibits are the tables and then the figures.
func (l *Ledger) Exhibits() []*Exhibit { return slices.Concat(l.Tables, l.Figures) }

func (x *Exhibit) failure() string {
	return fmt.Sprintf("The %s is unsupported: %s", x.Title(), x.Problem)
}
