package launch

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/transports/engine"
	"github.com/custody/custody/transports/image"
)

type engineTransport struct {
	engine *engine.Engine
	image  *engine.Image
	copiedObserver
}

// copiedObserver is a static one in the lease. A copy is readable by the container's
// user, and stays what was hashed when custody is upgraded mid-run.
type copiedObserver struct{ observer, digest string }

func copyObserver(lease *lease) (copiedObserver, error) {
	binary, err := staticObserver()
	if err != nil {
		return copiedObserver{}, err
	}
	path := filepath.Join(lease.path, "observer")
	return copiedObserver{path, digest.FromBytes(binary).String()}, errors.Join(os.WriteFile(path, binary, 0o755), os.Chmod(path, 0o755))
}

func (c copiedObserver) observerDigest() (string, error) { return c.digest, nil } //nolint:unparam // The transport interface has the error.

func openEngine(ctx context.Context, cfg *Config, lease *lease, store *image.Store) (_ transport, err error) {
	if cfg.Image == "" {
		return nil, fmt.Errorf("%s needs an image, and this recipe runs on the host's own tools: give it one with --image, or use --transport sandbox", cfg.Transport)
	}
	t := new(engineTransport)
	if t.engine, err = engine.Open(cfg.Transport); err != nil {
		return nil, err
	}
	if t.copiedObserver, err = copyObserver(lease); err != nil {
		return nil, err
	}
	if t.image, err = findImage(ctx, t.engine, store, cfg); err != nil {
		return nil, err
	}
	return t, t.engine.Survey(ctx)
}

// staticObserver reads the first observer that would run in any image.
func staticObserver() ([]byte, error) {
	const name = "custody-observer"
	self, _ := os.Executable()
	onPath, _ := exec.LookPath(name)
	isDynamic := func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }
	for _, path := range []string{filepath.Join(filepath.Dir(self), name), onPath, "/proc/self/exe"} {
		binary, _ := os.ReadFile(path)
		if file, err := elf.NewFile(bytes.NewReader(binary)); err == nil && !slices.ContainsFunc(file.Progs, isDynamic) {
			return binary, nil
		}
	}
	return nil, errors.New("containers need the static " + name + " beside custody or on PATH: install both with `go install ./cmd/custody ./cmd/" + name + "`")
}

// findImage looks the image up in the engine by digest, loading it from the cache if need be.
func findImage(ctx context.Context, e *engine.Engine, store *image.Store, cfg *Config) (*engine.Image, error) {
	id, cacheErr := store.ID(cfg.Image)
	if cacheErr != nil {
		if !strings.HasSuffix(cfg.Reference, "@"+cfg.Image) {
			return nil, cacheErr
		}
		found, err := e.Image(ctx, cfg.Reference)
		if errors.Is(err, engine.ErrNoImage) {
			return nil, fmt.Errorf("%s does not have %s, and custody never pulls: %w", cfg.Transport, cfg.Reference, cacheErr)
		}
		return found, err
	}
	// An engine that keeps its images in containerd knows them by their manifests.
	for _, known := range []string{id, cfg.Image} {
		if found, err := e.Image(ctx, known); !errors.Is(err, engine.ErrNoImage) {
			return found, err
		}
	}
	return e.Load(ctx, func(w io.Writer) error { return store.SaveForEngine(cfg.Image, w) })
}

func (t *engineTransport) prepare(name string, inputs map[string]string, job *observer.Job) (*container, error) {
	job.Env = t.image.Env
	spec := &engine.Container{
		Name: name, Image: t.image, Entrypoint: observer.Name, Env: observerEnv,
		Mounts: map[string]string{observer.Name: t.observer},
		CPUs:   job.Limits.CPUs, ScratchBytes: job.Limits.ScratchBytes, ExecScratch: job.Limits.ExecScratch,
	}
	spec.Tasks, spec.MemoryBytes = observer.CgroupLimits(&job.Limits, true)
	for input, path := range inputs {
		spec.Mounts["/inputs/"+input] = path
	}
	maps.Copy(spec.Mounts, job.Mounts)
	if job.GPUs != nil {
		spec.Devices, spec.Groups = job.GPUs.Nodes, job.GPUs.Groups
	}
	remove := func(failed bool) error {
		if !failed {
			return nil // the engine has removed it
		}
		return t.engine.Remove(context.Background(), name)
	}
	return &container{t.engine.Command(spec), t.engine.Explain, remove}, nil
}

// sweepEngine removes the scope's containers whose lease is dead.
func sweepEngine(ctx context.Context, program, prefix string) error {
	e, err := engine.Open(program)
	if err != nil {
		return err
	}
	names, err := e.Containers(ctx, prefix)
	for _, name := range names {
		if leaseHasEnded(name[:strings.LastIndexByte(name, '-')]) {
			err = errors.Join(err, e.Remove(ctx, name))
		}
	}
	return err
}
