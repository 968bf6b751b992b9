// Package engine runs a stranger's SQL over tables in memory: one SELECT, with
// the functions of query/v1 and no others, within limits. It knows nothing of trials.
package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// Result is what a statement gave, and what it read to do so.
type Result struct {
	Columns []string
	// Rows holds nil, int64, finite float64 and string.
	Rows [][]any
	// Read holds each table that was read, cut down to the columns that were read and the rows that were visible.
	Read []Table
	// Counts says that the statement calls count().
	Counts  bool
	Skipped Skipped
}

// Narrow chooses the visible rows of a table that a statement turns out to read.
type Narrow func(*Table) ([]int32, error)

// Run runs one SELECT. Narrow may be nil.
func Run(tables []*Table, sql string, narrow Narrow, limits Limits) (*Result, error) {
	result := &Result{Rows: [][]any{}}
	var size int64
	s := newSession(tables, limits)
	err := s.run(sql, narrow, result, func(stmt *sqlite3.Stmt) error {
		row, bytes, err := readRow(stmt, result.Columns)
		result.Rows = append(result.Rows, row)
		size += bytes
		if size > limits.Result {
			return bytesLimit("size", limits.Result)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	result.Skipped = s.skipped
	return result, nil
}

// Filter returns the rows of the first table for which the condition is true.
func Filter(tables []*Table, condition string, limits Limits) ([]int32, error) {
	table := tables[0]
	// Unlike rowid, no tag can take this name. The line end closes a comment.
	sql := fmt.Sprintf("select %s from %s where (%s\n)", RowName, table.Name, condition)
	chosen := map[int64]uint64{}
	result := new(Result)
	err := newSession(tables, limits).run(sql, nil, result, func(stmt *sqlite3.Stmt) error {
		row := stmt.ColumnInt64(0)
		chosen[row>>6] |= 1 << (row & 63)
		return nil
	})
	if err != nil {
		return nil, err
	}
	rows := slices.DeleteFunc(slices.Clone(table.Rows), func(row int32) bool { return chosen[int64(row>>6)]&(1<<(row&63)) == 0 })
	return rows, nil
}

// RowName is reserved: no column may have it.
const RowName = "_rowid_"

// session is one connection, for one statement.
type session struct {
	conn   *sqlite3.Conn
	tables []*virtualTable
	budget *budget
	// folded is the statement, in lower case.
	folded string
	// trusted is set while the session's own SQL runs.
	trusted bool
	counts  bool
	skipped Skipped
	// failure is why a callback failed. SQLite passes on only its text.
	failure error
}

func newSession(tables []*Table, limits Limits) *session {
	s := &session{budget: &budget{Context: context.Background(), limits: limits}}
	for _, table := range tables {
		s.tables = append(s.tables, &virtualTable{Table: new(*table), session: s, named: map[string]bool{}, sorted: map[string][]int32{}})
	}
	return s
}

func (s *session) fail(err error) error {
	if s.failure == nil {
		s.failure = err
	}
	return err
}

func (s *session) run(sql string, narrow Narrow, result *Result, visit func(*sqlite3.Stmt) error) error {
	if len(sql) > MaxSQLBytes {
		return &LimitError{"size", fmt.Sprintf("%d MiB of SQL", MaxSQLBytes>>20)}
	}
	if strings.ContainsRune(sql, 0) {
		return errors.New("the query holds a NUL byte; if it comes from a file in UTF-16, save that as UTF-8")
	}
	s.folded = Fold(sql)
	return s.budget.within(func() (err error) {
		defer s.close(&err)
		if err := s.open(); err != nil {
			return err
		}
		return s.explain(s.execute(sql, narrow, result, visit))
	})
}

func (s *session) connect() (err error) {
	s.conn, err = sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), s.budget.limits.Memory), ":memory:")
	return err
}

// mayCall spares the statement the functions that it does not name. Each takes time to
// add, and the library searches past all of them whenever an aggregate begins a group.
func (s *session) mayCall(function string) bool { return strings.Contains(s.folded, function) }

func (s *session) open() error {
	if err := s.connect(); err != nil {
		return err
	}
	s.conn.Limit(sqlite3.LIMIT_LENGTH, MaxValueBytes)
	s.conn.Limit(sqlite3.LIMIT_ATTACHED, 0)
	errs := []error{s.conn.Exec("pragma temp_store = memory; pragma query_only = on"), s.addScalars(), s.addSums(), s.addStatistics()}
	for _, table := range s.tables {
		errs = append(errs, sqlite3.CreateModule(s.conn, table.Name, nil, table.connect)) //nolint:staticcheck // its successor needs Go 1.27
	}
	s.conn.SetInterrupt(s.budget)
	return errors.Join(append(errs, s.conn.SetAuthorizer(s.authorise))...)
}

