package launch

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/custody/custody/capture/internal/machine"
	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/gpu"
)

var thisMachine = machine.Machine{Root: os.DirFS("/")}

// hardware is what a runtime's units share out among themselves, and with other runs on the machine.
type hardware struct {
	// Each unit takes coreCount cores from one of the groups, and gpuCount GPUs.
	coreCount, gpuCount int
	groups              [][]machine.Core
	gpus                []gpu.Device
	// watched are all the cores on which units can run, if their conditions are recorded.
	watched []machine.Core
	// bare says that steps run in no container, and so see all of the machine.
	bare bool
	// Units that take turns have one share in common.
	takesTurns bool
	mu         sync.Mutex
	common     *share
}

// share is one unit's part of the hardware.
type share struct {
	cores []machine.Core
	gpus  []gpu.Device
	claim machine.Claim
	users int
	// used is the time of all the steps that have run on it. Only a unit whose step has the turn adds to it.
	used stepTime
}

type stepTime struct{ elapsed, cpu time.Duration }

func findHardware(cfg *Config) (h *hardware, err error) {
	h = &hardware{gpuCount: int(cfg.GPUs), bare: cfg.Transport == "process", takesTurns: cfg.Turn != nil}
	if cfg.Timed || cfg.Limits.Exclusive {
		h.watched = thisMachine.Cores()
	}
	if cfg.Limits.Exclusive {
		h.coreCount = int(cfg.Limits.CPUs)
		if h.groups = machine.Groups(h.watched, h.coreCount); len(h.groups) == 0 {
			return nil, fmt.Errorf("exclusive = true with cpus = %d needs as many physical cores, and custody may use %d here; lower cpus", h.coreCount, len(h.watched))
		}
	}
	if h.gpuCount > 0 {
		h.gpus, err = gpu.Find(h.gpuCount)
	}
	return h, err
}

// Room is how many units of a runtime can run at once on this machine. Where none can, Open says why.
func Room(r record.Runtime) int {
	h, err := findHardware(&Config{Limits: r.Limits, GPUs: r.GPUs})
	if err != nil {
		return 1
	}
	room := math.MaxInt
	if h.coreCount > 0 {
		room = 0
		for _, group := range h.groups {
			room += len(group) / h.coreCount
		}
	}
	if h.gpuCount > 0 {
		room = min(room, len(h.gpus)/h.gpuCount)
	}
	return room
}

// GPUs names the models and drivers of the GPUs that units may be given.
func (l *Launcher) GPUs() string {
	var names []string
	for _, device := range l.hardware.gpus {
		names = append(names, device.Model+", driver "+device.Driver)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), "; ")
}

// sample is a share like any unit's that is not claimed, for a probe, which disturbs nobody.
func (h *hardware) sample() *share {
	s := &share{gpus: h.gpus[:h.gpuCount]}
	if h.coreCount > 0 {
		s.cores = h.groups[0][:h.coreCount]
	}
	return s
}

// await returns a unit's share once it is free.
func (h *hardware) await(ctx context.Context) (_ *share, err error) {
	if !h.takesTurns {
		return h.claim(ctx)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.common != nil {
		h.common.users++
	} else {
		h.common, err = h.claim(ctx)
	}
	return h.common, err
}

// claim holds nothing while it waits.
func (h *hardware) claim(ctx context.Context) (*share, error) {
	const askEvery = 50 * time.Millisecond
	for {
		s := &share{users: 1}
		complete, err := h.take(s)
		if complete {
			return s, nil
		}
		s.claim.Release()
		if err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(askEvery):
		}
	}
}

func (h *hardware) release(s *share) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.users--; s.users > 0 {
		return
	}
	s.claim.Release()
	h.common = nil
}

func (h *hardware) take(s *share) (complete bool, err error) {
	for i := 0; i < len(h.groups) && s.cores == nil; i++ {
		s.cores, err = machine.Take(&s.claim, h.groups[i], h.coreCount, func(c machine.Core) string { return fmt.Sprint("core ", c.Threads) })
		if err != nil {
			return false, err
		}
	}
	s.gpus, err = machine.Take(&s.claim, h.gpus, h.gpuCount, func(d gpu.Device) string { return "GPU " + d.Identity })
	return len(s.cores) == h.coreCount && len(s.gpus) == h.gpuCount, err
}

func (s *share) cpus() (cpus []int) {
	for _, core := range s.cores {
		cpus = append(cpus, core.CPU)
	}
	return cpus
}

// equip gives a job its share of the hardware, and the unit's inputs at their other paths.
func (h *hardware) equip(job *observer.Job, s *share, u *Unit) (err error) {
	job.CPUs, job.Mounts = s.cpus(), map[string]string{}
	for name, target := range u.Mounts {
		if err := CheckMount(target); err != nil {
			return fmt.Errorf("input %s: %w", name, err)
		}
		if job.Mounts[target], err = filepath.Abs(u.Inputs[name]); err != nil {
			return err
		}
	}
	if len(s.gpus) == 0 {
		return nil
	}
	access, err := gpu.AccessTo(s.gpus)
	if err != nil {
		return err
	}
	if h.bare {
		job.GPUs = &observer.GPUs{Env: append(access.Env, gpu.Selection(s.gpus)...)}
		return nil
	}
	job.GPUs = &observer.GPUs{Nodes: access.Nodes, Groups: access.Groups, Env: access.Env, Libraries: gpu.Libraries}
	maps.Copy(job.Mounts, access.Mounts)
	return nil
}

// surroundings follows the conditions under which one unit runs.
type surroundings struct {
	share  *share
	watch  *machine.Watch
	before stepTime
}

func (h *hardware) surround(s *share) *surroundings {
	around := &surroundings{share: s, before: s.used}
	switch {
	case s.cores != nil:
		around.watch = thisMachine.Watch(s.cores)
	case h.watched != nil:
		around.watch = thisMachine.Watch(h.watched)
	}
	return around
}

// counting notes the time that each step took, on its way to emit.
func (s *surroundings) counting(emit Emit) Emit {
	return func(o *record.Observation, room []byte) error {
		if o.ElapsedNS != nil && o.CPUNS != nil {
			s.share.used.elapsed += time.Duration(*o.ElapsedNS)
			s.share.used.cpu += time.Duration(*o.CPUNS)
		}
		return emit(o, room)
	}
}

// report hands over the conditions.
func (s *surroundings) report(to func(*ledger.Conditions)) {
	if to == nil {
		return
	}
	found := &ledger.Conditions{CPUs: s.share.cpus()}
	for _, device := range s.share.gpus {
		found.GPUs = append(found.GPUs, ledger.GPU{Model: device.Model, Driver: device.Driver})
	}
	if s.watch != nil {
		found.Timing = s.watch.End(s.share.used.elapsed-s.before.elapsed, s.share.used.cpu-s.before.cpu)
	}
	to(found)
}
