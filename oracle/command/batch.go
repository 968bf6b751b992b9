package command

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// load reads the batch's cases with their expectations.
func (b *Batch) load(w *replay.World) (*replay.Table, error) {
	table, err := w.Table(b.Cases)
	if err != nil || b.Expect == "" {
		return table, err
	}
	data, err := w.Blob(b.Expect)
	if err != nil {
		return nil, err
	}
	n := 0
	err = record.ScanTable(data, w.Plan().Version(), func(expected *record.Case) {
		if n < len(table.Cases) {
			table.Cases[n].Expect, table.Cases[n].Checks = expected.Expect, expected.Checks
		}
		n++
	})
	if err != nil {
		return nil, fmt.Errorf("blobs/sha256/%s: %w", b.Expect.Encoded(), err)
	}
	if n != len(table.Cases) {
		return nil, errors.New("plan.json: a batch has other expectations than cases")
	}
	return table, nil
}

// tags gives each of the batch's cases its own tags, on top of a role's.
func (b *Batch) tags(w *replay.World, role *Role, cases int) ([]map[string]string, error) {
	all := slices.Repeat([]map[string]string{role.Tags}, cases)
	if b.Tags == "" {
		return all, nil
	}
	data, err := w.Blob(b.Tags)
	if err != nil {
		return nil, err
	}
	lines := jsontext.NewDecoder(bytes.NewReader(data))
	for i := range all {
		all[i] = maps.Clone(role.Tags)
		if err := json.UnmarshalDecode(lines, &all[i]); err != nil {
			return nil, fmt.Errorf("blobs/sha256/%s: case %d: %w", b.Tags.Encoded(), i+1, err)
		}
	}
	return all, nil
}

// basis is what the batch's records are judged by.
func (b *Batch) basis(measures []check.Measure) map[string]string {
	basis := map[string]string{"expect": cmp.Or(string(b.Expect), "nothing")}
	for _, m := range measures {
		basis[record.MetricPrefix+m.Name] = fmt.Sprintf("%q", []string{m.From, m.Pattern, m.Pointer, m.Thousands})
	}
	return basis
}

// work starts the request of a unit with this view. Version 1's units see every input.
func (v View) work(w *replay.World, runtime string) *replay.Work {
	if w.Plan().Version() < record.V2 {
		v.Inputs = slices.Sorted(maps.Keys(w.Plan().Inputs))
	}
	return &replay.Work{Runtime: runtime, Inputs: v.Inputs, Scope: replay.Scope{Tools: v.Tools}}
}
