package launch

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture/internal/cgroup"
	"github.com/custody/custody/oracle/record"
)

// lingering is a unit that runs for minutes, as two processes in two sessions that carry the marker.
func lingering(marker string) Unit {
	step := shell(`setsid sh -c 'sleep 170; true' "$MARKER" & exec sh -c 'sleep 170; true' "$MARKER"`)
	step.Name, step.Env, step.TimeoutNS = "linger", map[string]string{"MARKER": marker}, int64(3*time.Minute)
	return Unit{Steps: []record.Step{step}}
}

func discard(*record.Observation, []byte) error { return nil }

// remains lists the containers, cgroups and folders of a scope.
func (r *rig) remains(scope string) []string {
	pattern := scopePrefix(scope) + "*"
	found := must(filepath.Glob(filepath.Join(os.TempDir(), pattern)))
	for _, parent := range cgroup.Own() {
		found = append(found, must(filepath.Glob(filepath.Join(parent, pattern)))...)
	}
	if r.isEngine() {
		found = append(found, strings.Fields(must(command(r.cfg.Transport, "ps", "-aq", "--filter", "name="+scopePrefix(scope))))...)
	}
	return found
}

func testCancel(t *testing.T, r *rig) {
	marker, cause := rand.Text(), errors.New("the test cancelled it")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	result := make(chan error)
	go func() { result <- r.Run(ctx, lingering(marker), discard) }()
	eventually(t, "the unit starts", func() bool { return processesWith(marker) >= 2 })

	// Another unit runs meanwhile, and a sweep spares the living.
	if err := Sweep(t.Context(), r.cfg); err != nil {
		t.Error(err)
	}
	u := lingering(marker)
	u.Steps = append([]record.Step{shell(`true`)}, u.Steps...)
	if err := r.Run(t.Context(), u, func(*record.Observation, []byte) error { return io.ErrShortWrite }); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("with a failing emit: %v", err)
	}
	cancel(cause)
	if err := <-result; !errors.Is(err, cause) {
		t.Errorf("cancelled: %v", err)
	}
	if n, left := processesWith(marker), r.remains(r.cfg.Scope); n != 0 || len(left) != 1 {
		t.Errorf("%d processes are left, and %q where only the launcher's folder should be", n, left)
	}
}

// produce is the whole life of a producer that a test will kill.
func produce(config string) {
	var sent sentConfig
	check(json.Unmarshal([]byte(config), &sent))
	cfg := sent.Config
	cfg.Hash = hashFile
	check(must(Open(context.Background(), cfg)).Run(context.Background(), lingering(cfg.Scope), discard))
}

func testKilledProducer(t *testing.T, r *rig) {
	cfg := r.cfg
	cfg.Scope = rand.Text()
	producer := exec.Command("/proc/self/exe")
	producer.Env = append(os.Environ(), producerVariable+"="+string(must(json.Marshal(sentConfig{Config: cfg}))))
	producer.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(producer.Start())
	defer producer.Process.Kill() //nolint:errcheck // it is dead unless the test failed
	eventually(t, "the unit starts", func() bool { return processesWith(cfg.Scope) >= 2 })

	// A terminal signals the producer's whole group.
	for _, path := range must(filepath.Glob("/proc/[0-9]*")) {
		pid := must(strconv.Atoi(filepath.Base(path)))
		if group, _ := syscall.Getpgid(pid); group == producer.Process.Pid && pid != group {
			t.Errorf("process %d would get the producer's Ctrl-C", pid)
		}
	}
	check(producer.Process.Kill())
	_ = producer.Wait()
	eventually(t, "the unit dies with its producer", func() bool { return processesWith(cfg.Scope) == 0 })

	if r.isEngine() {
		// As if the engine had been stopped while it ran a unit.
		id := must(r.images.ID(cfg.Image))
		must(command(cfg.Transport, "create", "--pull=never", "--network=none", "--label=custody.unit", "--name="+scopePrefix(cfg.Scope)+"gone-1", id, "true"))
	}
	if err := Sweep(t.Context(), r.cfg); err != nil || len(r.remains(cfg.Scope)) == 0 {
		t.Errorf("a sweep of another scope took this one's leftovers (%v)", err)
	}
	if err := Sweep(t.Context(), cfg); err != nil || len(r.remains(cfg.Scope)) != 0 {
		t.Errorf("after the sweep (%v) these remain: %q", err, r.remains(cfg.Scope))
	}
}

