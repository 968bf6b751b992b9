// Package engine drives Docker and Podman through their own commands, so their
// contexts and configuration apply. It never pulls an image and never reuses a container.
package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/transports/lazy"
)

// label marks the containers that custody made.
const label = "custody.unit"

// patience bounds a question to an engine that has hung.
const patience = 2 * time.Minute

// ErrNoImage says that the engine works and does not have the image.
var ErrNoImage = errors.New("no such image")

// Engine is the docker or podman command.
type Engine struct {
	name, path         string
	lacksCPUController bool
}

// Open finds the command of that name.
func Open(name string) (*Engine, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return nil, fmt.Errorf("%s is not on PATH: install it, or use --transport sandbox, which needs no engine", name)
	}
	return &Engine{name: name, path: path}, nil
}

// Survey finds out which limits the engine would refuse. Call it before Command.
func (e *Engine) Survey(ctx context.Context) error {
	if e.name != "podman" {
		return nil
	}
	// Under cgroup v2, systemd often does not give an ordinary user the cpu controller.
	output, err := e.ask(ctx, "info", "--format={{.Host.CgroupsVersion}} {{range .Host.CgroupControllers}}{{.}} {{end}}")
	if err != nil {
		return e.Explain(err)
	}
	words := strings.Fields(string(output))
	e.lacksCPUController = slices.Contains(words, "v2") && !slices.Contains(words, "cpu")
	return nil
}

// Explain adds the next step to an engine's failure.
func (e *Engine) Explain(err error) error {
	// An engine reports its own failure to run a container as 125 to 127; the rest are the program's.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && (exit.ExitCode() < 125 || exit.ExitCode() > 127) {
		return err
	}
	return fmt.Errorf("%s: %w\nCheck that `%[1]s info` works for this user and that the engine runs on this machine, or use --transport sandbox", e.name, err)
}

// call runs the command. Its error is the engine's own message.
func (e *Engine) call(ctx context.Context, input io.Reader, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, e.path, args...)
	command.Stdin, command.WaitDelay = input, time.Second
	detach(command)
	output, err := command.Output()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return nil, errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	return output, err
}

func (e *Engine) ask(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer in %s", patience))
	defer cancel()
	return e.call(ctx, nil, args...)
}

// Image is an image that the engine holds.
type Image struct {
	ID  string
	Env []string
	// Volumes are where the engine would mount writable storage unasked.
	Volumes []string
}

var (
	unknownImage = lazy.Regexp(`(?i)no such image|image not known|failed to find image`)
	loadedImage  = lazy.Regexp(`(?m)^Loaded image.*(sha256:[0-9a-f]{64})\s*$`)
)

// Image looks up an image ID, or a name with a digest.
func (e *Engine) Image(ctx context.Context, reference string) (*Image, error) {
	output, err := e.ask(ctx, "image", "inspect", "--", reference)
	if err != nil && unknownImage().MatchString(err.Error()) {
		return nil, ErrNoImage
	}
	if err != nil {
		return nil, e.Explain(err)
	}
	var images []struct {
		ID     string `json:"Id"`
		Config struct {
			Env     []string
			Volumes map[string]struct{}
		}
	}
	if err := json.Unmarshal(output, &images); err != nil || len(images) != 1 {
		return nil, e.Explain(errors.Join(fmt.Errorf("cannot read its description of %s", reference), err))
	}
	found := images[0]
	return &Image{found.ID, found.Config.Env, slices.Sorted(maps.Keys(found.Config.Volumes))}, nil
}

// Load gives the engine the untagged archive that save writes. It asks the
// engine for the ID, which under containerd's image store is not the configuration's digest.
func (e *Engine) Load(ctx context.Context, save func(io.Writer) error) (*Image, error) {
	archive, writer := io.Pipe()
	saved := make(chan error, 1)
	go func() {
		err := save(writer)
		saved <- err
		writer.CloseWithError(err)
	}()
	output, err := e.call(ctx, archive, "load", "--quiet")
	_ = archive.Close()
	if saveErr := <-saved; saveErr != nil && !errors.Is(saveErr, io.ErrClosedPipe) {
		return nil, saveErr
	}
	if err != nil {
		return nil, e.Explain(fmt.Errorf("load the image: %w", err))
	}
	match := loadedImage().FindSubmatch(output)
	if match == nil {
		return nil, e.Explain(fmt.Errorf("load the image: it answered %q", output))
	}
	return e.Image(ctx, string(match[1]))
}

// Containers lists custody's containers whose names start with prefix, running or not.
func (e *Engine) Containers(ctx context.Context, prefix string) ([]string, error) {
	output, err := e.ask(ctx, "ps", "--all", "--filter", "label="+label, "--format", "{{.Names}}")
	if err != nil {
		return nil, e.Explain(err)
	}
	return slices.DeleteFunc(strings.Fields(string(output)), func(name string) bool { return !strings.HasPrefix(name, prefix) }), nil
}

// Remove kills and removes a container, and returns once it is gone.
func (e *Engine) Remove(ctx context.Context, name string) error {
	for attempt := 1; ; attempt++ {
		// This fails if the container is gone, or the engine is removing it by itself, so the list decides.
		_, _ = e.ask(ctx, "kill", name)
		_, removeErr := e.ask(ctx, "rm", "--force", "--volumes", name)
		names, err := e.Containers(ctx, name)
		if err != nil || !slices.Contains(names, name) {
			return err
		}
		if attempt == 20 {
			return e.Explain(errors.Join(fmt.Errorf("the container %s is still there", name), removeErr))
		}
		time.Sleep(time.Duration(attempt) * 25 * time.Millisecond)
	}
}
