//go:build linux

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
)

// workbench is a folder in which real custody processes run a shell script on some cases.
type workbench struct {
	*testing.T
	dir string
}

// newWorkbench writes a recipe with one unit for each case. The script gets the case's name and the folder.
func newWorkbench(t *testing.T, script string, cases int) workbench {
	w := workbench{t, t.TempDir()}
	recipe := fmt.Sprintf("schema = 'custody/recipe/v1'\nname = 'r'\nkind = 'command'\nbatch = 1\n[inputs]\ndata = {path = 'data'}\n"+
		"[limits]\ntimeout = '10m'\n[[role]]\nname = 'sh'\nrun = ['sh', '-c', %q, 'sh']\n", script)
	for i := range cases {
		recipe += fmt.Sprintf("[[case]]\nname = 'c%d'\nargs = ['c%[1]d', %q]\n", i, w.dir)
	}
	w.write("r.toml", recipe)
	w.write("data", "pinned")
	return w
}

func (w workbench) write(name, text string) {
	w.check(os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o644))
}

func (w workbench) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w workbench) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(w.dir, name))
	return string(data)
}

// producer is one custody process, whose output goes to a file so that it can be read meanwhile.
type producer struct {
	*exec.Cmd
	log string
}

func (w workbench) start(args ...string) producer {
	log, err := os.CreateTemp(w.dir, "log")
	if err != nil {
		w.Fatal(err)
	}
	defer log.Close()
	cmd := exec.Command("custody", append([]string{"--cache", "cache"}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = w.dir, log, log
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() { _ = cmd.Process.Kill() })
	return producer{cmd, filepath.Base(log.Name())}
}

func (w workbench) expect(p producer, code int, text string) {
	w.Helper()
	_ = p.Wait()
	if got := p.ProcessState.ExitCode(); got != code || !strings.Contains(w.read(p.log), text) {
		w.Fatalf("%v: exit %d, want %d and %q:\n%s", p.Args, got, code, text, w.read(p.log))
	}
}

func (w workbench) waitUntil(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("never happened: %s", what)
		}
	}
}

// verify returns nil if the trial has not begun.
func (w workbench) verify(trial string) *evidence.Verified {
	w.Helper()
	dir := filepath.Join(w.dir, ".custody/trials/r", trial)
	if _, err := os.Stat(dir); err != nil {
		return nil
	}
	source, err := evidence.Open(dir, "")
	if err != nil {
		w.Fatal(err)
	}
	verified, err := source.Verify()
	if err != nil {
		w.Fatal(err)
	}
	return verified
}

// subjects counts the running processes that have the workbench's folder as an argument.
func (w workbench) subjects() (n int) {
	all, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, name := range all {
		if argv, _ := os.ReadFile(name); bytes.Contains(argv, []byte("\x00"+w.dir+"\x00")) {
			n++
		}
	}
	return n
}

// gated runs until the test opens the gate. Only the process transport lets it see the gate.
const gated = `echo $1 >> $2/ran; until [ -e $2/gate ]; do sleep 0.02; done; cat $CUSTODY_INPUTS/data`

func TestRandomKillsLoseAndInventNothing(t *testing.T) {
	workbench{T: t}.avoidRaceDetector() // most kills would land in its slow start
	t.Setenv("TMPDIR", t.TempDir())
	for _, transport := range []string{"sandbox", "process"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			w := newWorkbench(t, `{ echo $1 >> $2/ran; } 2>/dev/null; echo $1`, 6)
			begin := time.Now()
			w.expect(w.start("run", "r.toml", "--transport", transport), 0, "complete")
			span, random := time.Since(begin), rand.New(rand.NewPCG(1, 2))
			for kills, n := 0, 0; kills < 100; n++ {
				trial := fmt.Sprint("t", n)
				kills += w.killUntilSealed(trial, transport, func() time.Duration { return time.Duration(random.Float64() * float64(span)) }, &span)
				if w.verify(trial).Trial.Status() != ledger.StatusComplete {
					w.expect(w.start("run", "--continue-from", trial, "--trial", trial+"-next", "--transport", transport), 0, "passed 6")
				}
			}
		})
	}
}

// killUntilSealed resumes a trial until a producer outlives its random delay.
// It adapts span to the machine's load, so that kills keep landing inside runs.
func (w workbench) killUntilSealed(trial, transport string, delay func() time.Duration, span *time.Duration) (kills int) {
	w.write("ran", "")
	var packets []string
	for {
		p := w.start("run", "r.toml", "--trial", trial, "--transport", transport)
		timer := time.AfterFunc(delay(), func() { _ = p.Process.Kill() })
		_ = p.Wait()
		timer.Stop()
		w.waitUntil("the subjects die with their producer", func() bool { return w.subjects() == 0 })
		ran := strings.Fields(w.read("ran"))
		if len(slices.Compact(slices.Sorted(slices.Values(ran)))) != len(ran) {
			w.Fatalf("%s ran a unit twice: %v", trial, ran)
		}
		if verified := w.verify(trial); verified != nil {
			packets = w.checkSurvivor(verified, packets, ran, transport)
		}
		switch p.ProcessState.ExitCode() {
		case -1:
			kills++
			*span += *span / 16
		case 0, 2:
			*span -= *span / 5
			return kills
		default:
			w.Fatalf("resuming %s failed:\n%s", trial, w.read(p.log))
		}
	}
}

