package launch

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture/internal/relay"
	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// probe starts a container like any unit's, and has the observer say what holds in it.
func (l *Launcher) probe(ctx context.Context) ([]ledger.Guard, error) {
	input, err := l.lease.folder("probe")
	if err != nil {
		return nil, err
	}
	host := &observer.Probe{}
	host.Network, _ = os.Readlink("/proc/self/ns/net")
	host.Home, _ = os.UserHomeDir()
	host.HomeID = observer.FileID(host.Home)

	job := &observer.Job{Probe: host}
	if err := l.hardware.equip(job, l.hardware.sample(), &Unit{}); err != nil {
		return nil, err
	}
	var found map[string]string
	err = l.converse(ctx, map[string]string{"probe": input}, job, relay.MaxFrameBytes,
		func(line []byte, _ *conversation) error { return json.Unmarshal(line, &found) })
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, errors.New("the observer ended without probing its container")
	}
	guards := requested(&l.limits)
	if n := l.hardware.gpuCount; n > 0 {
		guards = append(guards, ledger.Guard{Name: "gpus", Requested: strconv.Itoa(n)})
	}
	for i := range guards {
		guards[i].Enforced = cmp.Or(found[guards[i].Name], "none")
	}
	return guards, nil
}

func requested(limits *record.Limits) []ledger.Guard {
	var guards []ledger.Guard
	for _, name := range []string{
		"network", "read_only_root", "read_only_inputs", "non_root", "no_capabilities", "no_new_privileges", "environment", "home_hidden",
	} {
		guards = append(guards, ledger.Guard{Name: name, Requested: "yes"})
	}
	guards[0].Requested = "loopback only"
	guards = append(guards,
		ledger.Guard{Name: "cpus", Requested: strconv.FormatInt(limits.CPUs, 10)},
		ledger.Guard{Name: "memory", Requested: strconv.FormatInt(limits.MemoryBytes, 10) + " bytes"},
		ledger.Guard{Name: "processes", Requested: strconv.FormatInt(limits.Processes, 10)},
		ledger.Guard{Name: "scratch", Requested: strconv.FormatInt(limits.ScratchBytes, 10) + " bytes"})
	if limits.Isolation == "case" {
		guards = append(guards, ledger.Guard{Name: "case_isolation", Requested: "yes"})
	}
	if limits.CPUTimeNS > 0 {
		guards = append(guards, ledger.Guard{Name: "cpu_time", Requested: "yes"})
	}
	if limits.Exclusive {
		guards = append(guards, ledger.Guard{Name: "exclusive", Requested: "yes"})
	}
	return guards
}
