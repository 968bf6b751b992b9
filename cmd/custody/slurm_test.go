//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// useSlurm points Slurm's commands at the cluster that .ci/setup started, and at no other.
func useSlurm(t *testing.T) {
	t.Helper()
	conf := os.Getenv("CUSTODY_TEST_SLURM_CONF")
	if conf == "" {
		lacking(t, "the two-node Slurm of .ci/setup/60-slurm.sh")
	}
	t.Setenv("SLURM_CONF", conf)
}

func (w workbench) slurm(program string, args ...string) string {
	w.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v: %s", program, err, out)
	}
	return strings.TrimSpace(string(out))
}

// submit starts a run whose subjects see the workbench, and returns once both nodes run a unit.
func (w workbench) submit(args ...string) (p producer, job string) {
	w.Helper()
	p = w.start(append([]string{"run", "r.toml", "--on", "slurm", "--transport", "process", "--trial", "t1"}, args...)...)
	w.Cleanup(func() { _ = exec.Command("scancel", "--name=custody-t1").Run() })
	w.waitUntil("both nodes run a unit", func() bool { return len(strings.Fields(w.read("ran"))) == 2 })
	return p, strings.Fields(w.slurm("squeue", "--noheader", "--name=custody-t1", "--states=RUNNING", "--format=%F"))[0]
}

func (w workbench) wantSameVerdicts(a, b string) {
	w.Helper()
	if got, want := w.verify(a).Summary.Verdicts, w.verify(b).Summary.Verdicts; got != want || want.Count == 0 {
		w.Errorf("trial %s has the verdicts %+v, and %s has %+v", a, got, b, want)
	}
}

// oddFail is gated, fails its odd cases, and answers a scheduler's signal with an exit code of its own.
const oddFail = `trap 'exit 9' TERM; ` + gated + `; exit $((${1#c} % 2))`

func TestSlurmContinuesAfterATaskIsLost(t *testing.T) {
	useSlurm(t)
	for name, lose := range map[string][]string{"cancelled": {"scancel"}, "requeued": {"scontrol", "requeue"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorkbench(t, oddFail, 5)
			p, job := w.submit("--tasks", "2", "--slurm-arg=--comment=$(touch injected); 'x'")
			if got := w.slurm("squeue", "--noheader", "--jobs="+job, "--sort=N", "--format=%N %k"); got != "node1 $(touch injected); 'x'\nnode2 $(touch injected); 'x'" {
				t.Errorf("the tasks are %q", got)
			}
			w.slurm(lose[0], append(lose[1:], job+"_0")...)
			w.waitUntil("the task is gone", func() bool {
				return w.slurm("squeue", "--noheader", "--jobs="+job, "--states=RUNNING,COMPLETING", "--format=%K") == "1"
			})
			if name == "requeued" { // Slurm would hold it for two minutes, and refuses it within the same second
				w.slurm("scontrol", "update", "JobId="+job+"_0", "StartTime=now+3")
				w.waitUntil("it runs again", func() bool { return len(strings.Fields(w.read("ran"))) == 3 })
			}
			w.write("gate", "")
			w.expect(p, 2, "interrupted 1")
			if ran := strings.Fields(w.read("ran")); len(ran) != 5 {
				t.Errorf("5 cases ran as %q", ran)
			}
			w.expect(w.start("run", "--continue-from", "t1", "--trial", "t2", "--on", "slurm", "--transport", "process", "--json"), 0, `"executed_units":1,`)
			w.expect(w.start("run", "r.toml", "--trial", "local", "--transport", "process"), 0, "passed 3, test_error 2")
			w.wantSameVerdicts("t2", "local")
		})
	}
}

func TestSlurmLosesNoUnitWhenCustodyIsKilled(t *testing.T) {
	useSlurm(t)
	w := newWorkbench(t, gated, 3)
	p, job := w.submit("--tasks", "2")
	_ = p.Process.Kill()
	_ = p.Wait()
	again := []string{"run", "r.toml", "--on", "slurm", "--transport", "process", "--trial", "t1"}
	w.expect(w.start(again...), 1, "job "+job+" is still at work")
	w.write("gate", "")
	w.waitUntil("the array has ended", func() bool { return w.slurm("squeue", "--noheader", "--jobs="+job) == "" })
	w.expect(w.start(again...), 0, "passed 3")
}

func TestSlurmCtrlCCancelsTheArray(t *testing.T) {
	useSlurm(t)
	for interrupts, want := range map[int]string{1: "observations 2", 2: "interrupted 5"} {
		w := newWorkbench(t, gated, 5)
		p, job := w.submit("--tasks", "4")
		queued := func(states string) string { return w.slurm("squeue", "--noheader", "--jobs="+job, "--states="+states) }
		_ = syscall.Kill(-p.Process.Pid, syscall.SIGINT)
		w.waitUntil("the waiting tasks are cancelled", func() bool {
			return queued("PENDING") == "" && w.exists(".custody/shards/t1/open/dismissed")
		})
		if interrupts == 2 {
			_ = syscall.Kill(-p.Process.Pid, syscall.SIGINT)
		} else {
			w.write("gate", "")
		}
		w.expect(p, 2, want)
		if left := queued("PENDING,RUNNING"); left != "" || w.subjects() != 0 || w.verify("t1").Trial.Receipt != nil {
			t.Errorf("after %d interrupts: tasks %q, %d subjects, trial %s", interrupts, left, w.subjects(), w.verify("t1").Trial.Status())
		}
	}
}

func (w workbench) exists(name string) bool {
	_, err := os.Stat(filepath.Join(w.dir, name))
	return err == nil
}

func TestSlurmRunsTheSandboxFromAnyFolder(t *testing.T) {
	useSlurm(t)
	w := newWorkbench(t, `cat /inputs/data; exit $((${1#c} % 2))`, 4)
	const odd = `a "ledger" 100%j $(touch injected); é`
	w.expect(w.start("run", "r.toml", "--on", "slurm", "--tasks", "2", "--trial", "t1", "--ledger", odd), 0, "passed 2, test_error 2")
	if logs, _ := filepath.Glob(filepath.Join(w.dir, odd, "logs/t1/*.log")); len(logs) != 2 || w.exists("injected") {
		t.Errorf("logs %q; a shell read the folder's name: %v", logs, w.exists("injected"))
	}
	w.expect(w.start("run", "r.toml", "--on", "slurm", "--trial", "t2", "--slurm-arg=--partition=none"), 1, "invalid partition")
	w.expect(w.start("run", "--trial", "t2"), 0, "passed 2, test_error 2")
}

func TestSlurmReusesAndRetries(t *testing.T) {
	useSlurm(t)
	w := newWorkbench(t, `exit $((${1#c} % 2))`, 4)
	w.reuseAndRetry("--on", "slurm", "--tasks", "2")
}
