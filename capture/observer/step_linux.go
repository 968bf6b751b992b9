package observer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/capture/observer/internal/spawn"
	"github.com/custody/custody/oracle/record"
)

func (o *observer) runSteps() error {
	succeeded := map[string]bool{}
	var line []byte
	for i := range o.job.Steps {
		step := &o.job.Steps[i]
		seen := record.Observation{Kind: step.Kind, Role: step.Role, Name: step.Name}
		if seen.Note = skipReason(step, succeeded); seen.Note != "" {
			seen.End = record.EndSkipped
		} else if err := o.runStep(step, &seen); err != nil {
			return fmt.Errorf("%s %q: %w", step.Kind, step.Name, err)
		}
		if step.Kind != record.KindCase {
			succeeded[step.Name] = step.SucceededIn(&seen)
		}
		line = slices.Grow(line[:0], lineRoom(&seen))
		line = append(seen.AppendJSON(line), '\n')
		if _, err := o.link.Write(line); err != nil {
			return err
		}
	}
	return nil
}

// lineRoom is enough for the streams however they are spelt. Room that is
// never written takes no memory, and a line that grows leaves copies behind.
func lineRoom(seen *record.Observation) int {
	const controlsAndFields = 64 << 10
	return 2*(len(seen.Stdout)+len(seen.Stderr)) + controlsAndFields
}

func skipReason(step *record.Step, succeeded map[string]bool) string {
	if step.Unless != "" && succeeded[step.Unless] {
		return step.Unless + " succeeded"
	}
	for _, need := range step.Needs {
		if !succeeded[need] {
			return need + " did not succeed"
		}
	}
	return ""
}

// runStep fills in the observation. An error is the observer's own failure.
func (o *observer) runStep(step *record.Step, seen *record.Observation) (err error) {
	if err := o.awaitTurn(); err != nil {
		return err
	}
	folder, err := o.space.begin(step.Kind)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, o.space.end(step.Kind)) }()
	command := &spawn.Command{Argv: step.Argv, Dir: resolve(folder, step.Dir), FixedAddresses: step.FixedAddresses}
	if o.options.Isolate {
		if command.Network, err = o.inside.NewNetwork(); err != nil {
			return err
		}
		defer unix.Close(command.Network)
	}
	env := o.environment(step)
	if step.Relay {
		var door *door
		if door, err = o.openDoor(seen); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, door.close()) }()
		for name, value := range step.Env {
			env[name] = strings.ReplaceAll(value, "{relay}", door.address)
		}
	}
	if err := o.complete(command, env); err != nil {
		failToStart(step, seen, err)
		return nil
	}
	o.tracer.noteStart(step, command.Path, command.Dir)
	return o.observe(step, command, seen)
}

func resolve(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

func (o *observer) environment(step *record.Step) map[string]string {
	env := map[string]string{"PATH": HostPath}
	for _, entry := range o.job.Env {
		if name, value, ok := strings.Cut(entry, "="); ok {
			env[name] = value
		}
	}
	env["LANG"], env["LC_ALL"], env["TZ"] = "C", "C", "UTC"
	env["HOME"], env["TMPDIR"] = o.space.tmp, o.space.tmp
	env["CUSTODY_INPUTS"], env["CUSTODY_SCRATCH"] = o.job.Root+"/inputs", o.space.scratch
	if o.job.Version != record.V1 {
		// Many programs look here first, and an image need not know the user.
		env["USER"], env["LOGNAME"] = "nobody", "nobody"
	}
	maps.Copy(env, step.Env)
	o.job.GPUs.addTo(env)
	return env
}

// complete gives the command its environment and its program, or says why it cannot start.
func (o *observer) complete(command *spawn.Command, env map[string]string) (err error) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		command.Env = append(command.Env, name+"="+env[name])
	}
	if command.Path, err = findProgram(command.Argv[0], env["PATH"], command.Dir); err != nil {
		return err
	}
	for _, word := range append([]string{command.Path}, command.Argv[1:]...) {
		if o.space.altered(resolve(command.Dir, word)) {
			return fmt.Errorf("an earlier case changed %s", word)
		}
	}
	return command.Check()
}

// findProgram searches the step's PATH, where exec.LookPath would search the observer's.
func findProgram(name, path, folder string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, entry := range filepath.SplitList(path) {
		candidate := filepath.Join(resolve(folder, entry), name)
		if info, err := os.Stat(candidate); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return candidate, nil
		}
	}
	return "", errors.New("not found on the runtime's PATH")
}

func failToStart(step *record.Step, seen *record.Observation, cause error) {
	seen.End, seen.Note = record.EndStartFailed, fmt.Sprintf("cannot start %s: %v", step.Argv[0], cause)
}

func (o *observer) observe(step *record.Step, command *spawn.Command, seen *record.Observation) error {
	files, err := o.beginCollection(step, command.Dir)
	defer files.close()
	if err != nil {
		failToStart(step, seen, fmt.Errorf("its folder: %w", errors.Unwrap(err)))
		return nil
	}
	if step != &o.job.Steps[len(o.job.Steps)-1] {
		earlier, err := o.space.backUp(files.before)
		defer earlier.restore()
		if err != nil {
			failToStart(step, seen, fmt.Errorf("copy the files that its outputs replace, for which limits.scratch must leave room: %w", err))
			return nil
		}
	}
	started := time.Now()
	result, end, err := o.execute(step, command)
	if err != nil {
		return err
	}
	if result.StartError != nil {
		failToStart(step, seen, result.StartError)
		return nil
	}
	describe(seen, &result, started)
	seen.End = cmp.Or(end, seen.End)
	seen.Stdout, seen.StdoutBlob = o.stdout.result()
	seen.Stderr, seen.StderrBlob = o.stderr.result()
	if step.Kind != record.KindCase {
		o.lastBuilt = time.Now()
	}
	return files.finish(seen)
}

func describe(seen *record.Observation, result *spawn.Result, started time.Time) {
	seen.Started = new(started.UTC().Format("2006-01-02T15:04:05.000000Z"))
	seen.ElapsedNS, seen.CPUNS, seen.PeakBytes = new(result.Elapsed.Nanoseconds()), result.CPU, result.PeakBytes
	if result.Status.Signaled() {
		seen.End, seen.Signal = record.EndSignal, new(int64(result.Status.Signal()))
	} else {
		seen.End, seen.ExitCode = record.EndExit, new(int64(result.Status.ExitStatus()))
	}
	if result.Randomised {
		seen.Note = "address randomisation could not be turned off"
	}
}
