package planner

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/image"
)

// MainRuntime is the plan's name for a recipe's [runtime].
const MainRuntime = "main"

// Runtime is the [runtime] table.
type Runtime struct {
	Image string `toml:"image"`
	// Platforms pins an image for each architecture, in place of Image.
	Platforms map[string]string `toml:"platforms"`
	Isolation string            `toml:"isolation"`
	Require   []string          `toml:"require"`
	// Secrets names variables to take from the caller's environment, whose values are never stored.
	Secrets []string `toml:"secrets"`
	// Tools are more of the host's programs to fingerprint, such as those that a script calls.
	Tools []string `toml:"tools"`
	GPUs  int64    `toml:"gpus"`
}

// Limits is the [limits] table.
type Limits struct {
	Timeout      Duration `toml:"timeout"`
	CPUTime      Duration `toml:"cpu_time"`
	BuildTimeout Duration `toml:"build_timeout"`
	UnitTimeout  Duration `toml:"unit_timeout"`
	Output       Size     `toml:"output"`
	Memory       Size     `toml:"memory"`
	Scratch      Size     `toml:"scratch"`
	Processes    *int64   `toml:"processes"`
	CPUs         *int64   `toml:"cpus"`
	Exclusive    bool     `toml:"exclusive"`
	// Isolation may stand here as well as in [runtime].
	Isolation string `toml:"isolation"`
}

// Load is what the units of a plan do.
type Load struct {
	// Programs are the commands that the units start.
	Programs []string
	// Small says that the programs need little, and that some of them never end.
	Small bool
}

const (
	maxSmallOutputBytes = 15 << 20 // the judges of small programs read a stream whole
	maxTime             = 365 * 24 * time.Hour
)

var guards = []string{
	"network", "read_only_root", "read_only_inputs", "non_root", "no_capabilities", "no_new_privileges",
	"environment", "home_hidden", "cpus", "memory", "processes", "scratch",
}

// AddRuntime pins the recipe's runtime, or the image that --image puts in its place.
func (p *Planner) AddRuntime(c *Common, load Load) error {
	limits, err := p.limits(c, load)
	if err != nil {
		return err
	}
	planned := record.Runtime{Limits: limits, GPUs: c.Runtime.GPUs, Require: slices.Sorted(slices.Values(c.Runtime.Require))}
	for _, guard := range planned.Require {
		if !slices.Contains(guards, guard) {
			return p.File.Errorf("runtime.require", "unknown guard %q; the guards are %s", guard, strings.Join(guards, ", "))
		}
	}
	if planned.Secrets, err = p.secretNames(c); err != nil {
		return err
	}
	if limits.Isolation == "case" {
		planned.Require = append(planned.Require, "case_isolation")
	}
	if limits.Exclusive {
		planned.Require = append(planned.Require, "exclusive")
	}
	if planned.GPUs > 0 {
		planned.Require = append(planned.Require, "gpus")
	}
	own := cmp.Or(c.Runtime.Platforms[runtime.GOARCH], c.Runtime.Image)
	if own == "" && len(c.Runtime.Platforms) == 0 {
		own = record.Host
	}
	written := capture.WithoutHome(own)
	if own != record.Host && image.IsSIF(p.Path(own)) {
		own = p.Path(own)
	}
	ref := cmp.Or(p.Image, own)
	if ref == "" {
		return p.File.Errorf("runtime.platforms", "no image is pinned for %s; name one with --image", runtime.GOARCH)
	}
	if err := capture.Pin(&planned, p.Cache, ref, p.Transport, slices.Concat(load.Programs, c.Runtime.Tools)); err != nil {
		if p.Image != "" {
			return fmt.Errorf("--image: %w", err)
		}
		if ref == record.Host {
			return p.File.Errorf("runtime.image", "%w", err)
		}
		return p.File.Errorf("runtime.image", "%w (--image runs the recipe on another image, or on \"host\")", err)
	}
	if ref != own && !strings.HasSuffix(own, "@"+planned.Image) {
		p.Draft.Plan.Labels = append(p.Draft.Plan.Labels, "image-replaced")
		p.Intervene("image-replaced", fmt.Sprintf("The operator chose %s in place of the recipe's %s.", planned.Image, cmp.Or(written, "images")))
	}
	p.Draft.Plan.Runtimes[MainRuntime] = planned
	return nil
}

