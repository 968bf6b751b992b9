package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/image"
)

// Launcher runs the units of one runtime.
type Launcher struct {
	limits  record.Limits
	version record.Version
	lease   *lease
	// images keeps the root in use from being pruned.
	images    *image.Store
	transport transport
	hardware  *hardware
	turn      *Turn
	guards    []ledger.Guard
	digest    string
	serial    atomic.Int64
}

// transport is a way to start the observer.
type transport interface {
	// prepare completes the job and returns its container, not yet started. The name is unique on the machine.
	prepare(name string, inputs map[string]string, job *observer.Job) (*container, error)
	// observerDigest names the binary that prepare runs.
	observerDigest() (string, error)
}

// container is one run of the observer.
type container struct {
	command *exec.Cmd
	// explain adds advice to a failure of the command.
	explain func(error) error
	// remove is called after the command has ended, or failed to start.
	remove func(failed bool) error
}

// Open checks the runtime and probes the guards from inside a container.
func Open(ctx context.Context, cfg Config) (*Launcher, error) {
	if err := checkLimits(&cfg.Limits); err != nil {
		return nil, err
	}
	hardware, err := findHardware(&cfg)
	if err != nil {
		return nil, err
	}
	// A producer that died between units left no interrupted one, and many trials are never resumed: nobody calls Sweep for those.
	tidy(cfg.Scope)
	lease, err := takeLease(cfg.Scope)
	if err != nil {
		return nil, err
	}
	l := &Launcher{limits: cfg.Limits, version: cmp.Or(cfg.Version, record.V1), lease: lease, hardware: hardware, turn: cfg.Turn, images: image.Open(cfg.Cache)}
	if l.transport, err = l.openTransport(ctx, &cfg); err == nil {
		var hashing sync.WaitGroup
		var digestErr error
		hashing.Go(func() { l.digest, digestErr = l.transport.observerDigest() })
		l.guards, err = l.probe(ctx)
		hashing.Wait()
		err = errors.Join(err, digestErr)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Launcher) openTransport(ctx context.Context, cfg *Config) (transport, error) {
	switch cfg.Transport {
	case "sandbox":
		return openSandbox(cfg, l.lease, l.images)
	case "process":
		return openProcess(cfg, l.lease)
	case "apptainer":
		return openApptainer(cfg, l.lease, l.images)
	case "docker", "podman":
		return openEngine(ctx, cfg, l.lease, l.images)
	}
	return nil, fmt.Errorf("unknown transport %q: choose sandbox, docker, podman, apptainer or process", cfg.Transport)
}

func checkLimits(l *record.Limits) error {
	if min(l.TimeoutNS, l.BuildTimeoutNS, l.UnitTimeoutNS, l.OutputBytes, l.MemoryBytes, l.ScratchBytes, l.Processes, l.CPUs) <= 0 {
		return fmt.Errorf("every limit must be above zero: %+v", *l)
	}
	if !slices.Contains([]string{"", "unit", "case"}, l.Isolation) {
		return fmt.Errorf("unknown isolation %q: choose unit or case", l.Isolation)
	}
	return nil
}

// Guards returns each guard as requested and as found, always in the same order.
func (l *Launcher) Guards() []ledger.Guard { return slices.Clone(l.guards) }

// Observer returns the digest of the observer's binary.
func (l *Launcher) Observer() string { return l.digest }

// Close removes the launcher's own folder. No unit may be running.
func (l *Launcher) Close() error { return errors.Join(l.images.Close(), l.lease.release()) }

// Run runs a unit in a container of its own, and emits one observation for each
// step, in order. It returns once all the unit's processes are gone. An error is
// a failure of the machinery, never of a subject. Units may run concurrently.
func (l *Launcher) Run(ctx context.Context, u Unit, emit Emit) error {
	if err := u.check(); err != nil {
		return err
	}
	job := &observer.Job{Steps: u.Steps, Limits: *cmp.Or(u.Limits, &l.limits), TakesTurns: l.turn != nil, Trace: u.Touched != nil}
	share, err := l.hardware.await(ctx)
	if err != nil {
		return err
	}
	defer l.hardware.release(share)
	if err := l.hardware.equip(job, share, &u); err != nil {
		return err
	}
	around := l.hardware.surround(share)
	defer around.report(u.Conditions)
	c := &collector{unit: &u, emit: around.counting(emit), holder: holder{turn: l.turn}}
	defer c.endSteps()
	defer c.endRelay()
	if err := l.converse(ctx, u.Inputs, job, c.maxLine(l.limits.OutputBytes, l.version), c.take); err != nil {
		return err
	}
	if c.next < len(u.Steps) {
		return fmt.Errorf("the observer ended after %d of %d steps", c.next, len(u.Steps))
	}
	return nil
}

func (u *Unit) check() error {
	for name, path := range u.Inputs {
		if !fs.ValidPath(name) || name == "." {
			return fmt.Errorf("input %q: not a name under /inputs", name)
		}
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("input %s: %w", name, err)
		}
	}
	earlier := map[string]bool{}
	for i := range u.Steps {
		step := &u.Steps[i]
		unknown := slices.ContainsFunc(step.Needs, func(name string) bool { return !earlier[name] })
		switch {
		case len(step.Argv) == 0:
			return fmt.Errorf("%s %q has no command", step.Kind, step.Name)
		case unknown || step.Unless != "" && !earlier[step.Unless]:
			return fmt.Errorf("%s %q depends on something that is no earlier fact or build", step.Kind, step.Name)
		case step.Relay && u.Relay == nil:
			return fmt.Errorf("%s %q asks for a relay, and the unit has none", step.Kind, step.Name)
		case step.Kind != record.KindCase:
			earlier[step.Name] = true
		}
	}
	return nil
}

func (l *Launcher) nextName() string {
	return l.lease.name + "-" + strconv.FormatInt(l.serial.Add(1), 10)
}
