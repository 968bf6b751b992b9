// Package slurm runs one command as a Slurm job array, through sbatch, squeue
// and scancel. Slurm does all the scheduling.
//
// It knows nothing of trials, and no text that it is given reaches a shell.
package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/custody/custody/transports/lazy"
)

// script is the whole batch script. The command follows it as arguments, which
// the shell does not read, and takes the shell's place so that it gets Slurm's signals.
const script = "#!/bin/sh\nexec \"$@\"\n"

// The waits between questions to the controller, and how long it may stay silent. Tests shorten them.
var (
	firstPoll, slowestPoll = 200 * time.Millisecond, 15 * time.Second
	patience               = 10 * time.Minute
)

// Array is a job array whose tasks all run the same command.
type Array struct {
	Name    string
	Command []string
	// Tasks is the array's size, and CPUs what each task asks for.
	Tasks, CPUs int
	// WholeCores makes those CPUs physical cores. GPUs is how many each task asks for.
	WholeCores bool
	GPUs       int
	// Args are more options for sbatch. They override the name, the CPUs, the GPUs and the logs' place.
	Args []string
	// Dir is where the tasks start, and Logs where they write their errors. The nodes must see both.
	Dir, Logs string
}

// Job is a submitted array.
type Job struct {
	ID string

	logs string
	// scope selects the job's cluster for squeue and scancel.
	scope []string
}

var (
	// sbatch takes any abbreviation of a long option that is not ambiguous.
	ownOptions = lazy.Regexp(`^(-a|-W|--ar(r|ra|ray)?(=|$)|--wr(a|ap)?(=|$)|--wait$|--te[a-z-]*$)`)
	wholeValue = lazy.Regexp(`^(--[A-Za-z][\w-]*(=.*)?|-[A-Za-z](\S.*)?)$`)
	submitted  = lazy.Regexp(`(?m)^(\d+)(?:;(\S+))?$`)
)

// Check refuses what could not be submitted, before anything is.
func Check(args []string) error {
	for _, arg := range args {
		if !wholeValue().MatchString(arg) {
			return fmt.Errorf("%q is not one option of sbatch; join an option and its value, as in --slurm-arg=--partition=short", arg)
		}
		if ownOptions().MatchString(arg) {
			return fmt.Errorf("sbatch's %q is not allowed: custody makes the array and waits for it, and --tasks sets its size", arg)
		}
	}
	for _, program := range []string{"sbatch", "squeue", "scancel"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is not on PATH; run custody on a machine from which Slurm jobs are submitted", program)
		}
	}
	return nil
}

// Submit hands the array to Slurm.
func (a *Array) Submit() (*Job, error) {
	if err := Check(a.Args); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(a.Logs, 0o755); err != nil {
		return nil, err
	}
	scriptPath := filepath.Join(a.Logs, "task.sh")
	if err := os.WriteFile(scriptPath, []byte(script), 0o644); err != nil {
		return nil, err
	}
	args := []string{
		"--parsable", "--array=0-" + strconv.Itoa(a.Tasks-1), "--job-name=" + a.Name, "--cpus-per-task=" + strconv.Itoa(a.CPUs),
		"--output=/dev/null", "--error=" + strings.ReplaceAll(a.Logs, "%", "%%") + "/%A_%a.log", "--open-mode=append",
	}
	if a.WholeCores {
		args = append(args, "--threads-per-core=1")
	}
	if a.GPUs > 0 {
		args = append(args, "--gres=gpu:"+strconv.Itoa(a.GPUs))
	}
	// The last option is ours, so that one of the user's that lacks its value cannot take the script for it.
	args = append(append(args, a.Args...), "--chdir="+a.Dir, scriptPath)
	out, err := call("sbatch", append(args, a.Command...)...)
	if err != nil {
		return nil, err
	}
	match := submitted().FindStringSubmatch(out)
	if match == nil {
		return nil, fmt.Errorf("sbatch printed %.200q instead of a job ID; look for the job %s in squeue, and cancel it", out, a.Name)
	}
	// The job runs whether or not this note of it can be written.
	_ = os.WriteFile(filepath.Join(a.Logs, jobNote), []byte(match[0]+"\n"), 0o644)
	return newJob(match, a.Logs), nil
}

