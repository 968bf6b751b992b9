package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/phrase"
)

// endBuildTimeout stands for a build's timeout, which has a key of its own.
const endBuildTimeout = "build_timeout"

// recipeLimits and oneOffLimits say what raises the limit at which a run ended.
var (
	recipeLimits = map[string]string{
		record.EndTimeout: "limits.timeout", endBuildTimeout: "limits.build_timeout", record.EndCPUTime: "limits.cpu_time",
		record.EndOutputLimit: "limits.output", record.EndMemoryLimit: "limits.memory",
		record.EndProcessLimit: "limits.processes", record.EndScratchLimit: "limits.scratch",
	}
	oneOffLimits = map[string]string{record.EndTimeout: "--timeout", record.EndMemoryLimit: "--memory", record.EndScratchLimit: "--scratch"}
)

// limitsHit counts rows by the limit that ended their run, or the build that it needed.
type limitsHit map[string]int

func (l limitsHit) add(row *evidence.Row) {
	end := row.Reason
	if build := row.BlockedBy(); build != nil {
		if end = build.End; end == record.EndTimeout {
			end = endBuildTimeout
		}
	}
	if recipeLimits[end] != "" {
		l[end]++
	}
}

func (l limitsHit) advice(raisers map[string]string) (lines []string) {
	for _, end := range slices.Sorted(maps.Keys(l)) {
		raiser := cmp.Or(raisers[end], recipeLimits[end]+" in a recipe")
		lines = append(lines, fmt.Sprintf("%s ended with %s; %s raises that limit", phrase.Counted(l[end], "run"), end, raiser))
	}
	return lines
}
