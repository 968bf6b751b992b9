package evidence

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
)

// Other programs disturb a timing from this share of the processors. Less time than noticeableLoad is within the kernel's rounding.
const (
	disturbingPercent = 15
	noticeableLoad    = 500 * time.Millisecond
)

// GPUs names each model of GPU that a trial's units were given, with its driver.
func GPUs(r *replay.Result) []string {
	var names []string
	for _, c := range conditionsOf(r) {
		for _, gpu := range c.GPUs {
			names = append(names, gpu.Model+", driver "+gpu.Driver)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Disturbances says what may have disturbed a trial's times, and what to do about each.
func Disturbances(r *replay.Result) []string { return disturbances(conditionsOf(r)) }

func conditionsOf(r *replay.Result) (all []*ledger.Conditions) {
	for _, unit := range r.Trial.Units() {
		if unit.Packet != nil && unit.Packet.Conditions != nil {
			all = append(all, unit.Packet.Conditions)
		}
	}
	return all
}

func disturbances(units []*ledger.Conditions) (found []string) {
	var governors []string
	var turbo, swapped, throttled bool
	var capacity, other float64
	for _, unit := range units {
		t := unit.Timing
		if t == nil {
			continue
		}
		if t.Governor != "" && t.Governor != "performance" && !slices.Contains(governors, t.Governor) {
			governors = append(governors, t.Governor)
		}
		turbo = turbo || t.Turbo == "on"
		swapped = swapped || t.SwappedPages > 0
		throttled = throttled || t.Throttled > 0
		capacity += float64(t.CapacityNS)
		other += float64(t.BusyNS) - float64(t.OwnNS)
	}
	if len(governors) > 0 {
		found = append(found, fmt.Sprintf("the frequency governor was %.80q; set it to \"performance\"", strings.Join(governors, ", ")))
	}
	if turbo {
		found = append(found, "turbo was on, so the frequency varied with heat and load; turn it off")
	}
	if swapped {
		found = append(found, "the machine swapped; free some memory, or turn swap off")
	}
	if throttled {
		found = append(found, "a core was slowed down for heat")
	}
	if other >= float64(noticeableLoad) && capacity > 0 && 100*other >= disturbingPercent*capacity {
		found = append(found, fmt.Sprintf("other programs or units took %.0f%% of the processors that the cases ran on; "+
			"use an idle machine, and exclusive = true or --jobs 1", min(100*other/capacity, 100)))
	}
	return found
}
