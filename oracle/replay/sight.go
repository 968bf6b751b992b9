package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// Sight names by digest all that a unit can see beside its steps. From version 2 on it is
// part of the request, so two equal requests are the same work whatever plan asked.
type Sight struct {
	Runtime record.Runtime          `json:"runtime"`
	Inputs  map[string]record.Input `json:"inputs"`
	// Alone says that no other step ran beside one of its own.
	Alone bool `json:"alone,omitzero"`
}

// Scope narrows what the plan offers to what one unit needs. Version 1 has none.
type Scope struct {
	// Tools are those of the runtime's that the unit starts.
	Tools []string
	// Parts gives, by input, the blob that lists the only files of it that the unit sees.
	Parts map[string]ledger.Digest
	// Retry, if set, replaces the time limits.
	Retry *record.Retry
	// Basis holds what the unit's records are judged by. A change under one key makes a reused unit rejudged.
	Basis map[string]string
}

// LimitNS is the time that each of the work's cases is allowed: its processor time if that is bounded.
func (w *World) LimitNS(work *Work) int64 {
	limits := w.limits(work)
	return cmp.Or(limits.CPUTimeNS, limits.TimeoutNS)
}

func (w *World) limits(work *Work) record.Limits {
	limits := w.plan.Runtimes[work.Runtime].Limits
	if retry := work.Scope.Retry; retry != nil {
		limits.TimeoutNS, limits.CPUTimeNS, limits.UnitTimeoutNS = retry.TimeoutNS, retry.CPUTimeNS, 0
	}
	return limits
}

// complete sets the work's Unit and, from version 2 on, its Sight. It returns the request as it is recorded.
func (w *World) complete(unit string, work *Work) (request []byte, err error) {
	later := w.plan.Version() >= record.V2
	if later {
		if work.Sees, err = w.sight(work); err != nil {
			return nil, err
		}
	}
	if request, err = ledger.Encode(work); err != nil {
		return nil, fmt.Errorf("unit %q: %w", unit, err)
	}
	if work.Unit = unit; later {
		// Earlier attempts stay in the trial, so a name must tell requests apart.
		work.Unit += "@" + ledger.Sum(request).Encoded()[:12]
		w.mu.Lock()
		defer w.mu.Unlock()
		w.bases[work.Unit] = work.Scope.Basis
	}
	return request, nil
}

func (w *World) sight(work *Work) (*Sight, error) {
	planned := w.plan.Runtimes[work.Runtime]
	sight := &Sight{Runtime: planned, Inputs: map[string]record.Input{}, Alone: w.plan.Serial}
	sight.Runtime.Reference, sight.Runtime.Libraries, sight.Runtime.Tools, sight.Runtime.Limits = "", "", nil, w.limits(work)
	if limits := &sight.Runtime.Limits; limits.UnitTimeoutNS == 0 {
		limits.UnitTimeoutNS = work.longest(limits)
	}
	for _, tool := range work.Scope.Tools {
		if sum, pinned := planned.Tools[tool]; pinned {
			if sight.Runtime.Tools == nil {
				sight.Runtime.Tools = map[string]ledger.Digest{}
			}
			sight.Runtime.Tools[tool] = sum
		}
	}
	for _, name := range work.Inputs {
		input, err := w.seenInput(name, work.Scope.Parts[name])
		if err != nil {
			return nil, fmt.Errorf("plan.json: input %.100q: %w", name, err)
		}
		sight.Inputs[name] = input
	}
	return sight, nil
}

// longest is the time that all the steps may take, with an hour for what lies between them.
func (k *Work) longest(limits *record.Limits) int64 {
	const second, year = 1e9, 365 * 24 * 3600e9
	total := int64(3600 * second)
	for i := 0; i < k.Len() && total < year; i++ {
		allowed := limits.BuildTimeoutNS
		if step, _ := k.at(i); step.TimeoutNS != 0 {
			allowed = step.TimeoutNS
		} else if step.Kind == record.KindCase {
			allowed = limits.TimeoutNS
		}
		total += min(allowed, year) + second
	}
	return total
}

// seenInput leaves out what a unit cannot tell from the files themselves.
func (w *World) seenInput(name string, part ledger.Digest) (record.Input, error) {
	input, planned := w.plan.Inputs[name]
	if !planned {
		return input, errors.New("a unit needs it, and there is none")
	}
	if part != "" && part != input.Manifest {
		if err := w.checkPart(input.Manifest, part); err != nil {
			return input, err
		}
		input.Manifest = part
	}
	input.Files, input.Bytes, input.License, input.Source, input.From = 0, 0, "", "", record.From{}
	return input, nil
}

// checkPart requires a part to list only entries of the whole.
func (w *World) checkPart(whole, part ledger.Digest) error {
	w.manifestsMu.Lock()
	defer w.manifestsMu.Unlock()
	if w.parts[part] == whole {
		return nil
	}
	all, some := w.manifests[whole], record.Manifest{}
	if all == nil {
		if err := w.Decode(whole, &all); err != nil {
			return err
		}
		w.manifests[whole] = all
	}
	if err := w.Decode(part, &some); err != nil {
		return err
	}
	for _, entry := range some {
		at, found := slices.BinarySearchFunc(all, entry, func(a, b record.Entry) int { return cmp.Compare(a.Path, b.Path) })
		if !found || all[at] != entry {
			return fmt.Errorf("a unit is given %.200q, which is not its file", entry.Path)
		}
	}
	w.parts[part] = whole
	return nil
}
