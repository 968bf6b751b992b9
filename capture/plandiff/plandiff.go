// Package plandiff names what differs between two plans, or between two runtime
// contexts: keys, inputs and their files. `diff` lists it, and a refusal quotes it.
package plandiff

import (
	"errors"
	"fmt"
	"maps"
	"slices"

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

// Describe sorts a side's facts into its plan and its runtimes. It lists the
// files of each input that the other plan has with other content.
func (s Side) Describe(other Side) (plan, runtime Facts, err error) {
	plan = Facts{}
	rest := *s.Plan
	rest.Runtimes, rest.Blobs = nil, nil // the spec and the inputs name the blobs
	if err := plan.addValue("", rest); err != nil {
		return nil, nil, err
	}
	for name, input := range s.Plan.Inputs {
		theirs, shared := other.Plan.Inputs[name]
		if !shared || theirs.Manifest == input.Manifest {
			continue
		}
		own, errOwn := s.manifest(input)
		others, errOthers := other.manifest(theirs)
		if err := errors.Join(errOwn, errOthers); err != nil {
			return nil, nil, fmt.Errorf("the manifest of input %s: %w", name, err)
		}
		plan.addFiles(name, own)
		plan.addAges(name, own, others)
	}
	runtime, err = s.describeRuntimes(other)
	return plan, runtime, err
}

func (s Side) manifest(input record.Input) (manifest record.Manifest, err error) {
	data, err := s.Blob(input.Manifest)
	if err != nil {
		return nil, err
	}
	err = ledger.Decode(data, &manifest)
	return manifest, err
}

// Changes lists the facts that differ, by name.
func Changes(a, b Facts) (changes []Change) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if a[name] != b[name] {
			changes = append(changes, Change{name, a[name], b[name]})
		}
	}
	return changes
}
