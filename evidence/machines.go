package evidence

import (
	"fmt"
	"strconv"

	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/phrase"
)

// Machines lists the distinct machines on which a trial's units ran.
func Machines(r *replay.Result) (machines []map[string]string) {
	seen := map[string]bool{}
	for _, c := range conditionsOf(r) {
		if key := fmt.Sprint(c.Machine); len(c.Machine) > 0 && !seen[key] {
			seen[key] = true
			machines = append(machines, c.Machine)
		}
	}
	return machines
}

// DescribeMachine gives a machine's software and its hardware in words.
func DescribeMachine(machine map[string]string) (software, hardware string) {
	var cores, memory string
	if n, err := strconv.Atoi(machine["cores"]); err == nil {
		cores = phrase.Counted(n, "core")
	}
	if kib, err := strconv.ParseFloat(machine["memory_kib"], 64); err == nil {
		memory = fmt.Sprintf("%.1f GiB", kib/(1<<20))
	}
	return phrase.Join("; ", machine["system"], machine["kernel"], machine["libc"]), phrase.Join("; ", machine["cpu"], cores, memory)
}
