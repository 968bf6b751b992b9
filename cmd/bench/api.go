package main

import (
	"fmt"
	"path/filepath"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/query"
)

// apiCall reads a trial through the Go API, and returns how many rows it found.
type apiCall func(b *bench, source *evidence.Source) (rows int64, _ error)

var apiCalls = []struct {
	name string
	call apiCall
}{
	{"`Open` and `Verify`", (*bench).apiVerify},
	{"`Open` and `Read` every row", (*bench).apiRead},
	{"`Open`, `Verify` and then `Rows`", (*bench).apiRows},
	{"`query.Load` and `Run` with medians", (*bench).apiQuery},
	{"`Open`, `Verify` and `Export`", (*bench).apiExport},
}

// api times the Go API in this process, on a small trial, and on two larger ones of which one has ten times the rows.
func (b *bench) api() (rows []row, _ error) {
	for _, c := range apiCalls {
		times, err := b.atThreeSizes(b.rounds, million/10, func(trial string, cases int) error { return b.callAPI(c.call, trial, int64(cases)) })
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
		work := fmt.Sprintf("From Go: %s, 100,000 rows (20 rows: %s)", c.name, seconds(times[2]))
		rows = append(rows, atMost(12, work, times[0], "10,000", times[1]))
	}
	return rows, nil
}

func (b *bench) callAPI(call apiCall, trial string, want int64) error {
	source, err := evidence.Open(trial, filepath.Join(b.dir, ".custody"))
	if err != nil {
		return err
	}
	found, err := call(b, source)
	if err == nil && found != want {
		return fmt.Errorf("it found %d of %d rows", found, want)
	}
	return err
}

func (b *bench) apiVerify(source *evidence.Source) (int64, error) {
	verified, err := source.Verify()
	if err != nil {
		return 0, err
	}
	return verified.Summary.Verdicts.Count, nil
}

func counting(rows *int64) func(*evidence.Row) error {
	return func(*evidence.Row) error {
		*rows++
		return nil
	}
}

func (b *bench) apiRead(source *evidence.Source) (rows int64, err error) {
	_, err = source.Read(counting(&rows))
	return rows, err
}

func (b *bench) apiRows(source *evidence.Source) (rows int64, _ error) {
	verified, err := source.Verify()
	if err != nil {
		return 0, err
	}
	err = verified.Rows(counting(&rows))
	return rows, err
}

func (b *bench) apiQuery(source *evidence.Source) (rows int64, _ error) {
	medians := query.Query{SQL: mediansSQL}
	result, err := query.Load([]query.Evidence{{Source: source}}, medians).Run(medians)
	if err != nil {
		return 0, err
	}
	for _, group := range result.Rows {
		count, _ := group[2].(int64) // anything else is no count, and fails the total
		rows += count
	}
	return rows, nil
}

func (b *bench) apiExport(source *evidence.Source) (int64, error) {
	verified, err := source.Verify()
	if err != nil {
		return 0, err
	}
	_, err = verified.Export(filepath.Join(b.dir, "api.custody"), evidence.ExportOptions{})
	return verified.Summary.Verdicts.Count, err
}
