package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/custody/custody/capture/internal/launch"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// containers performs the run effect. A runtime is opened when first needed,
// so a trial whose units are all on record needs no engine.
type containers struct {
	plan *record.Plan
	// trial holds the plan's blobs. It is set before the first unit.
	trial     *ledger.Trial
	cache     string
	transport string
	scope     string
	models    modelSource
	mask      func(unit string, o *record.Observation)
	live      func(source string, content []byte)
	touched   func(path string)
	stop      <-chan struct{}
	// checkLibraries is asked of a runtime whose plan lists some.
	checkLibraries func(record.Runtime) error
	turn           *launch.Turn

	mu     sync.Mutex
	opened map[string]*openRuntime
}

type openRuntime struct {
	launcher *launch.Launcher
	context  ledger.Context
	secrets  passedSecrets
}

// scopeOf binds containers to the ledger's resolved path and the trial.
func scopeOf(l *ledger.Ledger, trial string) (string, error) {
	dir, err := filepath.Abs(l.Dir())
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return ledger.Sum([]byte(dir + "\x00" + trial)).Encoded()[:24], err
}

func (c *containers) config(r record.Runtime) launch.Config {
	config := launch.Config{Transport: c.transport, Cache: c.cache, Reference: r.Reference, Limits: r.Limits, Version: c.plan.Version(), Scope: c.scope, Turn: c.turn}
	config.Limits.UnitTimeoutNS = cmp.Or(r.Limits.UnitTimeoutNS, int64(time.Hour)) // of the probe; a unit brings its own
	config.Hash = func(path string) (ledger.Digest, error) { return hashHostFile(c.cache, path) }
	config.GPUs, config.Timed = r.GPUs, Timed(c.plan) && c.plan.Version() != record.V1
	if r.Image != record.Host {
		config.Image = r.Image
	}
	return config
}

func (c *containers) open(ctx context.Context, name string) (*openRuntime, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if opened := c.opened[name]; opened != nil {
		return opened, nil
	}
	planned, known := c.plan.Runtimes[name]
	if !known {
		return nil, fmt.Errorf("the plan has no runtime %q", name)
	}
	if err := checkTools(c.cache, planned); err != nil {
		return nil, err
	}
	if c.plan.CallsModels {
		if err := c.models.open(ctx); err != nil {
			return nil, err
		}
	}
	if planned.Libraries != "" {
		if err := c.checkLibraries(planned); err != nil {
			return nil, err
		}
	}
	passed, err := readSecrets(planned.Secrets)
	if err != nil {
		return nil, err
	}
	launcher, err := launch.Open(ctx, c.config(planned))
	if err != nil {
		return nil, err
	}
	found := ledger.Context{Name: name, Arch: runtime.GOARCH, Transport: c.transport, Observer: ledger.Digest(launcher.Observer()), Guards: launcher.Guards()}
	if Timed(c.plan) {
		found.CPU, found.GPU = cpuModel(), launcher.GPUs()
	}
	if err := replay.CheckGuards(planned, found); err != nil {
		return nil, errors.Join(err, launcher.Close())
	}
	c.opened[name] = &openRuntime{launcher, found, passed}
	return c.opened[name], nil
}

// sweep removes what dead producers of this trial left, on the transports that its interrupted units used.
func (c *containers) sweep(ctx context.Context, trial *ledger.Trial) (err error) {
	swept := map[string]bool{}
	for _, unit := range trial.Units() {
		if transport := unit.Owner.Context.Transport; unit.Packet == nil && transport != "" && !swept[transport] {
			swept[transport] = true
			err = errors.Join(err, launch.Sweep(ctx, launch.Config{Transport: transport, Cache: c.cache, Scope: c.scope}))
		}
	}
	return err
}

func (c *containers) close() (err error) {
	for _, opened := range c.opened {
		err = errors.Join(err, opened.launcher.Close())
	}
	return err
}

func (c *containers) perform(ctx context.Context, e replay.Effect, packet *store.PacketWriter) error {
	work := e.Request.(*replay.Work)
	opened, err := c.open(ctx, work.Runtime)
	if err != nil {
		return err
	}
	unit := launch.Unit{Inputs: map[string]string{}, Mounts: map[string]string{}, Touched: c.touched}
	if c.plan.Version() != record.V1 {
		unit.Conditions = func(found *ledger.Conditions) {
			found.Machine = thisMachine()
			packet.SetConditions(found)
		}
	}
	for _, name := range work.Inputs {
		input, planned := c.plan.Inputs[name]
		if !planned {
			return fmt.Errorf("the plan has no input %q", name)
		}
		if input.Mount != "" {
			unit.Mounts[name] = input.Mount
		}
		if unit.Inputs[name], err = c.stagePart(input, work.Scope.Parts[name]); err != nil {
			return fmt.Errorf("input %s: %w", name, err)
		}
	}
	if work.Sees != nil {
		unit.Limits = &work.Sees.Runtime.Limits
	}
	for i := range work.Len() {
		unit.Steps = append(unit.Steps, opened.secrets.giveTo(work.Step(i)))
	}
	calls, err := c.models.begin(work, packet, opened.secrets.hider)
	if err != nil {
		return err
	}
	defer calls.abandon()
	unit.Relay = func(step int, conn *launch.Conn) func() { return calls.accept(ctx, step, conn) }
	keeper := &keeper{packet: packet, steps: unit.Steps, limit: c.plan.Runtimes[work.Runtime].Limits.OutputBytes, live: c.live, hider: opened.secrets.hider}
	defer keeper.abandon()
	if c.plan.Version() != record.V1 {
		unit.Content = keeper.take
	}
	sequence, signalled := replay.NewSequence(c.plan, work), false
	err = opened.launcher.Run(ctx, unit, func(o *record.Observation, room []byte) error {
		next := sequence.Next()
		if err := calls.attach(next, o); err != nil {
			return err
		}
		opened.secrets.hideIn(o)
		if unit.Content != nil {
			if err := keeper.complete(next, o); err != nil {
				return err
			}
		}
		if c.mask != nil {
			c.mask(e.Unit, o)
		}
		// What verification would refuse must not be stored as an observation.
		if err := sequence.Admit(o); err != nil {
			return fmt.Errorf("the observer's record %d: %w", next+1, err)
		}
		signalled = signalled || terminated(o)
		if unit.Content == nil {
			if err := storeFilesV1(o, packet); err != nil {
				return err
			}
		}
		return packet.Line(o.AppendJSON(room))
	})
	if signalled && c.stop != nil {
		err = cmp.Or(awaitCancellation(c.stop), err)
	}
	return cmp.Or(err, calls.failure)
}

// storeFilesV1 moves the content of output files into blobs.
func storeFilesV1(o *record.Observation, packet *store.PacketWriter) error {
	for i, file := range o.Files {
		if file.Problem != "" {
			continue
		}
		sum, err := packet.Blob([]byte(file.Data))
		if err != nil {
			return err
		}
		o.Files[i] = record.OutputFile{Path: file.Path, Digest: string(sum)}
	}
	return nil
}