// TestOtherLimits covers what needs a launcher of its own.
func TestOtherLimits(t *testing.T) {
	for _, g := range []target{{"sandbox", "", "unit"}, {"process", "", "unit"}, {"docker", "glibc", "unit"}, {"podman", "musl", "unit"}} {
		t.Run(g.String(), func(t *testing.T) {
			t.Parallel()
			r := g.open(t, func(l *record.Limits) { l.ExecScratch, l.CPUs = false, 1 })
			if r.contained() {
				r.expect(t, nil, row{shell(`for d in /scratch . /dev/shm; do cp /inputs/subject $d/s; $d/s nothing; echo $?; done`), "exit 0: 126\n126\n126"})
			}
			if r.Guards()[8].Enforced == "cgroup" {
				o := r.expect(t, nil, row{shell(`/inputs/subject spin 300 & /inputs/subject spin 300; wait`), "exit 0"})[0]
				if elapsed := time.Duration(*o.ElapsedNS); elapsed < 400*time.Millisecond {
					t.Errorf("one CPU did 600 ms of work in %s", elapsed)
				}
			}
			marker := rand.Text()
			r.limits.UnitTimeoutNS = int64(200 * time.Millisecond)
			if err := r.Run(t.Context(), lingering(marker), discard); err == nil || !strings.Contains(err.Error(), "deadline of 200ms") || processesWith(marker) != 0 {
				t.Errorf("past the unit's deadline: %v, with %d processes", err, processesWith(marker))
			}
		})
	}
}

func TestTheAllowanceBeginsWhenTheDeadlineIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// A timer that ran out while the process was stopped.
		deadline := make(chan time.Time, 1)
		deadline <- time.Now().Add(-time.Hour)
		if resumed := time.Now(); !overdue(t.Context(), deadline) || time.Since(resumed) != startAllowance {
			t.Errorf("the unit had %s more", time.Since(resumed))
		}
		ended, cancel := context.WithTimeout(t.Context(), time.Second+startAllowance/2)
		defer cancel()
		if overdue(ended, time.After(time.Second)) {
			t.Error("a unit that ended within the allowance is overdue")
		}
	})
}

// ordinaryUser returns the user whom CI has set up for the engines, or else one who uses none.
func ordinaryUser() (*syscall.Credential, []string) {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "CONTAINERS_") || strings.HasPrefix(entry, "XDG_")
	})
	env = append(env, toolsVariable+"="+tools, "TMPDIR=/tmp")
	account, err := user.Lookup(os.Getenv("CUSTODY_TEST_USER"))
	if err != nil {
		return &syscall.Credential{Uid: 54321, Gid: 54321}, append(env, "HOME="+tools, "CUSTODY_TEST_ENGINES=")
	}
	return &syscall.Credential{Uid: uint32(must(strconv.Atoi(account.Uid))), Gid: uint32(must(strconv.Atoi(account.Gid)))},
		append(env, "HOME="+account.HomeDir, "USER="+account.Username, "XDG_RUNTIME_DIR="+account.HomeDir+"/run")
}

// TestAsOrdinaryUser runs the suite again as a user who can write to no cgroup.
func TestAsOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this is an ordinary user already")
	}
	need(t, "gcc and a static C library", buildSubject())
	if os.Getenv("CUSTODY_TEST_ENGINES") != "" {
		need(t, "the static observer", buildObserver())
	}
	binary := filepath.Join(tools, "launch.test")
	must(command("install", "-m755", must(os.Executable()), binary))
	t.Parallel()
	suite := exec.Command(binary, "-test.v", "-test.run=TestConformance")
	suite.Dir, suite.SysProcAttr = tools, &syscall.SysProcAttr{}
	suite.SysProcAttr.Credential, suite.Env = ordinaryUser()
	output, err := suite.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if strings.Contains(string(output), "--- SKIP: TestConformance/sandbox-unit") {
		t.Skipf("%s", output)
	}
	if !strings.Contains(string(output), "{memory 67108864 bytes sampled} {processes 16 rlimit}") {
		t.Errorf("the limits were not tested without cgroups:\n%s", output)
	}
}

// sentConfig hides the fields that JSON cannot carry.
type sentConfig struct {
	Config
	Hash, Turn struct{}
}