func (w workbench) checkSurvivor(verified *evidence.Verified, before, ran []string, transport string) (packets []string) {
	for _, unit := range verified.Trial.Units() {
		if unit.Packet != nil {
			packets = append(packets, unit.Path())
		}
	}
	for _, packet := range before {
		if !slices.Contains(packets, packet) {
			w.Fatalf("lost %s", packet)
		}
	}
	err := verified.Rows(func(row *evidence.Row) error {
		observed := row.Status == "passed" && *row.Stdout == row.Case+"\n" && (transport != "process" || slices.Contains(ran, row.Case))
		if !observed && (row.Status != "interrupted" || row.ElapsedNS != nil) {
			return fmt.Errorf("invented %+v", row)
		}
		return nil
	})
	if err != nil {
		w.Fatal(err)
	}
	return packets
}

func TestEightProducersOnOneTrial(t *testing.T) {
	w := newWorkbench(t, gated, 1)
	ended := make(chan producer)
	for range 8 {
		p := w.start("run", "r.toml", "--trial", "t", "--transport", "process")
		go func() { _ = p.Wait(); ended <- p }()
	}
	var told []producer
	for range 7 {
		told = append(told, <-ended)
	}
	w.write("gate", "")
	winner := <-ended
	w.expect(winner, 0, "complete")
	for _, p := range told {
		w.expect(p, 1, fmt.Sprintf("trial t is held by process %d", winner.Process.Pid))
	}
	if ran := w.read("ran"); ran != "c0\n" {
		t.Errorf("ran %q", ran)
	}
}

func TestEightTrialsRunTogetherOnPinnedBytes(t *testing.T) {
	w := newWorkbench(t, gated, 1)
	var all []producer
	for i := range 8 {
		all = append(all, w.start("run", "r.toml", "--trial", fmt.Sprint("t", i), "--transport", "process"))
	}
	w.waitUntil("all eight are running", func() bool { return strings.Count(w.read("ran"), "\n") == 8 })
	w.write("data", "edited mid-run")
	w.write("gate", "")
	for i, p := range all {
		w.expect(p, 0, "complete")
		w.expect(w.start("show", fmt.Sprint("t", i), "--rows"), 0, `"stdout":"pinned"`)
	}
	w.expect(w.start("verify"), 0, "chain of 16 lines is whole")
}

func TestCtrlCLeavesTheTrialOpen(t *testing.T) {
	w := newWorkbench(t, gated, 3)
	run := []string{"run", "r.toml", "--trial", "t", "--jobs", "1", "--transport"}
	p := w.start(append(run, "process")...)
	w.waitUntil("a unit runs", func() bool { return w.read("ran") != "" })
	_ = syscall.Kill(-p.Process.Pid, syscall.SIGINT) // a terminal signals the whole group
	w.waitUntil("it says so", func() bool { return strings.Contains(w.read(p.log), "stopping") })
	w.write("gate", "")
	w.expect(p, 2, "passed 1")
	w.expect(w.start("log"), 0, "open")
	w.expect(w.start(append(run, "sandbox")...), 1, "began in another runtime context")
	w.expect(w.start(append(run, "process", "--json")...), 0, `"executed_units":2`)
}

// A shutdown signals every process, the subjects included.
func TestAShutdownIsNoObservation(t *testing.T) {
	w := newWorkbench(t, `echo $$ > $2/pid; `+gated, 1)
	p := w.start("run", "r.toml", "--trial", "t", "--transport", "process")
	w.waitUntil("a unit runs", func() bool { return w.read("ran") != "" })
	subject, err := strconv.Atoi(strings.TrimSpace(w.read("pid")))
	w.check(err)
	w.check(p.Process.Signal(syscall.SIGTERM))
	w.waitUntil("it says so", func() bool { return strings.Contains(w.read(p.log), "stopping") })
	w.check(syscall.Kill(subject, syscall.SIGTERM))
	w.expect(p, 2, "interrupted 1")
	w.write("gate", "")
	w.expect(w.start("run", "--continue-from", "t", "--transport", "process"), 0, "passed 1")
}

func TestAClosedPipeForProgressEndsNoRun(t *testing.T) {
	w := newWorkbench(t, "true", 2)
	closed, progress, err := os.Pipe()
	w.check(err)
	w.check(closed.Close())
	defer progress.Close()
	run := exec.Command("custody", "run", "r.toml", "--cache", "cache", "--transport", "process")
	run.Dir, run.Stdout, run.Stderr = w.dir, progress, progress
	w.check(run.Run())
}

func TestNothingOutlivesTheProducer(t *testing.T) {
	for name, signals := range map[string][]os.Signal{"killed": {os.Kill}, "interrupted twice": {syscall.SIGTERM, os.Interrupt}} {
		for _, transport := range []string{"sandbox", "process"} {
			t.Run(name+" "+transport, func(t *testing.T) {
				w := newWorkbench(t, `setsid sh -c 'while :; do sleep 1; done' sh $2 & while :; do sleep 1; done`, 1)
				p := w.start("run", "r.toml", "--trial", "t", "--transport", transport)
				w.waitUntil("the case and its child run", func() bool { return w.subjects() >= 2 })
				for _, signal := range signals {
					_ = p.Process.Signal(signal)
				}
				_ = p.Wait()
				w.waitUntil("they are gone", func() bool { return w.subjects() == 0 })
				w.expect(w.start("run", "--trial", "t", "--transport", transport), 2, ": interrupted")
			})
		}
	}
}
