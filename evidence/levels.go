package evidence

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/phrase"
)

// Level is one thing that verification did or did not establish.
type Level struct {
	Name string `json:"name"`
	// State is "ok", "partial" or "none".
	State  string `json:"state"`
	Detail string `json:"detail"`
}

// Levels says what a reader may rely on, one line for each kind of assurance.
func (v *Verified) Levels() []Level {
	return append([]Level{
		v.integrity(),
		v.protocol(),
		v.verdicts(),
		v.modelCalls(),
		v.signature(),
		v.preregistration(),
		v.pinning(),
		v.guards(),
		v.attempts(),
		v.reproduction(),
	}, v.lineageLevels()...)
}

func (v *Verified) integrity() Level {
	level := Level{"integrity", "ok", fmt.Sprintf("%d files have their digests", len(v.Trial.Files()))}
	if v.bundle != nil && v.bundle.HasInputs() && len(v.Plan.Inputs) > 0 {
		level.Detail += "; the bundle holds the inputs"
	}
	if v.bundle != nil && countImages(v.bundle) > 0 {
		level.Detail += "; the bundle holds the image"
	}
	return level
}

func (v *Verified) verdicts() Level {
	verdicts := v.Summary.Verdicts
	level := Level{"verdicts", "ok", fmt.Sprintf("%d recomputed from raw records", verdicts.Count-verdicts.Proposed)}
	if verdicts.Proposed > 0 {
		level.State = "partial"
		level.Detail += fmt.Sprintf("; %d more rest on a proposer's word, which is on record and was not derived again", verdicts.Proposed)
	}
	return level
}

func (v *Verified) modelCalls() Level {
	if use := v.Summary.Models; use != nil {
		return programsModelCalls(use)
	}
	var calls replay.Units
	for effect, units := range v.Summary.Units {
		if strings.HasPrefix(effect, "model/") {
			calls.Performed += units.Performed
			calls.Adopted += units.Adopted
			calls.Declined += units.Declined
			calls.Interrupted += units.Interrupted
		}
	}
	if calls == (replay.Units{}) {
		return Level{"model calls", "none", "the trial made none"}
	}
	level := Level{"model calls", "ok", fmt.Sprintf("%d replayed: each request was rebuilt and each answer read again", calls.Performed+calls.Adopted)}
	if calls.Adopted > 0 {
		level.Detail += fmt.Sprintf("; %d of them reused from earlier trials", calls.Adopted)
	}
	if calls.Declined+calls.Interrupted > 0 {
		level.State = "partial"
		level.Detail += fmt.Sprintf("; %d declined and %d interrupted", calls.Declined, calls.Interrupted)
	}
	if slices.Contains(v.Summary.Labels, "canned") {
		level.Detail += "; the answers are canned, not a model's"
	}
	return level
}

func (v *Verified) protocol() Level {
	if len(Gaps(v.Result)) > 0 {
		return Level{"protocol", "partial", "the trial is " + v.Trial.Status() + "; what it holds is in order"}
	}
	return Level{"protocol", "ok", phrase.Counted(len(v.Trial.Units()), "unit") + " owned and recorded; receipt rebuilt; marked complete"}
}

func (v *Verified) pinning() Level {
	level := Level{Name: "pinning", State: "ok"}
	parts := []string{fmt.Sprintf("inputs by digest: %d", len(v.Plan.Inputs))}
	if links := v.Plan.OutsideLinks; len(links) > 0 {
		parts = append(parts, fmt.Sprintf("links that leave them: %.200q", links))
	}
	for _, name := range slices.Sorted(maps.Keys(v.Plan.Runtimes)) {
		if runtime := v.Plan.Runtimes[name]; runtime.Image == record.Host {
			level.State = "partial"
			parts = append(parts, "only host-fingerprinted ("+strings.Join(slices.Sorted(maps.Keys(runtime.Tools)), ", ")+")")
			if runtime.Libraries != "" {
				parts[len(parts)-1] += ", with their libraries"
			}
		} else {
			parts = append(parts, fmt.Sprintf("image %.19s", runtime.Image))
		}
	}
	level.Detail = strings.Join(parts, "; ")
	return level
}

func (v *Verified) guards() Level {
	if len(v.Summary.Contexts) == 0 {
		return Level{"guards", "none", "no container ran"}
	}
	level := Level{Name: "guards", State: "ok"}
	var parts []string
	for _, context := range v.Summary.Contexts {
		var weak []string
		for _, guard := range context.Guards {
			if guard.Enforced == "none" || guard.Enforced == "sampled" {
				weak = append(weak, guard.Name+": "+guard.Enforced)
			}
		}
		if len(weak) == 0 {
			parts = append(parts, fmt.Sprintf("%s enforced all %d", context.Transport, len(context.Guards)))
			continue
		}
		level.State = "partial"
		parts = append(parts, fmt.Sprintf("%s enforced %d of %d (%s)", context.Transport, len(context.Guards)-len(weak), len(context.Guards), strings.Join(weak, ", ")))
	}
	level.Detail = strings.Join(slices.Compact(parts), "; ")
	return level
}

// programsModelCalls says only what is on record: verification runs no program,
// so it cannot rebuild a program's requests as it does an audit's.
func programsModelCalls(use *replay.ModelUse) Level {
	level := Level{"model calls", "ok", fmt.Sprintf("%d on record", use.Calls)}
	if use.Replayed > 0 {
		level.Detail += fmt.Sprintf(", %d replayed from another trial", use.Replayed)
	}
	if use.Adopted > 0 {
		level.Detail += fmt.Sprintf(", %d adopted from an earlier one", use.Adopted)
	}
	if use.Loose > 0 {
		level.Detail += fmt.Sprintf(", %d answered only thanks to volatile", use.Loose)
	}
	for _, problem := range slices.Sorted(maps.Keys(use.Problems)) {
		level.State = "partial"
		level.Detail += fmt.Sprintf(", %d %s", use.Problems[problem], problem)
	}
	if len(use.Weights) > 0 {
		level.Detail += "; weights " + strings.Join(use.Weights, ", ")
	}
	if len(use.ByModel) > 1 {
		level.Detail += "; " + callsByModel(use.ByModel)
	}
	return level
}

// callsByModel leaves the receipt to list more than a few.
func callsByModel(counts map[string]int64) string {
	const most, digits = 6, len("sha256:") + 8
	var parts []string
	for _, model := range slices.Sorted(maps.Keys(counts))[:min(len(counts), most)] {
		space := strings.LastIndex(model, " ")
		parts = append(parts, fmt.Sprintf("%d to %.80q (%.*s)", counts[model], model[:space], digits, model[space+1:]))
	}
	if len(counts) > most {
		parts = append(parts, "and to others")
	}
	return strings.Join(parts, ", ")
}
