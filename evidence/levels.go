package evidence

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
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
	return []Level{
		{"integrity", "ok", fmt.Sprintf("%d files have their digests", len(v.Trial.Files()))},
		v.protocol(),
		{"verdicts", "ok", fmt.Sprintf("%d recomputed from raw records", v.Summary.Verdicts.Count)},
		{"signature", "none", "the signer was not checked: the trial is consistent, which does not prove that it ran"},
		v.pinning(),
		v.guards(),
	}
}

func (v *Verified) protocol() Level {
	if len(Gaps(v.Result)) > 0 {
		return Level{"protocol", "partial", "the trial is " + v.Trial.Status() + "; what it holds is in order"}
	}
	return Level{"protocol", "ok", fmt.Sprintf("%d units owned and recorded; receipt rebuilt; marked complete", len(v.Trial.Units()))}
}

func (v *Verified) pinning() Level {
	level := Level{Name: "pinning", State: "ok"}
	parts := []string{fmt.Sprintf("%d inputs by digest", len(v.Plan.Inputs))}
	for _, name := range slices.Sorted(maps.Keys(v.Plan.Runtimes)) {
		if runtime := v.Plan.Runtimes[name]; runtime.Image == capture.Host {
			level.State = "partial"
			parts = append(parts, "only host-fingerprinted ("+strings.Join(slices.Sorted(maps.Keys(runtime.Tools)), ", ")+")")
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
