//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/evidence"
)

// hostile are shell scripts, each with the verdict that it must get on every transport.
var hostile = [][2]string{
	{"exec yes", "test_error output_limit"},
	{"head -c 1048576 /dev/zero >&2; exec cat /dev/zero", "test_error output_limit"},
	{"head -c 1048576 /dev/urandom >&2; exec cat /dev/urandom", "test_error output_limit"},
	{"for i in $(seq 200); do sleep 60 & done; wait", "test_error process_limit"},
	{"head -c 300000000 /dev/zero | sort", "test_error memory_limit"},
	{"head -c 20000000 /dev/zero >file; sleep 60", "test_error scratch_limit"},
}

// writeHostile writes a recipe in which a harmless case follows each script, and returns its verdicts.
func (w workbench) writeHostile(timeout string, scripts ...[2]string) (verdicts []string) {
	recipe := "schema = 'custody/recipe/v1'\nname = 'r'\nkind = 'command'\nbatch = 6\n[[role]]\nname = 'sh'\nrun = ['sh', '-c']\n" +
		"[limits]\nmemory = '32MiB'\nscratch = '4MiB'\noutput = '2MiB'\nprocesses = 16\ntimeout = '" + timeout + "'\n"
	for _, script := range scripts {
		for _, c := range [][2]string{script, {"echo unharmed >file", "passed "}} {
			recipe += fmt.Sprintf("[[case]]\nname = 'c%02d'\nargs = [%q]\n", len(verdicts), c[0])
			verdicts = append(verdicts, c[1])
		}
	}
	w.write("hostile.toml", recipe)
	return verdicts
}

