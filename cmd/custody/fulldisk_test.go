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
	cmd := exec.Command("sh", "-ec", `
		run() { custody run r.toml --cache cache --ledger disk/ledger --transport process --jobs 1 "$@" || echo "exit $?"; }
		resize() { mount -n --options-mode ignore -o remount,size=$1 disk; }
		mkdir disk; mount -n -t tmpfs -o size=4k disk disk; echo >disk/other
		run --trial t
		(export TMPDIR=$PWD/disk; run --trial t)
		resize 300k; run --trial t
		resize 2m; run --trial t; run --continue-from t --json
		echo "ignored: $(cat disk/ledger/.gitignore)"`)
	cmd.Dir, cmd.Env = w.dir, append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	rest := string(output)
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
