package launch

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/oracle/record"
)

var plain = target{"process", "", "unit"}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestOpenRefuses(t *testing.T) {
	absent := "sha256:" + strings.Repeat("0", 64)
	base := plain.config(t)
	t.Setenv("PATH", t.TempDir())
	for want, change := range map[string]func(*Config){
		"unknown transport":     func(c *Config) { c.Transport = "chroot" },
		"unknown isolation":     func(c *Config) { c.Limits.Isolation = "role" },
		"above zero":            func(c *Config) { c.Limits.MemoryBytes = 0 },
		"cannot run an image":   func(c *Config) { c.Image = absent },
		absent:                  func(c *Config) { c.Transport, c.Image = "sandbox", absent },
		"docker needs an image": func(c *Config) { c.Transport = "docker" },
		"podman is not on PATH": func(c *Config) { c.Transport, c.Image = "podman", absent },
	} {
		cfg := base
		change(&cfg)
		_, err := Open(t.Context(), cfg)
		wantError(t, err, want)
	}
	if left := must(filepath.Glob(filepath.Join(os.TempDir(), scopePrefix(base.Scope)+"*"))); left != nil {
		t.Errorf("refusals left %q", left)
	}
}

func TestEnginesNeverPull(t *testing.T) {
	for _, name := range []string{"docker", "podman"} {
		t.Run(name, func(t *testing.T) {
			cfg := target{name, "musl", "unit"}.config(t)
			registry := must(net.Listen("tcp", "127.0.0.1:0")).(*net.TCPListener)
			defer registry.Close()
			cfg.Image = "sha256:" + strings.Repeat("0", 64)
			cfg.Reference = registry.Addr().String() + "/absent@" + cfg.Image
			_, err := Open(t.Context(), cfg)
			wantError(t, err, "never pulls")
			check(registry.SetDeadline(time.Now().Add(10 * time.Millisecond)))
			if _, err := registry.Accept(); err == nil {
				t.Error("the engine called the registry")
			}
		})
	}
}

func TestStoppedDaemonIsNamed(t *testing.T) {
	cfg := target{"docker", "musl", "unit"}.config(t)
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "absent.sock"))
	_, err := Open(t.Context(), cfg)
	wantError(t, err, "`docker info`")
}

func TestRunRefuses(t *testing.T) {
	r := plain.open(t)
	one := func(change func(*record.Step)) Unit {
		return Unit{Steps: []record.Step{with(shell(`true`), change)}}
	}
	for want, u := range map[string]Unit{
		"not a name under /inputs": {Inputs: map[string]string{"../x": home}},
		"no such file":             {Inputs: map[string]string{"x": home + "/absent"}},
		"has no command":           one(func(s *record.Step) { s.Argv = nil }),
		"no earlier fact or build": one(func(s *record.Step) { s.Needs = []string{"absent"} }),
		"the unit has none":        one(func(s *record.Step) { s.Relay = true }),
		"must be UTF-8":            one(func(s *record.Step) { s.Argv = []string{"\xff"} }),
		// Without a container nothing stops this. It must not pass for an observation.
		"the observer died": {Steps: []record.Step{shell(`kill -KILL $PPID`)}},
	} {
		wantError(t, r.Run(t.Context(), u, discard), want)
	}
}

// scripted stands in for an observer that breaks the protocol.
type scripted struct {
	selfObserving
	script string
}

func (s scripted) prepare(string, map[string]string, *observer.Job) (*container, error) {
	return &container{exec.Command("sh", "-c", s.script), func(err error) error { return err }, func(bool) error { return nil }}, nil
}

func TestBrokenProtocolInventsNothing(t *testing.T) {
	r := plain.open(t)
	recordOf := func(name string) string {
		return string((&record.Observation{Kind: record.KindCase, Name: name, End: record.EndSkipped}).AppendJSON(nil))
	}
	first := "echo '" + recordOf("step 0") + "'; "
	for _, test := range []struct {
		script, want string
		emitted      int
	}{
		{first, "ended after 1 of 2 steps", 1},
		{first + "printf %s '" + recordOf("step 1") + "'", "ended after 1 of 2 steps", 1},
		{first + first, `where case "step 1" was due`, 1},
		{first + "echo '" + recordOf("step 1") + "'; " + first, "more records", 2},
		{"echo 'o1 '", "not an observation", 0},
		{"head -c 20000000 /dev/zero", "too long", 0},
		{`printf 'bad \033[2J' >&2; exit 9`, `bad \x1b[2J (exit status 9)`, 0},
	} {
		r.Launcher.transport = scripted{script: test.script}
		emitted := 0
		err := r.Run(t.Context(), withSubject(Unit{Steps: []record.Step{shell(""), shell("")}}), func(*record.Observation, []byte) error {
			emitted++
			return nil
		})
		if wantError(t, err, test.want); emitted != test.emitted {
			t.Errorf("%s: %d observations, want %d", test.want, emitted, test.emitted)
		}
	}
}