// jobNote is the file among the logs that names the job until Wait has seen it end.
const jobNote = "job"

func newJob(submitted []string, logs string) *Job {
	job := &Job{ID: submitted[1], logs: logs}
	if cluster := submitted[2]; cluster != "" {
		job.scope = []string{"--clusters=" + cluster}
	}
	return job
}

// Unfinished returns the job with these logs if nothing saw it end, and Slurm says that it has tasks left; or else nil.
func Unfinished(logs string) *Job {
	note, _ := os.ReadFile(filepath.Join(logs, jobNote)) // mostly there is none
	match := submitted().FindStringSubmatch(string(note))
	if match == nil {
		return nil
	}
	job := newJob(match, logs)
	if left, _ := job.tasksLeft(); !left {
		return nil
	}
	return job
}

// Wait returns once no task is left, however each has ended. Closing stop
// cancels the tasks that have not started, and cancelling the context all.
func (j *Job) Wait(ctx context.Context, stop <-chan struct{}) error {
	var cancel []string // scancel's options, once there is something to cancel
	killed, delay, answered := ctx.Done(), firstPoll, time.Now()
	for {
		select {
		case <-stop:
			stop, cancel, delay = nil, []string{"--state=PENDING"}, firstPoll
		case <-killed:
			stop, killed, cancel, delay = nil, nil, []string{}, firstPoll
		case <-time.After(delay):
			delay = min(delay+delay/4, slowestPoll)
		}
		var cancelErr error
		if cancel != nil { // each time, since a task may be requeued, or the controller may have missed it
			_, cancelErr = j.call("scancel", append(cancel, "--quiet", j.ID)...)
		}
		left, err := j.tasksLeft()
		switch {
		case err == nil && !left:
			_ = os.Remove(filepath.Join(j.logs, jobNote)) // Unfinished asks Slurm anyway
			return nil
		case err == nil && (cancelErr == nil || ctx.Err() == nil):
			answered = time.Now()
		case ctx.Err() != nil || time.Since(answered) > patience:
			return fmt.Errorf("lost track of Slurm job %s (%w); end it with `scancel %[1]s`", j.ID, errors.Join(err, cancelErr))
		}
	}
}

// finished are the states from which a task never runs again. The others are many, such as REQUEUE_HOLD, and Slurm adds to them.
var finished = []string{"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"}

func (j *Job) tasksLeft() (bool, error) {
	out, err := j.call("squeue", "--noheader", "--all", "--jobs="+j.ID, "--states=all", "--format=%F %T")
	if err != nil && strings.Contains(err.Error(), "Invalid job id") {
		return false, nil // it ended so long ago that the controller has forgotten it
	}
	for line := range strings.Lines(out) {
		id, state, _ := strings.Cut(strings.TrimSpace(line), " ")
		if id == j.ID && !slices.Contains(finished, state) {
			return true, err
		}
	}
	return false, err
}

// Complaints returns the last line of each task's log that has any, after the log's path.
func (j *Job) Complaints() (lines []string) {
	entries, _ := os.ReadDir(j.logs)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), j.ID+"_") {
			continue
		}
		path := filepath.Join(j.logs, entry.Name())
		log, _ := os.ReadFile(path)
		if log = bytes.TrimSpace(log); len(log) > 0 {
			lines = append(lines, fmt.Sprintf("%s: %.500s", path, log[bytes.LastIndexByte(log, '\n')+1:]))
		}
	}
	return lines
}

func (j *Job) call(program string, args ...string) (string, error) {
	return call(program, slices.Concat(j.scope, args)...)
}

// call runs one of Slurm's commands to its end: an sbatch that Ctrl-C cut short could leave a job of unknown ID.
func call(program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	detach(command)
	for _, entry := range os.Environ() {
		// A user's filters would hide the job from these two.
		if !strings.HasPrefix(entry, "SQUEUE_") && !strings.HasPrefix(entry, "SCANCEL_") {
			command.Env = append(command.Env, entry)
		}
	}
	out, err := command.Output()
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		err = fmt.Errorf("%s failed: %.1000s", program, bytes.TrimSpace(exit.Stderr))
	}
	return string(out), err
}
