//go:build unix

package slurm

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// standIn puts scripts named like Slurm's commands first on PATH. It serves for
// what a real controller does not do on demand; cmd/custody tests against a real one.
func standIn(t *testing.T, sbatch, squeue string) (array *Array, calls func() string) {
	dir := t.TempDir()
	for name, body := range map[string]string{"sbatch": sbatch, "squeue": squeue, "scancel": "touch cancelled"} {
		text := "#!/bin/sh\ncd \"${0%/*}\"\necho \"${0##*/} $*\" >> calls\n" + body + "\n"
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir+":/usr/bin:/bin")
	firstPoll = time.Millisecond
	return &Array{Name: "n", Command: []string{"true"}, Tasks: 2, CPUs: 1, Dir: dir, Logs: dir}, func() string {
		text, _ := os.ReadFile(filepath.Join(dir, "calls"))
		return string(text)
	}
}

func submit(t *testing.T, array *Array) *Job {
	t.Helper()
	job, err := array.Submit()
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func TestCheck(t *testing.T) {
	standIn(t, "", "")
	for _, arg := range []string{"--time=1:00", "-pshort", "--exclusive", "--account=a", "--wait-all-nodes=1", "--comment=two words", "-Aproject"} {
		if err := Check([]string{arg}); err != nil {
			t.Error(err)
		}
	}
	for _, arg := range []string{"", "short", "--", "-p short", "--time 1:00", "--array=1-9", "--arr=1", "-a1", "--wrap=true", "--wait", "-W", "--test-only"} {
		if Check([]string{arg}) == nil {
			t.Errorf("%q was accepted", arg)
		}
	}
}

func TestWaitOutlastsAControllerThatIsAway(t *testing.T) {
	array, calls := standIn(t, "echo 'a site banner'; echo '7;far'", `
case $(grep -c ^squeue calls) in
1) echo 'Unable to contact slurm controller' >&2; exit 1;;
2) echo 'CLUSTER: far'; echo 7;;
*) echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1;;
esac`)
	if err := submit(t, array).Wait(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	if strings.Count(calls(), "squeue --clusters=far ") != 3 || strings.Contains(calls(), "scancel") {
		t.Errorf("calls:\n%s", calls())
	}
}

func TestWaitNamesAJobThatItCannotCancel(t *testing.T) {
	array, _ := standIn(t, "echo 7", "echo away >&2; exit 1")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := submit(t, array).Wait(ctx, nil); err == nil || !strings.Contains(err.Error(), "scancel 7") {
		t.Errorf("got %v", err)
	}
}

func TestAUsersFiltersDoNotHideTheJob(t *testing.T) {
	array, calls := standIn(t, "echo 7", `[ -n "$SQUEUE_PARTITION" ] || [ -e cancelled ] || echo 7`)
	t.Setenv("SQUEUE_PARTITION", "other")
	job := submit(t, array)
	if left, err := job.tasksLeft(); !left || err != nil {
		t.Fatalf("got %v, %v", left, err)
	}
	stop := make(chan struct{})
	close(stop)
	if err := job.Wait(t.Context(), stop); err != nil || !strings.Contains(calls(), "scancel --state=PENDING --quiet 7") {
		t.Errorf("got %v after:\n%s", err, calls())
	}
}

func TestAHeldTaskIsNotFinished(t *testing.T) {
	for state, want := range map[string]bool{"REQUEUE_HOLD": true, "SPECIAL_EXIT": true, "RESV_DEL_HOLD": true, "SIGNALING": true, "TIMEOUT": false} {
		array, _ := standIn(t, "echo 7", `case "$*" in *--states=all*) echo 7 COMPLETED; echo 77 RUNNING; echo 7 `+state+`;; esac`)
		if left, err := submit(t, array).tasksLeft(); left != want || err != nil {
			t.Errorf("%s: tasks are left: %t, %v", state, left, err)
		}
	}
}

func TestATaskAsksForItsCoresAndGPUs(t *testing.T) {
	array, calls := standIn(t, "echo 7", "")
	array.WholeCores, array.GPUs, array.Args = true, 2, []string{"--gres=gpu:a100:2"}
	submit(t, array)
	if !strings.Contains(calls(), "--threads-per-core=1 --gres=gpu:2 --gres=gpu:a100:2") {
		t.Errorf("calls:\n%s", calls())
	}
}
