package engine

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// The types of a column. All its cells are of that type, or NULL.
const (
	Text    = "TEXT"
	Integer = "INTEGER"
	Real    = "REAL"
	Numeric = "NUMERIC" // integers and floats
)

// Table is rows that SQL can read where they lie.
type Table struct {
	Name    string
	Columns []Column
	// Rows are the visible ones, as ascending indices into the columns' cells.
	Rows []int32
}

// Column is one name for some cells.
type Column struct {
	Name, Type string
	// AliasOf is set for another name of a column, which `select *` leaves out.
	AliasOf string
	// Cells is nil if they were not loaded.
	Cells *Cells
	// Via leads from a row to its cell, for a column that is borrowed from another table.
	Via []int32
}

// Cell is the index of a row's cell.
func (c *Column) Cell(row int32) int {
	if c.Via != nil {
		row = c.Via[row]
	}
	return int(row)
}

// virtualTable is a table within one session.
type virtualTable struct {
	*Table
	session *session
	// connected says that the statement names the table, and scanned that it reads it.
	connected, scanned bool
	// used is SQLite's mask of the columns that it reads.
	used uint64
	// named are the columns that the statement names. The mask cannot tell apart those past 63.
	named map[string]bool
	// sorted holds the rows in each order that a plan has asked for.
	sorted map[string][]int32
}

func (t *virtualTable) connect(conn *sqlite3.Conn, _, _, _ string, _ ...string) (*virtualTable, error) {
	var columns []string
	for _, column := range t.Columns {
		declaration := sqlite3.QuoteIdentifier(column.Name) + " " + column.Type
		if column.AliasOf != "" {
			declaration += " HIDDEN"
		}
		columns = append(columns, declaration)
	}
	t.connected, t.session.trusted = true, true
	defer func() { t.session.trusted = false }()
	return t, conn.DeclareVTab("create table x(" + strings.Join(columns, ", ") + ")")
}

// columnsRead lists the columns whose cells the statement can reach.
func (t *virtualTable) columnsRead() []Column {
	var read []Column
	for i, column := range t.Columns {
		if t.used&(1<<min(i, 63)) != 0 && (i < 63 || t.named[column.Name]) {
			read = append(read, column)
		}
	}
	return read
}

func (t *virtualTable) sortable(column int) bool {
	return column >= 0 && t.Columns[column].Cells != nil && !t.Columns[column].Cells.unsortable
}

// BestIndex offers the rows sorted: by the keys of a join, since SQLite builds no
// index of its own on a virtual table, or else by those of a GROUP BY, which saves its sorter.
func (t *virtualTable) BestIndex(plan *sqlite3.IndexInfo) error {
	t.scanned = true
	t.used |= plan.ColumnsUsed
	var keys []string
	for i, constraint := range plan.Constraint {
		if t.isJoinKey(plan, i) {
			keys = append(keys, strconv.Itoa(constraint.Column))
			plan.ConstraintUsage[i].ArgvIndex = len(keys)
		}
	}
	plan.EstimatedRows = max(int64(len(t.Rows)), 1000)
	if len(keys) > 0 {
		plan.EstimatedRows = max(int64(100)>>len(keys), 1)
	} else {
		keys = t.orderKeys(plan)
		plan.OrderByConsumed = len(keys) > 0
	}
	plan.EstimatedCost = float64(plan.EstimatedRows)
	plan.IdxStr = strings.Join(keys, " ")
	return nil
}

func (t *virtualTable) isJoinKey(plan *sqlite3.IndexInfo, i int) bool {
	constraint := plan.Constraint[i]
	equality := constraint.Op == sqlite3.INDEX_CONSTRAINT_EQ || constraint.Op == sqlite3.INDEX_CONSTRAINT_IS
	if !equality || !constraint.Usable || !t.sortable(constraint.Column) || plan.Collation(i) != "BINARY" {
		return false
	}
	// For a constant or a list, one scan costs less than a sort.
	_, notConstant := plan.RHSValue(i)
	return notConstant != nil && !plan.In(i, -1)
}

func (t *virtualTable) orderKeys(plan *sqlite3.IndexInfo) []string {
	const distinctOnly = 2
	if plan.Distinct() >= distinctOnly {
		return nil
	}
	var keys []string
	for _, term := range plan.OrderBy {
		if term.Desc || !t.sortable(term.Column) {
			return nil
		}
		keys = append(keys, strconv.Itoa(term.Column))
	}
	return keys
}

// Open starts a scan.
func (t *virtualTable) Open() (sqlite3.VTabCursor, error) { return &cursor{table: t}, nil }

type cursor struct {
	table *virtualTable
	rows  []int32
	// keys are the columns that the plan's order names.
	order string
	keys  []*Column
}

// Filter may let through more rows than match, since SQLite checks each again.
func (c *cursor) Filter(_ int, order string, wanted ...sqlite3.Value) error {
	t := c.table
	if order == "" {
		c.rows = t.Rows
		return nil
	}
	if order != c.order {
		c.order, c.keys = order, nil
		for key := range strings.FieldsSeq(order) {
			column, _ := strconv.Atoi(key) // BestIndex wrote it
			c.keys = append(c.keys, &t.Columns[column])
		}
	}
	if _, done := t.sorted[order]; !done {
		t.sorted[order] = sortRows(t.Rows, c.keys)
		t.session.budget.hold(4 * int64(len(t.Rows)))
	}
	c.rows = t.sorted[order]
	for i, value := range wanted {
		matching, comparable := narrow(c.rows, c.keys[i], value)
		if !comparable {
			break
		}
		c.rows = matching
	}
	return nil
}

func (c *cursor) Next() error {
	c.rows = c.rows[1:]
	return nil
}

func (c *cursor) EOF() bool { return len(c.rows) == 0 }

func (c *cursor) RowID() (int64, error) { return int64(c.rows[0]), nil }

func (c *cursor) Column(ctx sqlite3.Context, n int) error {
	column, s := &c.table.Columns[n], c.table.session
	cells := column.Cells
	if cells == nil {
		return s.fail(fmt.Errorf("%s.%s was not loaded for this query", c.table.Name, column.Name))
	}
	switch at := column.Cell(c.rows[0]); cells.kindAt(at) {
	case integer:
		ctx.ResultInt64(int64(cells.wordAt(at)))
	case float:
		ctx.ResultFloat(math.Float64frombits(cells.wordAt(at)))
	case shortText:
		ctx.ResultText(string(cells.shortAt(at)))
	case longText:
		ctx.ResultText(cells.long[cells.wordAt(at)])
	case deferred:
		text, err := cells.later[cells.wordAt(at)]()
		if err != nil {
			return s.fail(err)
		}
		s.budget.allowFor(len(text))
		ctx.ResultText(text)
	}
	return nil
}
