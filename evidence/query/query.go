// Package query runs read-only SQL over the rows of verified trials.
//
// It writes no files, and nothing that it computes enters a receipt. The
// same evidence gives the same values on every processor: docs/spec/query.md is the contract.
package query

import (
	"fmt"
	"slices"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/query/internal/engine"
)

// Version names the tables and functions that a query can reach.
const Version = "query/v1"

// Evidence is a trial to read. An empty Name, which the column evidence holds, becomes the trial's ID.
type Evidence struct {
	Name   string
	Source *evidence.Source
}

// Query is one SELECT.
type Query struct {
	SQL string
	// Where, if set, is a condition on the rows of each table that SQL reads, and hides all others from it.
	// For records, samples and calls it may also use the columns of their runs.
	Where string

	everyMetric bool
}

// EveryMetric is given to Load to keep all metrics for queries that can only be written once their names are known.
var EveryMetric = Query{everyMetric: true}

// LimitError is a query that passed a limit on its steps, memory, size or time.
type LimitError = engine.LimitError

// NameError is a table, column or function that does not exist.
type NameError = engine.NameError

// EvidenceError is a trial that a query would read, and that does not verify.
type EvidenceError struct {
	Name string
	Err  error
}

func (e *EvidenceError) Error() string { return e.Err.Error() }
func (e *EvidenceError) Unwrap() error { return e.Err }

// DB holds what some queries read of some trials. It does not change once loaded.
type DB struct {
	trials []*trial
	// attempts holds the cells of the table runs too.
	attempts, records, samples, calls, findings *sheet
	// superseded lists the rows of attempts that are not in runs.
	superseded []int32
	// replaced leads from a run to its earlier attempts.
	replaced map[int32][]int32
	tables   []*table
}

// trial is one piece of evidence. Exactly one of verified and err is set.
type trial struct {
	name     string
	verified *evidence.Verified
	err      error
}

// Names lists the evidence, in the order given.
func (db *DB) Names() []string {
	names := make([]string, len(db.trials))
	for i, t := range db.trials {
		names[i] = t.name
	}
	return names
}

// Verified returns the named trial, or why it does not verify.
func (db *DB) Verified(name string) (*evidence.Verified, error) {
	for _, t := range db.trials {
		if t.name == name {
			return t.verified, t.err
		}
	}
	return nil, fmt.Errorf("no evidence is named %q", name)
}

// Check fails if a trial does not verify, or would be counted twice.
func (db *DB) Check() error {
	for i, t := range db.trials {
		if t.err != nil {
			return &EvidenceError{t.name, t.err}
		}
		for _, earlier := range db.trials[:i] {
			receipt := t.verified.Trial.ReceiptDigest
			if t.verified.Source.Path == earlier.verified.Source.Path || (receipt != "" && receipt == earlier.verified.Trial.ReceiptDigest) {
				return fmt.Errorf("%s and %s %w", earlier.verified.Source.Path, t.verified.Source.Path, ErrSameTrial)
			}
			if t.name == earlier.name {
				return fmt.Errorf("two trials are named %s", t.name)
			}
		}
	}
	return nil
}

// Run runs a query that was given to Load, or another that names no more columns.
func (db *DB) Run(q Query) (*Result, error) {
	limits := engine.LimitsFor(db.rowsWithin(q))
	var narrow engine.Narrow
	if q.Where != "" {
		narrow = func(t *engine.Table) ([]int32, error) { return db.narrow(db.table(t.Name), q.Where, limits) }
	}
	ran, err := engine.Run(db.sqlTables(), q.SQL, narrow, limits)
	if err != nil {
		return nil, err
	}
	result := &Result{Columns: ran.Columns, Rows: ran.Rows, Evidence: []string{}, Read: []TableRead{}, Skipped: ran.Skipped, counts: ran.Counts}
	for _, read := range ran.Read {
		account, err := db.account(read, q.Where, limits)
		if err != nil {
			return nil, err
		}
		result.Read = append(result.Read, account)
	}
	trials := db.restsOn(ran.Read, q.Where)
	for _, t := range trials {
		if t.err != nil {
			return nil, &EvidenceError{t.name, t.err}
		}
		result.Evidence = append(result.Evidence, t.name)
	}
	if result.SharingRuns, err = sharingRuns(trials); err != nil {
		return nil, err
	}
	return result, nil
}

func (db *DB) table(name string) *table {
	return db.tables[slices.IndexFunc(db.tables, func(t *table) bool { return t.Name == name })]
}

func (db *DB) sqlTables() []*engine.Table {
	tables := make([]*engine.Table, len(db.tables))
	for i, t := range db.tables {
		tables[i] = &t.Table
	}
	return tables
}

// rowsWithin counts the rows of the tables that a query mentions.
func (db *DB) rowsWithin(q Query) (rows int64) {
	mentions := engine.Mentions(q.SQL + "\n" + q.Where)
	for _, t := range db.tables {
		if mentions[t.Name] {
			rows += int64(len(t.Rows))
		}
	}
	return rows
}

// narrow returns the rows of t for which the condition holds.
func (db *DB) narrow(t *table, where string, limits engine.Limits) ([]int32, error) {
	others := slices.DeleteFunc(db.sqlTables(), func(other *engine.Table) bool { return other.Name == t.Name })
	rows, err := engine.Filter(append([]*engine.Table{db.withRuns(t)}, others...), where, limits)
	if err != nil {
		return nil, fmt.Errorf("where, on the table %s: %w", t.Name, err)
	}
	return rows, nil
}