// close also turns a panic into an error, which is how the library says that its memory is used up.
func (s *session) close(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the query is too much for SQLite: %v", cause)
		if failure, isError := cause.(error); isError && failure.Error() == sqlite3.NOMEM.Error() {
			*err = bytesLimit("memory", s.budget.limits.Memory)
		}
	}
	if s.conn == nil {
		return
	}
	defer func() { _ = recover() }() // a statement that ran out of memory says so again as it closes
	defer s.conn.Close()
	for _, stmt := range slices.Collect(s.conn.Stmts()) {
		_ = stmt.Close() // it repeats the error of the last step
	}
}

func (s *session) execute(sql string, narrow Narrow, result *Result, visit func(*sqlite3.Stmt) error) error {
	stmt, err := s.prepare(sql)
	if err != nil {
		return err
	}
	for _, table := range s.tables {
		if !table.scanned {
			continue
		}
		if narrow != nil {
			if table.Rows, err = narrow(table.Table); err != nil {
				return s.fail(err)
			}
		}
		result.Read = append(result.Read, Table{table.Name, table.columnsRead(), table.Rows})
	}
	result.Counts = s.counts
	for i := range stmt.ColumnCount() {
		result.Columns = append(result.Columns, stmt.ColumnName(i))
	}
	for {
		s.budget.steps -= stepsPerPoll // Step polls once before it does anything
		if !stmt.Step() {
			return stmt.Err()
		}
		if err := visit(stmt); err != nil {
			return s.fail(err)
		}
	}
}

var errNotSelect = errors.New("only SELECT can run: evidence is read-only")

func (s *session) prepare(sql string) (*sqlite3.Stmt, error) {
	stmt, tail, err := s.conn.Prepare(strings.TrimPrefix(sql, "\ufeff"))
	switch {
	case err != nil:
		return nil, err
	case stmt == nil:
		return nil, errors.New("the query is empty")
	case !stmt.ReadOnly() || startsWithExplain(sql):
		return nil, errNotSelect
	case stmt.BindCount() > 0:
		return nil, errors.New("the query has a parameter, such as ? or $x, and nothing gives it a value")
	case slices.ContainsFunc(tokens(tail), func(token string) bool { return token != ";" }):
		return nil, errors.New("a query is one statement; join several with WITH or UNION ALL")
	}
	return stmt, nil
}

// authorise permits reading the tables and calling the functions of query/v1, and nothing else.
func (s *session) authorise(action sqlite3.AuthorizerActionCode, table, name, _, _ string) sqlite3.AuthorizerReturnCode {
	var refusal error
	switch {
	case s.trusted, action == sqlite3.AUTH_SELECT, action == sqlite3.AUTH_RECURSIVE:
	case action == sqlite3.AUTH_READ:
		refusal = s.authoriseRead(table, name)
	case action == sqlite3.AUTH_FUNCTION:
		s.counts = s.counts || name == "count"
		refusal = checkFunction(name)
	case action == sqlite3.AUTH_UPDATE && table == "sqlite_master":
		// SQLite asks this when it first meets json_each. A real UPDATE is not read-only, and prepare refuses it.
	default:
		refusal = errNotSelect
	}
	if refusal != nil {
		_ = s.fail(refusal)
		return sqlite3.AUTH_DENY
	}
	return sqlite3.AUTH_OK
}

func (s *session) authoriseRead(name, column string) error {
	for _, table := range s.tables {
		if table.Name == name {
			table.named[column] = true
		}
	}
	name = strings.ToLower(name)
	if strings.HasPrefix(name, "pragma_") || strings.HasPrefix(name, "sqlite_") {
		return &NameError{Kind: "table", Name: name, Hint: "`custody query` with no --sql lists the tables and columns"}
	}
	return nil
}

func readRow(stmt *sqlite3.Stmt, columns []string) (row []any, bytes int64, err error) {
	row = make([]any, len(columns))
	for i, name := range columns {
		bytes += 32
		switch stmt.ColumnType(i) {
		case sqlite3.INTEGER:
			row[i] = stmt.ColumnInt64(i)
		case sqlite3.FLOAT:
			x := stmt.ColumnFloat(i)
			if !finite(x) {
				return nil, 0, fmt.Errorf("the result's column %q is infinite", name)
			}
			row[i] = x + 0 // which is 0 for -0
		case sqlite3.TEXT, sqlite3.BLOB:
			text := stmt.ColumnText(i)
			row[i] = text
			bytes += int64(len(text))
		}
	}
	return row, bytes, nil
}

// Scratch lends an empty database in memory, for custody's own SQL.
func Scratch(use func(*sqlite3.Conn) error) (err error) {
	s := newSession(nil, Limits{Memory: maxMemory})
	defer s.close(&err)
	if err := s.connect(); err != nil {
		return err
	}
	return use(s.conn)
}