func (w workbench) expectVerdicts(trial string, want []string) {
	w.Helper()
	var got []string
	w.check(w.verify(trial).Rows(func(row *evidence.Row) error {
		got = append(got, row.Status+" "+row.Reason)
		return nil
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		w.Errorf("%s: %s", trial, diff)
	}
}

// install builds a command without cgo or the race detector, and puts it first on PATH.
func (w workbench) install(pkg string) {
	bin := w.TempDir()
	build := exec.Command("go", "build", "-race=false", "-buildvcs=false", "-o", bin, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		w.Fatalf("%v: %s", err, output)
	}
	w.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

func (w workbench) avoidRaceDetector() {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		w.install(".")
	}
}

// peakMiB follows a process to its end. Its ru_maxrss would start from this test's own.
func peakMiB(pid int) (peak int) {
	for ; ; time.Sleep(2 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, figure, alive := strings.Cut(string(status), "VmHWM:")
		if !alive {
			return peak >> 10
		}
		_, _ = fmt.Sscan(figure, &peak)
	}
}

func TestHostileSubjectsLeaveCustodySmall(t *testing.T) {
	w := workbench{t, t.TempDir()}
	w.avoidRaceDetector() // it multiplies memory
	want := w.writeHostile("1m", hostile...)
	p := w.start("run", "hostile.toml", "--trial", "limits", "--jobs", "2")
	if peak := peakMiB(p.Process.Pid); peak == 0 || peak >= 150 {
		t.Errorf("custody took %d MiB", peak)
	}
	w.expect(p, 0, "complete")
	w.expectVerdicts("limits", want)

	// Line ends take two bytes in a record, so text can be longer than binary output.
	want = w.writeHostile("1m", slices.Repeat([][2]string{{"yes | head -c 1048576 >&2; exec yes", "test_error output_limit"}}, 12)...)
	p = w.start("run", "hostile.toml", "--trial", "writers", "--jobs", "8")
	if peak := peakMiB(p.Process.Pid); peak == 0 || peak >= 150 {
		t.Errorf("custody took %d MiB for writers in every unit", peak)
	}
	w.expect(p, 0, "complete")
	w.expectVerdicts("writers", want)

	want = w.writeHostile("2s", [2]string{"trap '' TERM; sleep 60", "timeout timeout"})
	w.expect(w.start("run", "hostile.toml", "--trial", "sleeper"), 0, "complete")
	w.expectVerdicts("sleeper", want)
}

func TestDoctorSaysWhatIsMissing(t *testing.T) {
	w := workbench{t, t.TempDir()}
	custody, err := exec.LookPath("custody")
	w.check(err)
	t.Setenv("PATH", filepath.Dir(custody))
	w.expect(w.start("doctor"), 0, "docker is not on PATH: install it")
	w.expect(w.start("doctor", "--transport", "podman", "--json"), 1, `"available":false`)
	w.expect(w.start("doctor", "--transport", "sandbox", "--json"), 0, `"requested":"loopback only","enforced":"namespace"`)
}

func TestAnInterruptedDoctorLeavesNothing(t *testing.T) {
	w, temporary := workbench{t, t.TempDir()}, t.TempDir()
	w.shell(`printf '#!/bin/sh\necho asked >asked; exec sleep 60' >docker; chmod +x docker`)
	w.install("../custody-observer")
	t.Setenv("PATH", w.dir+":"+os.Getenv("PATH"))
	t.Setenv("TMPDIR", temporary)
	p := w.start("doctor", "--transport", "docker")
	w.waitUntil("the engine is asked", func() bool { return w.read("asked") != "" })
	w.check(p.Process.Signal(os.Interrupt))
	w.expect(p, 1, "interrupt")
	if left := w.shell("ls " + temporary); left != "" {
		t.Errorf("it left %s", left)
	}
}

func TestEngines(t *testing.T) {
	for _, engine := range []string{"docker", "podman"} {
		t.Run(engine, func(t *testing.T) {
			if !strings.Contains(os.Getenv("CUSTODY_TEST_ENGINES"), engine) {
				if os.Getenv("CI") != "" {
					t.Fatal("CI must name it in CUSTODY_TEST_ENGINES")
				}
				t.Skip("needs an engine that CUSTODY_TEST_ENGINES sets aside for the tests")
			}
			w := newWorkbench(t, "sleep 600; true", 1)
			w.install("../custody-observer")
			w.expect(w.start("doctor", "--transport", engine, "--json"), 0, `"requested":"loopback only","enforced":"namespace"`)

			w.shell(`mkdir -p root/bin; cp /bin/busybox root/bin; for a in sh yes head cat seq sleep sort; do ln -s busybox root/bin/$a; done; tar -C root -cf root.tar .`)
			w.expect(w.start("image", "import", "root.tar", "--name", "busybox"), 0, "sha256:")
			want := w.writeHostile("1m", hostile...)
			w.expect(w.start("run", "hostile.toml", "--trial", "limits", "--image", "busybox", "--transport", engine), 0, "complete")
			w.expectVerdicts("limits", want)
			w.checkResumeSweeps(engine)
			w.runChain("--image", "busybox", "--transport", engine)
			w.write("r.toml", newWorkbench(t, `exit $((${1#c} % 2))`, 4).read("r.toml"))
			w.reuseAndRetry("--image", "busybox", "--transport", engine)
		})
	}
}

// checkResumeSweeps kills two trials' producers and resumes one after the other.
func (w workbench) checkResumeSweeps(engine string) {
	leftovers := map[string]string{}
	for _, trial := range []string{"mine", "other"} {
		temporary := w.TempDir()
		w.Setenv("TMPDIR", temporary)
		p := w.start("run", "r.toml", "--trial", trial, "--image", "busybox", "--transport", engine)
		w.waitUntil("the case runs", func() bool { return w.subjects() > 0 })
		// A producer's containers are named after its temporary folder.
		name := filepath.Base(w.shell("echo " + temporary + "/custody-*"))
		image := w.shell(fmt.Sprintf("%s inspect --format '{{.Image}}' $(%[1]s ps --quiet --filter name=%s | head -n 1)", engine, name))
		w.check(p.Process.Kill())
		_ = p.Wait()
		w.waitUntil("it dies with its producer", func() bool { return w.subjects() == 0 })
		// As if the engine had been stopped while it ran a second unit.
		leftovers[trial] = name + "-99"
		w.shell(fmt.Sprintf("%s create --pull=never --network=none --label=custody.unit --name=%s %s true", engine, leftovers[trial], image))
	}
	for _, trial := range []string{"mine", "other"} {
		isLeft := func() bool { return w.shell(engine+" ps --all --quiet --filter name="+leftovers[trial]) != "" }
		if !isLeft() {
			w.Errorf("another trial removed the container of %s", trial)
		}
		w.expect(w.start("run", "--trial", trial, "--transport", engine), 2, ": interrupted")
		if isLeft() {
			w.Errorf("resuming %s left its container", trial)
		}
	}
}

func (w workbench) shell(script string) string {
	w.Helper()
	var complaint strings.Builder
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Stderr = w.dir, &complaint
	output, err := cmd.Output()
	if err != nil {
		w.Fatalf("%s: %v: %s", script, err, &complaint)
	}
	return strings.TrimSpace(string(output))
}
