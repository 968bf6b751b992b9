package query

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/serdes"

	"github.com/custody/custody/evidence/query/internal/engine"
)

// ShownDigits is the precision of the formats that people read. The others keep every digit.
const ShownDigits = 6

func shown(cell any) string { return Rounded(cell, ShownDigits) }

// WriteCSV writes the result for a spreadsheet or a data frame. NULL is an empty field.
func (r *Result) WriteCSV(w io.Writer) error { return r.Table().CSV(w) }

// WriteMarkdown writes the result as a table of GitHub's Markdown.
func (r *Result) WriteMarkdown(w io.Writer) error { return r.table(shown).Markdown(w) }

// WriteLaTeX writes the result as a tabular environment for booktabs.
func (r *Result) WriteLaTeX(w io.Writer) error { return r.table(shown).LaTeX(w) }

// WriteJSON writes an array with an object for each row, one on a line.
func (r *Result) WriteJSON(w io.Writer) error {
	out, names := bufio.NewWriter(w), uniqueNames(r.Columns, strings.Clone)
	out.WriteString("[")
	for i, row := range r.Rows {
		if i > 0 {
			out.WriteString(",\n")
		}
		out.Write(appendObject(out.AvailableBuffer(), names, func(line []byte, i int) []byte { return appendCell(line, row[i]) }))
	}
	out.WriteString("]\n")
	return out.Flush()
}

func appendObject(line []byte, names []string, appendValue func(line []byte, i int) []byte) []byte {
	line = append(line, '{')
	for i, name := range names {
		if i > 0 {
			line = append(line, ',')
		}
		line = append(appendCell(line, name), ':')
		line = appendValue(line, i)
	}
	return append(line, '}')
}

func appendCell(line []byte, cell any) []byte {
	switch value := cell.(type) {
	case nil:
		return append(line, "null"...)
	case string:
		line, _ = jsontext.AppendQuote(line, value) // it fails only to say that it put U+FFFD for bytes that are not UTF-8
		return line
	}
	return append(line, Text(cell)...)
}

// named is a result with the name of its table in a database.
type named struct {
	Name string
	*Result
}

// WriteSQLite writes a database with the one table result.
func (r *Result) WriteSQLite(w io.Writer) error { return writeDatabase(w, named{"result", r}) }

var tableNames = []string{"runs", "attempts", "records", "samples", "calls", "findings"}

// Everything is the queries to load for WriteEverything.
func Everything() []Query {
	var queries []Query
	for _, name := range tableNames {
		queries = append(queries, Query{SQL: "select * from " + name})
	}
	return queries
}

// WriteEverything writes a SQLite database with all the tables.
func (db *DB) WriteEverything(w io.Writer) error {
	var results []named
	for i, q := range Everything() {
		result, err := db.Run(q)
		if err != nil {
			return fmt.Errorf("the table %s: %w", tableNames[i], err)
		}
		results = append(results, named{tableNames[i], result})
	}
	return writeDatabase(w, results...)
}

func writeDatabase(w io.Writer, results ...named) error {
	var file []byte
	err := engine.Scratch(func(conn *sqlite3.Conn) (err error) {
		for _, result := range results {
			if err := result.insertInto(conn); err != nil {
				return err
			}
		}
		file, err = serdes.Serialize(conn, "main")
		return err
	})
	if err != nil {
		return err
	}
	_, err = w.Write(file)
	return err
}

func (r named) insertInto(conn *sqlite3.Conn) (err error) {
	types := make([]string, len(r.Columns))
	declarations := uniqueNames(r.Columns, engine.Fold)
	for i, name := range declarations {
		types[i] = r.typeOf(i)
		declarations[i] = sqlite3.QuoteIdentifier(name) + " " + types[i]
	}
	if err := conn.Exec(fmt.Sprintf("begin; create table %s(%s)", r.Name, strings.Join(declarations, ", "))); err != nil {
		return err
	}
	insert, _, err := conn.Prepare(fmt.Sprintf("insert into %s values (?%s)", r.Name, strings.Repeat(", ?", len(r.Columns)-1)))
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, row := range r.Rows {
		for i, cell := range row {
			err = errors.Join(err, bind(insert, i+1, cell))
		}
		if err = errors.Join(err, insert.Exec()); err != nil {
			return err
		}
	}
	return conn.Exec("commit")
}

// typeOf is the narrowest type that holds a column. DuckDB takes a column with no type for bytes.
func (r *Result) typeOf(column int) string {
	switch {
	case holds[string](r, column):
		return engine.Text
	case holds[int64](r, column) && !holds[float64](r, column):
		return engine.Integer
	}
	return engine.Real
}

func holds[T any](r *Result, column int) bool {
	return slices.ContainsFunc(r.Rows, func(row []any) bool {
		_, is := row[column].(T)
		return is
	})
}

func bind(stmt *sqlite3.Stmt, parameter int, cell any) error {
	switch value := cell.(type) {
	case int64:
		return stmt.BindInt64(parameter, value)
	case float64:
		return stmt.BindFloat(parameter, value)
	case string:
		return stmt.BindText(parameter, strings.ToValidUTF8(value, "\ufffd")) // other programs refuse the whole table otherwise
	}
	return stmt.BindNull(parameter)
}
