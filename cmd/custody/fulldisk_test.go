//go:build linux

package main

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// The disk is a real file system, in namespaces of the test's own.
func TestAFullDiskLosesNothingAndSaysWhatToDo(t *testing.T) {
	w := newWorkbench(t, "head -c 100000 /dev/urandom", 3)
	output := w.withOwnMounts(`
		run() { custody run r.toml --cache cache --ledger disk/ledger --transport process --jobs 1 "$@" || echo "exit $?"; }
		resize() { mount -n --options-mode ignore -o remount,size=$1 disk; }
		mkdir disk; mount -n -t tmpfs -o size=4k disk disk; echo >disk/other
		run --trial t
		(export TMPDIR=$PWD/disk; run --trial t)
		resize 300k; run --trial t
		resize 2m; run --trial t; run --continue-from t --json
		echo "ignored: $(cat disk/ledger/.gitignore)"`)
	rest := output
	for _, want := range []string{
		".gitignore: no space", "exit 1", "set TMPDIR", "exit 1", "trial t: cannot write", "Make room", "exit 1",
		"t of r: incomplete", "exit 2", `"status":"complete"`, `"executed_units":1`, "ignored: /locks/",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order:\n%s", want, output)
		}
	}
}

// withOwnMounts runs a script that may mount file systems, and returns what it printed.
func (w workbench) withOwnMounts(script string) string {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = w.dir, append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func TestADiskThatFillsAmidAnOutputIsLeftWithTheFinishedUnitsAlone(t *testing.T) {
	for name, script := range map[string]string{
		"stream": "head -c 3000000 /dev/urandom; : >f", "file": "head -c 3000000 /dev/urandom >f",
	} {
		w := newWorkbench(t, script, 0)
		w.declare("[[case]]\nname = 'c{n}'\nmatrix = { n = [1, 2] }\noutputs = ['f']")
		output := w.withOwnMounts(`
			run() { custody run --cache cache --ledger disk/ledger --transport process --jobs 1 "$@" || echo "exit $?"; }
			mkdir disk; mount -n -t tmpfs -o size=5m disk disk
			run r.toml --trial t
			echo "large files: $(find disk -size +100k | wc -l)"
			mount -n --options-mode ignore -o remount,size=20m disk
			run r.toml --trial t; run --continue-from t --json`)
		for _, want := range []string{"no space left", "Make room", "large files: 1\n", "interrupted 1, observations 1, passed 1", `"executed_units":1`, `"passed":2`} {
			if !strings.Contains(output, want) {
				t.Errorf("%s: %q is missing:\n%s", name, want, output)
			}
		}
	}
}
