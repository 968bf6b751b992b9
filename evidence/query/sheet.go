package query

import (
	"fmt"

	"github.com/custody/custody/evidence/query/internal/engine"
)

// field is a column that every trial has, and how to fill it from a T.
type field[T any] struct {
	name, sqlType string
	// measured marks a column in which NULL is a value that was lost, not one that does not apply.
	measured bool
	set      func(cells *engine.Cells, row int, from T)
}

func text[T any](name string, get func(T) string) field[T] {
	return field[T]{name: name, sqlType: engine.Text, set: func(c *engine.Cells, row int, from T) { c.SetText(row, get(from)) }}
}

// optionalText is NULL for "".
func optionalText[T any](name string, get func(T) string) field[T] {
	return field[T]{name: name, sqlType: engine.Text, set: func(c *engine.Cells, row int, from T) {
		if value := get(from); value != "" {
			c.SetText(row, value)
		}
	}}
}

func integer[T any](name string, get func(T) int) field[T] {
	return field[T]{name: name, sqlType: engine.Integer, set: func(c *engine.Cells, row int, from T) { c.SetInt(row, int64(get(from))) }}
}

func optionalInteger[T any](name string, get func(T) *int64) field[T] {
	return field[T]{name: name, sqlType: engine.Integer, set: func(c *engine.Cells, row int, from T) {
		if n := get(from); n != nil {
			c.SetInt(row, *n)
		}
	}}
}

func flag[T any](name string, get func(T) bool) field[T] {
	return integer(name, func(from T) int {
		if get(from) {
			return 1
		}
		return 0
	})
}

func measured[T any](f field[T]) field[T] {
	f.measured = true
	return f
}

// column is the cells of one field, tag or metric. Cells is nil if no query names it.
type column struct {
	engine.Column
	measured bool
}

// sheet holds one table's cells while they are loaded, and after.
type sheet struct {
	columns []*column
	// wanted says that some query mentions the table.
	wanted bool
	// ends holds, for each trial, where its rows end.
	ends   []int
	length int
	// runs leads from each row to its run in attempts, for what a run wrote or asked.
	runs []int32
	// unread holds the rows that stand for an output that could not be read, and why.
	unread map[int32]error
}

// filler adds rows to a sheet.
type filler[T any] struct {
	*sheet
	fields []field[T]
	cells  []*engine.Cells
}

func newFiller[T any](wanted bool, wants func(column string) bool, fields []field[T]) *filler[T] {
	f := &filler[T]{sheet: &sheet{wanted: wanted, unread: map[int32]error{}}}
	for _, field := range fields {
		c := &column{engine.Column{Name: field.name, Type: field.sqlType}, field.measured}
		if wanted && wants(field.name) {
			c.Cells = new(engine.Cells)
			f.fields, f.cells = append(f.fields, field), append(f.cells, c.Cells)
		}
		f.columns = append(f.columns, c)
	}
	return f
}

func (f *filler[T]) add(from T) {
	for i := range f.fields {
		f.fields[i].set(f.cells[i], f.length, from)
	}
	f.length++
}

// addOf adds a row that belongs to a run.
func (f *filler[T]) addOf(run int32, from T) {
	f.add(from)
	f.runs = append(f.runs, run)
}

// addUnread adds a row in place of an output that could not be read. To read more of
// it than its run and its file fails the query, so that the output is never left out in silence.
func (f *filler[T]) addUnread(run int32, from output, cause error) {
	why := fmt.Errorf("%w; a where on the column file can leave it out", from.cannotBeRead(cause))
	for i, field := range f.fields {
		if field.name == "file" {
			f.cells[i].SetText(f.length, from.path)
		} else {
			f.cells[i].SetDeferred(f.length, func() (string, error) { return "", why })
		}
	}
	f.unread[int32(f.length)] = why
	f.runs = append(f.runs, run)
	f.length++
}

// maxSheetBytes bounds what one table holds in memory.
const maxSheetBytes = 2 << 30

// check refuses a sheet that has grown too large.
func (s *sheet) check() error {
	bytes := 8 * int64(s.length)
	for _, c := range s.columns {
		if c.Cells != nil {
			bytes += c.Cells.Bytes()
		}
	}
	if bytes > maxSheetBytes {
		return &LimitError{Of: "memory", Limit: fmt.Sprintf("%d MiB of one table's columns", maxSheetBytes>>20)}
	}
	return nil
}

func (s *sheet) column(name string) *column {
	for _, c := range s.columns {
		if c.Name == name {
			return c
		}
	}
	return nil
}
