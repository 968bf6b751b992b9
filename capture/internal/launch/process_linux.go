package launch

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture/internal/wipe"
	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/transports/process"
)

type processTransport struct {
	selfObserving
	lease         *lease
	installations *process.Installations
}

func openProcess(cfg *Config, lease *lease) (transport, error) {
	if cfg.Image != "" {
		return nil, errors.New("the process transport cannot run an image: use --transport sandbox, docker, podman or apptainer, or the host runtime")
	}
	return &processTransport{selfObserving{cfg.Hash}, lease, &process.Installations{Dir: lease.path}}, nil
}

// share returns, by their pinned copies, where the inputs lie that no unit gets a copy of.
func (t *processTransport) share(inputs, mounts map[string]string) (shared map[string]string, err error) {
	shared = map[string]string{}
	for original, pinned := range mounts {
		if err := t.installations.CheckOriginal(pinned, original); err != nil {
			return nil, err
		}
		if process.IsEnvironment(pinned) {
			shared[pinned] = original
		}
	}
	for _, pinned := range inputs {
		if shared[pinned] == "" && process.IsEnvironment(pinned) {
			if shared[pinned], err = t.installations.Copy(pinned); err != nil {
				return nil, err
			}
		}
	}
	return shared, nil
}

func (t *processTransport) prepare(name string, inputs map[string]string, job *observer.Job) (*container, error) {
	shared, err := t.share(inputs, job.Mounts)
	if err != nil {
		return nil, err
	}
	job.Root = filepath.Join(t.lease.path, strings.TrimPrefix(name, t.lease.name+"-"))
	remove := func(bool) error { return wipe.Folder(job.Root) }
	if err := process.Prepare(job.Root, inputs, shared); err != nil {
		return nil, errors.Join(err, remove(true))
	}
	job.Steps = slices.Clone(job.Steps)
	for i := range job.Steps {
		step := &job.Steps[i]
		step.Dir, step.Argv, step.Env = process.Rewrite(job.Root, step.Dir), slices.Clone(step.Argv), maps.Clone(step.Env)
		for j, word := range step.Argv {
			step.Argv[j] = process.Rewrite(job.Root, word)
		}
		for variable, value := range step.Env {
			step.Env[variable] = process.Rewrite(job.Root, value)
		}
	}
	command := process.Command(observer.Name)
	command.Env = []string{observerEnv}
	return &container{command, func(err error) error { return err }, remove}, nil
}
