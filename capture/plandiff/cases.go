package plandiff

import (
	"bytes"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/transports/lazy"
)

// SpotCheck labels a plan that has only some of another's cases.
const SpotCheck = "spot-check"

const casePrefix = "cases."

// maxSpeltBytes bounds the batches of both plans that are spelt out. Past it, their digests are named.
const maxSpeltBytes = 16 << 20

// batchFacts are those that say which blobs hold the cases.
var batchFacts = lazy.Regexp(`^spec\.(tables|batches|pool|tools\[\d+\]\.batches)\b`)

// batch names blobs that each have a line for every case.
type batch struct {
	Cases  ledger.Digest `json:"cases"`
	Expect ledger.Digest `json:"expect"`
	Tags   ledger.Digest `json:"tags"`
}

// caseTables is the part of a spec that holds cases in lines. Other specs have none of it.
type caseTables struct {
	Batches []ledger.Digest `json:"batches"`
	Tables  [][]batch       `json:"tables"`
	Roles   []struct {
		Name  string `json:"name"`
		Table int    `json:"table"`
	} `json:"roles"`
}

// byOwner gives the first role's batches under "", and those of each role that expects something else under its name.
func (s Side) byOwner() map[string][]batch {
	var spec caseTables
	if json.Unmarshal(s.Plan.Spec, &spec) != nil {
		return nil
	}
	owned := map[string][]batch{}
	for _, cases := range spec.Batches {
		owned[""] = append(owned[""], batch{Cases: cases})
	}
	for _, role := range spec.Roles {
		if role.Table > 0 && role.Table < len(spec.Tables) {
			owned[role.Name] = spec.Tables[role.Table]
		} else if len(spec.Tables) > 0 {
			owned[""] = spec.Tables[0]
		}
	}
	return owned
}

// spellCases describes the cases in the batches that only one of the sides has. It reports whether that was possible.
func spellCases(sides [2]Side) (facts [2]Facts, ok bool) {
	owned, room := [2]map[string][]batch{sides[0].byOwner(), sides[1].byOwner()}, maxSpeltBytes
	if len(owned[0]) == 0 || len(owned[1]) == 0 {
		return facts, false
	}
	owners := slices.AppendSeq(slices.Collect(maps.Keys(owned[0])), maps.Keys(owned[1]))
	cases := [2]spelt{{}, {}}
	for _, owner := range slices.Compact(slices.Sorted(slices.Values(owners))) {
		var tables [2][]batch
		for i := range tables {
			if tables[i] = owned[i][owner]; tables[i] == nil {
				tables[i] = owned[i][""]
			}
		}
		for i, side := range sides {
			shared := map[batch]bool{}
			for _, b := range tables[1-i] {
				shared[b] = true
			}
			for _, b := range tables[i] {
				if !shared[b] && !cases[i].addBatch(side, b, owner, &room) {
					return facts, false
				}
			}
		}
	}
	return [2]Facts{cases[0].against(cases[1]), cases[1].against(cases[0])}, true
}

// spelt holds each case's facts, by its name.
type spelt map[string]Facts

// against gives one fact for a case that the other side lacks, and all the facts of the others.
func (s spelt) against(other spelt) Facts {
	facts := Facts{}
	for name, own := range s {
		if other[name] == nil {
			facts[casePrefix+name] = "a case"
		} else {
			maps.Copy(facts, own)
		}
	}
	return facts
}

func (s spelt) addBatch(side Side, b batch, owner string, room *int) bool {
	var columns [3][][]byte
	for i, blob := range []ledger.Digest{b.Cases, b.Expect, b.Tags} {
		if blob == "" {
			continue
		}
		data, err := side.Blob(blob)
		if *room -= len(data); err != nil || *room < 0 {
			return false
		}
		columns[i] = slices.Collect(bytes.Lines(data))
	}
	line := func(column, n int) jsontext.Value {
		if n >= len(columns[column]) {
			return jsontext.Value("{}")
		}
		return bytes.TrimSpace(columns[column][n])
	}
	for n := range columns[0] {
		var c struct {
			Name string `json:"name"`
		}
		_ = json.Unmarshal(line(0, n), &c) // the plan has verified, or was just made
		if s[c.Name] == nil {
			s[c.Name] = Facts{}
		}
		facts, name := s[c.Name], casePrefix+c.Name
		if owner != "" {
			name += ".for." + owner
		} else {
			facts.addJSON(name, line(0, n), 0)
			facts.addJSON(name+".tags", line(2, n), 0)
		}
		facts.addJSON(name, line(1, n), 0)
		delete(facts, name+".name")
	}
	return true
}