func (p *Planner) limits(c *Common, load Load) (record.Limits, error) {
	l, usual := c.Limits, capture.DefaultLimits()
	if !load.Small {
		// Enough for a test suite, a JVM with a thread for each core, or a training script.
		usual.TimeoutNS, usual.BuildTimeoutNS = int64(time.Hour), int64(time.Hour)
		usual.MemoryBytes, usual.Processes = 8<<30, 4096
		usual.OutputBytes, usual.ScratchBytes = 4<<30, 4<<30
	}
	limits := record.Limits{
		TimeoutNS:      cmp.Or(l.Timeout.Nanoseconds(), usual.TimeoutNS),
		CPUTimeNS:      l.CPUTime.Nanoseconds(),
		BuildTimeoutNS: cmp.Or(l.BuildTimeout.Nanoseconds(), usual.BuildTimeoutNS),
		OutputBytes:    cmp.Or(l.Output.Bytes, usual.OutputBytes),
		MemoryBytes:    cmp.Or(l.Memory.Bytes, usual.MemoryBytes),
		ScratchBytes:   cmp.Or(l.Scratch.Bytes, usual.ScratchBytes),
		Processes:      *cmp.Or(l.Processes, &usual.Processes),
		CPUs:           *cmp.Or(l.CPUs, &usual.CPUs),
		UnitTimeoutNS:  l.UnitTimeout.Nanoseconds(), // or each unit's follows from its steps
		Exclusive:      l.Exclusive,
		ExecScratch:    true,
		Isolation:      cmp.Or(c.Runtime.Isolation, l.Isolation, usual.Isolation),
	}
	// Scratch is fastest in memory, but memory must not be what stops a file that scratch allows.
	limits.SeparateScratch = !load.Small && limits.ScratchBytes > limits.MemoryBytes
	if l.Timeout.Duration == 0 && l.CPUTime.Duration > 0 {
		limits.TimeoutNS = int64(capture.WallLimit(min(l.CPUTime.Duration, maxTime)))
	}

	for _, rule := range []struct {
		broken       bool
		key, message string
	}{
		{max(l.Timeout.Duration, l.CPUTime.Duration, l.BuildTimeout.Duration, l.UnitTimeout.Duration) > maxTime, "limits", "a time limit may be at most a year"},
		{load.Small && limits.OutputBytes > maxSmallOutputBytes, "limits.output", "output may be at most 15MiB in a recipe of this kind"},
		{max(limits.OutputBytes, limits.ScratchBytes) > ledger.MaxOutputBytes, "limits", "output and scratch may be at most 4TiB"},
		{limits.MemoryBytes < 4<<20, "limits.memory", `memory must be at least "4MiB"; a bare number counts bytes`},
		{limits.ScratchBytes < 64<<10, "limits.scratch", `scratch must be at least "64KiB"; a bare number counts bytes`},
		{limits.Processes < 1 || limits.Processes > 1<<20, "limits.processes", "processes must be from 1 to 1048576"},
		{limits.CPUs < 1 || limits.CPUs > 4096, "limits.cpus", "cpus must be from 1 to 4096"},
		{c.Runtime.GPUs < 0 || c.Runtime.GPUs > 64, "runtime.gpus", "gpus must be from 0 to 64"},
		{limits.Isolation != "unit" && limits.Isolation != "case", "runtime.isolation", `isolation must be "unit" or "case"`},
		{l.Isolation != "" && l.Isolation != limits.Isolation, "limits.isolation", "isolation differs from the one in [runtime]"},
	} {
		if rule.broken {
			return limits, p.File.Errorf(rule.key, "%s", rule.message)
		}
	}
	if l.Timeout.Duration > 0 && l.Timeout.Duration < l.CPUTime.Duration/time.Duration(limits.CPUs) {
		p.Warnf("limits.timeout", "timeout ends a case before it can have used its cpu_time; leave it out, or raise it")
	}
	return limits, nil
}
