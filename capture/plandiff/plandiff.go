// Package plandiff names what differs between two plans, or between two runtime
// contexts: keys, cases, inputs and their files. `diff` lists it, and a refusal quotes it.
package plandiff

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/capture/pack"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// Side is one of two plans, with a way to read its blobs.
type Side struct {
	Plan *record.Plan
	Blob func(ledger.Digest) ([]byte, error)
}

// Change is a fact that differs. It is empty on a side that lacks it.
type Change struct{ Name, A, B string }

// Describe sorts each side's facts into its plan and its runtimes. Where a digest differs, it gives what that
// stands for in its place: an input's files, or a batch's cases. With sampled, it leaves the cases out.
func Describe(sides [2]Side, sampled bool) (plans, runtimes [2]Facts, err error) {
	for i, side := range sides {
		rest := *side.Plan
		rest.Runtimes, rest.Blobs = nil, nil // the spec and the inputs name the blobs
		plans[i] = Facts{}
		if err := plans[i].addValue("", rest); err != nil {
			return plans, runtimes, err
		}
		if runtimes[i], err = side.describeRuntimes(sides[1-i]); err != nil {
			return plans, runtimes, err
		}
	}
	filesDiffer := false
	for name, input := range sides[0].Plan.Inputs {
		if theirs, shared := sides[1].Plan.Inputs[name]; shared && theirs.Manifest != input.Manifest {
			if err := spellInput(sides, plans, name); err != nil {
				return plans, runtimes, fmt.Errorf("the manifest of input %s: %w", name, err)
			}
			filesDiffer = true
		}
	}
	var cases [2]Facts
	known := sampled
	if !sampled {
		// Batches that hold the same cases still differ in their order, or in the files that they see.
		cases, known = spellCases(sides)
		known = known && (filesDiffer || !maps.Equal(cases[0], cases[1]))
	}
	for i := 0; known && i < len(plans); i++ {
		maps.DeleteFunc(plans[i], func(name, _ string) bool { return batchFacts().MatchString(name) })
		maps.Copy(plans[i], cases[i])
	}
	return plans, runtimes, nil
}

// spellInput lists an input's files in place of its digest, count and size, which say nothing more.
func spellInput(sides [2]Side, plans [2]Facts, name string) error {
	first, errFirst := sides[0].manifest(name)
	second, errSecond := sides[1].manifest(name)
	if err := errors.Join(errFirst, errSecond); err != nil {
		return err
	}
	manifests := [2]record.Manifest{first, second}
	for i, side := range sides {
		for _, key := range []string{"manifest", "files", "bytes"} {
			delete(plans[i], "inputs."+name+"."+key)
		}
		if own, other := manifests[i], manifests[1-i]; slices.Contains(side.Plan.Labels, pack.Label) && len(own) < len(other) && isPartOf(own, other) {
			plans[i]["inputs."+name], plans[1-i]["inputs."+name] = fmt.Sprintf("the %d that the run used", len(own)), fmt.Sprintf("%d files", len(other))
		}
	}
	if plans[0]["inputs."+name] != "" {
		return nil
	}
	for i := range sides {
		plans[i].addFiles(name, manifests[i])
		plans[i].addAges(name, manifests[i], manifests[1-i])
	}
	return nil
}

func isPartOf(part, whole record.Manifest) bool {
	entries := make(map[record.Entry]bool, len(whole))
	for _, entry := range whole {
		entries[entry] = true
	}
	return !slices.ContainsFunc(part, func(entry record.Entry) bool { return !entry.IsFolder() && !entries[entry] })
}

func (s Side) manifest(input string) (manifest record.Manifest, err error) {
	data, err := s.Blob(s.Plan.Inputs[input].Manifest)
	if err != nil {
		return nil, err
	}
	err = ledger.Decode(data, &manifest)
	return manifest, err
}

// Changes lists the facts that differ, by name. The cases, which may be many, come last.
func Changes(a, b Facts) (changes []Change) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	var cases []Change
	for _, name := range slices.Compact(names) {
		switch change := (Change{name, a[name], b[name]}); {
		case change.A == change.B:
		case strings.HasPrefix(name, casePrefix):
			cases = append(cases, change)
		default:
			changes = append(changes, change)
		}
	}
	return append(changes, cases...)
}
