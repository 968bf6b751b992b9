package command

import (
	"bytes"
	"slices"

	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/command"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/internal/planner"
)

// tablesOf gives version 1's batches as a table.
func tablesOf(spec *judge.Spec) [][]judge.Batch {
	if len(spec.Tables) > 0 {
		return spec.Tables
	}
	var table []judge.Batch
	for _, batch := range spec.Batches {
		table = append(table, judge.Batch{Cases: batch})
	}
	return [][]judge.Batch{table}
}

func namesIn(batch judge.Batch, blob func(ledger.Digest) ([]byte, error)) (names []string, _ error) {
	data, err := blob(batch.Cases)
	if err != nil {
		return nil, err
	}
	cases, err := record.ParseTable(data, record.V2)
	for i := range cases {
		names = append(names, cases[i].Name)
	}
	return names, err
}

// Cases lists the names of a verified trial's cases.
func Cases(from *replay.Result) (all []string, _ error) {
	var spec judge.Spec
	if err := ledger.Decode(from.Plan.Spec, &spec); err != nil {
		return nil, err
	}
	for _, batch := range tablesOf(&spec)[0] {
		names, err := namesIn(batch, from.Trial.Blob)
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	return all, nil
}

// chosen is the cases that stay of one batch, by their lines.
type chosen struct {
	batch int
	lines []int
}

// Revise revises a verified trial's plan.
func Revise(r *planner.Revision) error {
	var spec judge.Spec
	if err := ledger.Decode(r.Draft.Plan.Spec, &spec); err != nil {
		return err
	}
	if err := r.Replace(r.List); err != nil {
		return err
	}
	tables := tablesOf(&spec)
	groups, err := regroup(r, &spec, tables)
	if err != nil {
		return err
	}
	revised := make([][]judge.Batch, len(tables))
	for t, table := range tables {
		for _, group := range groups {
			batch, err := gather(r, table, group)
			if err != nil {
				return err
			}
			revised[t] = append(revised[t], batch)
		}
	}
	if len(spec.Tables) > 0 {
		spec.Tables = revised
		return r.Draft.SetSpec(spec)
	}
	spec.Batches = nil
	for _, batch := range revised[0] {
		spec.Batches = append(spec.Batches, batch.Cases)
	}
	return r.Draft.SetSpec(spec)
}

// regroup deals the cases that stay into batches. Where each batch costs a build, those
// of a sample are joined, up to the size of the largest, unless they see files of their own.
func regroup(r *planner.Revision, spec *judge.Spec, tables [][]judge.Batch) (groups [][]chosen, _ error) {
	join := r.Cases != nil && slices.ContainsFunc(spec.Roles, func(role judge.Role) bool { return len(role.Build)+len(role.Setup) > 0 })
	for _, batch := range slices.Concat(tables...) {
		join = join && len(batch.Parts) == 0
	}
	largest, size := 0, 0
	for b, batch := range tables[0] {
		names, err := namesIn(batch, r.Draft.Blob)
		if err != nil {
			return nil, err
		}
		some := chosen{batch: b}
		for line, name := range names {
			if r.Keeps(name) {
				some.lines = append(some.lines, line)
			}
		}
		switch largest = max(largest, len(names)); {
		case len(some.lines) == 0:
		case join && size > 0 && size+len(some.lines) <= largest:
			groups[len(groups)-1], size = append(groups[len(groups)-1], some), size+len(some.lines)
		default:
			groups, size = append(groups, []chosen{some}), len(some.lines)
		}
	}
	return groups, nil
}

// gather makes one batch of a table's chosen lines.
func gather(r *planner.Revision, table []judge.Batch, group []chosen) (batch judge.Batch, err error) {
	column := func(of func(judge.Batch) ledger.Digest, blank string) (ledger.Digest, error) {
		if !slices.ContainsFunc(group, func(some chosen) bool { return of(table[some.batch]) != "" }) {
			return "", nil
		}
		var kept []byte
		for _, some := range group {
			var lines [][]byte
			if blob := of(table[some.batch]); blob != "" {
				data, err := r.Draft.Blob(blob)
				if err != nil {
					return "", err
				}
				lines = slices.Collect(bytes.Lines(data))
			}
			for _, line := range some.lines {
				if line < len(lines) {
					kept = append(kept, lines[line]...)
				} else {
					kept = append(kept, blank+"\n"...)
				}
			}
		}
		return r.Draft.AddBlob(r.Moved(kept))
	}
	if batch.Cases, err = column(func(b judge.Batch) ledger.Digest { return b.Cases }, ""); err != nil {
		return batch, err
	}
	if batch.Expect, err = column(func(b judge.Batch) ledger.Digest { return b.Expect }, `{"name":""}`); err != nil {
		return batch, err
	}
	if batch.Tags, err = column(func(b judge.Batch) ledger.Digest { return b.Tags }, "{}"); err != nil {
		return batch, err
	}
	batch.Parts, err = r.Parts(table[group[0].batch].Parts)
	return batch, err
}
