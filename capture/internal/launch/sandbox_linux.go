package launch

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture/internal/cgroup"
	"github.com/custody/custody/capture/internal/wipe"
	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/image"
	"github.com/custody/custody/transports/sandbox"
)

// observerEnv keeps the observer's threads few on a large machine.
const observerEnv = "GOMAXPROCS=2"

// cgroupNote lists, in the lease, the folders beneath which cgroups are made:
// whoever sweeps may be in another cgroup than the producer was.
const cgroupNote = "cgroups"

// selfObserving is a transport whose observer is the running binary.
type selfObserving struct {
	hash func(path string) (ledger.Digest, error)
}

func (s selfObserving) observerDigest() (string, error) {
	sum, err := s.hash("/proc/self/exe")
	if err != nil {
		return "", fmt.Errorf("hash the observer: %w", err)
	}
	return sum.String(), nil
}

type sandboxTransport struct {
	selfObserving
	lease       *lease
	stage, root string
	env         []string
	// parents are the cgroups that have been found to take children with these limits.
	parents cgroup.Set
	limits  cgroup.Limits
}

func openSandbox(cfg *Config, lease *lease, store *image.Store) (_ transport, err error) {
	t := &sandboxTransport{selfObserving: selfObserving{cfg.Hash}, lease: lease, parents: cgroup.Own(), limits: cgroup.Limits{CPUs: cfg.Limits.CPUs}}
	t.limits.Tasks, t.limits.MemoryBytes = observer.CgroupLimits(&cfg.Limits, false)
	if cfg.Image != "" {
		if t.root, err = store.Root(cfg.Image); err != nil {
			return nil, err
		}
		if t.root, err = filepath.Abs(t.root); err != nil {
			return nil, err
		}
		if t.env, err = store.Env(cfg.Image); err != nil {
			return nil, err
		}
	}
	if t.stage, err = lease.folder("stage"); err != nil {
		return nil, err
	}
	note := strings.Join(slices.Collect(maps.Values(t.parents)), "\n")
	if err := os.WriteFile(filepath.Join(lease.path, cgroupNote), []byte(note), 0o600); err != nil {
		return nil, err
	}
	trial := t.parents.Beneath(lease.name + "-0")
	maps.DeleteFunc(t.parents, func(controller, _ string) bool { return trial.Create(controller, t.limits) != nil })
	return t, trial.Remove()
}

func (t *sandboxTransport) prepare(name string, inputs map[string]string, job *observer.Job) (*container, error) {
	cgroups := t.parents.Beneath(name)
	for controller := range cgroups {
		if err := cgroups.Create(controller, t.limits); err != nil {
			return nil, errors.Join(fmt.Errorf("limit the unit's %s: %w", controller, err), cgroups.Remove())
		}
	}
	job.Env, job.Cgroups = t.env, cgroups
	job.Sandbox = &sandbox.Layout{
		Stage: t.stage, Root: t.root, Inputs: inputs, ScratchBytes: job.Limits.ScratchBytes, ExecScratch: job.Limits.ExecScratch,
		Mounts: job.Mounts, Furnished: job.Version != record.V1,
	}
	if job.GPUs != nil {
		job.Sandbox.Devices = job.GPUs.Nodes
	}
	remove := func(bool) error { return cgroups.Remove() }
	if job.Limits.SeparateScratch {
		disk := filepath.Join(t.lease.path, name)
		job.Sandbox.Disk, remove = disk, func(bool) error { return errors.Join(cgroups.Remove(), wipe.Folder(disk)) }
		if err := os.Mkdir(disk, 0o700); err != nil {
			return nil, errors.Join(err, remove(true))
		}
	}
	command := sandbox.Command(observer.Name)
	command.Env = []string{observerEnv}
	return &container{command, explainSandbox, remove}, nil
}

func explainSandbox(err error) error {
	if exit, started := errors.AsType[*exec.ExitError](err); started && exit.ExitCode() != observer.ExitNoSandbox {
		return err
	}
	return sandbox.Explain(err)
}

func sweepCgroups(dead *lease) error {
	note, _ := os.ReadFile(filepath.Join(dead.path, cgroupNote))
	leftovers := cgroup.Set{}
	for parent := range strings.SplitSeq(string(note), "\n") {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), dead.name+"-") {
				path := filepath.Join(parent, entry.Name())
				leftovers[path] = path
			}
		}
	}
	return leftovers.Remove()
}
