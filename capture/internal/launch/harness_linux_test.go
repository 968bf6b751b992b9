package launch

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/custody/custody/capture/internal/wipe"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/apptainer"
	"github.com/custody/custody/transports/image"
)

// What a test binary that these tests start is told.
const (
	toolsVariable    = "CUSTODY_TEST_TOOLS"    // the folder of programs that are built already
	producerVariable = "CUSTODY_TEST_PRODUCER" // a Config: be a producer that waits to be killed
)

// home is private, as a cache under /root is. tools is readable by all.
var home, tools string

func TestMain(m *testing.M) {
	if cfg := os.Getenv(producerVariable); cfg != "" {
		produce(cfg)
	}
	home = must(os.MkdirTemp("", "launch-test-"))
	own := must(os.MkdirTemp("", "launch-tools-"))
	if tools = os.Getenv(toolsVariable); tools == "" {
		tools = own
	}
	check(os.Chmod(own, 0o755))
	check(os.Setenv("PATH", tools+":"+os.Getenv("PATH")))
	check(os.Setenv("SECRET_OF_THE_HOST", "1"))
	must(syscall.Dup(2)) // as a shell may leave open; no subject may inherit it
	code := m.Run()
	check(errors.Join(wipe.Folder(home), wipe.Folder(own)))
	os.Exit(code)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// need skips the test for want of something, or fails it in CI.
func need(tb testing.TB, what string, err error) {
	tb.Helper()
	if err != nil && os.Getenv("CI") != "" {
		tb.Fatalf("CI must provide %s: %v", what, err)
	}
	if err != nil {
		tb.Skipf("needs %s: %v", what, err)
	}
}

func command(argv ...string) (string, error) {
	output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", argv[0], err, output)
	}
	return string(output), err
}

func buildOnce(name string, argv ...string) func() error {
	return sync.OnceValue(func() error {
		path := filepath.Join(tools, name)
		if _, err := os.Stat(path); err == nil {
			return nil
		}
		_, err := command(append([]string{argv[0], argv[1], "-o", path}, argv[2:]...)...)
		return errors.Join(err, os.Chmod(path, 0o755))
	})
}

var (
	buildSubject  = buildOnce("subject", "gcc", "-static", "testdata/subject.c")
	buildObserver = buildOnce("custody-observer", "go", "build", "-buildvcs=false", "../../../cmd/custody-observer")
)

// testImages has BusyBox in each. "glibc" takes its sh from the host; "musl" has no glibc.
var testImages = map[string]func() (string, error){
	"glibc": sync.OnceValues(func() (string, error) {
		libraries, err := command("ldd", "/bin/sh")
		return importImage("glibc", append(regexp.MustCompile(`/\S+`).FindAllString(libraries, -1), "/bin/sh"), err)
	}),
	"musl": sync.OnceValues(func() (string, error) {
		loaders, err := filepath.Glob("/lib/ld-musl-*")
		if len(loaders) == 0 {
			err = errors.New("no /lib/ld-musl-*")
		}
		return importImage("musl", loaders, err)
	}),
}

func importImage(name string, files []string, earlier error) (string, error) {
	applets, err := command("/bin/busybox", "--list")
	if _, dynamic := command("ldd", "/bin/busybox"); dynamic == nil {
		err = errors.New("/bin/busybox is not static")
	}
	if err = errors.Join(earlier, err); err != nil {
		return "", err
	}
	var rootfs bytes.Buffer
	archive := tar.NewWriter(&rootfs)
	for applet := range strings.FieldsSeq(applets) {
		if applet != "busybox" && (applet != "sh" || name == "musl") {
			check(archive.WriteHeader(&tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}))
		}
	}
	for _, path := range append(files, "/bin/busybox") {
		content := must(os.ReadFile(path))
		check(archive.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o755, Size: int64(len(content))}))
		must(archive.Write(content))
	}
	check(archive.WriteHeader(&tar.Header{Name: "open/", Typeflag: tar.TypeDir, Mode: 0o777}))
	check(archive.WriteHeader(&tar.Header{Name: "etc/hosts", Mode: 0o644}))
	check(archive.Close())
	info, err := image.Open(home).ImportStream(&rootfs, name)
	return info.Digest, err
}

// target is one way to run units.
type target struct{ transport, image, isolation string }

var targets = []target{
	{"sandbox", "", "unit"}, {"sandbox", "", "case"}, {"sandbox", "musl", "unit"}, {"process", "", "unit"},
	{"docker", "musl", "unit"}, {"podman", "glibc", "unit"}, {"apptainer", "glibc", "unit"},
}

func (g target) String() string {
	return strings.ReplaceAll(g.transport+"-"+g.image+"-"+g.isolation, "--", "-")
}
func (g target) isEngine() bool    { return IsEngine(g.transport) }
func (g target) isApptainer() bool { return g.transport == "apptainer" }
func (g target) contained() bool   { return g.transport != "process" }

var engineWorks = map[string]func() (string, error){
	"docker": sync.OnceValues(func() (string, error) { return command("docker", "version") }),
	"podman": sync.OnceValues(func() (string, error) { return command("podman", "info") }),
}

func (g target) config(tb testing.TB) Config {
	tb.Helper()
	need(tb, "gcc and a static C library", buildSubject())
	cfg := Config{Transport: g.transport, Cache: home, Hash: hashFile, Scope: rand.Text(), Limits: record.Limits{
		TimeoutNS: int64(30 * time.Second), BuildTimeoutNS: int64(time.Minute), UnitTimeoutNS: int64(3 * time.Minute),
		OutputBytes: 1 << 20, MemoryBytes: 64 << 20, ScratchBytes: 8 << 20, Processes: 16, CPUs: 2, ExecScratch: true, Isolation: g.isolation,
	}}
	if g.isEngine() {
		// The tests load images, so they use only an engine that was set aside for them.
		if !strings.Contains(os.Getenv("CUSTODY_TEST_ENGINES"), g.transport) {
			need(tb, g.transport, errors.New("CUSTODY_TEST_ENGINES does not name it"))
		}
		_, err := engineWorks[g.transport]()
		need(tb, g.transport, err)
		need(tb, "the static observer", buildObserver())
	}
	if g.isApptainer() {
		_, err := apptainer.Find()
		need(tb, "apptainer", err)
		need(tb, "the static observer", buildObserver())
	}
	if g.image != "" {
		var err error
		cfg.Image, err = testImages[g.image]()
		need(tb, "busybox-static and musl", err)
	}
	return cfg
}

// rig is an open launcher.
type rig struct {
	target
	*Launcher
	cfg Config
}

func (g target) open(tb testing.TB, adjust ...func(*record.Limits)) *rig {
	tb.Helper()
	cfg := g.config(tb)
	for _, change := range adjust {
		change(&cfg.Limits)
	}
	return g.openWith(tb, cfg)
}

func (g target) openWith(tb testing.TB, cfg Config) *rig {
	tb.Helper()
	l, err := Open(tb.Context(), cfg)
	if err != nil && strings.Contains(err.Error(), "the sandbox cannot start") && exec.Command("unshare", "-Urmpf", "--mount-proc", "true").Run() != nil {
		need(tb, "user namespaces", err)
	}
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := l.Close(); err != nil {
			tb.Error(err)
		}
	})
	return &rig{g, l, cfg}
}

// withSubject adds the test subject to a unit's inputs, and names its steps.
func withSubject(u Unit) Unit {
	if u.Inputs == nil {
		u.Inputs = map[string]string{}
	}
	u.Inputs["subject"] = filepath.Join(tools, "subject")
	for i := range u.Steps {
		if u.Steps[i].Name == "" {
			u.Steps[i].Name = fmt.Sprint("step ", i)
		}
	}
	return u
}

func (r *rig) run(tb testing.TB, u Unit) []*record.Observation {
	tb.Helper()
	seen, err := r.try(tb, u)
	if err != nil {
		tb.Fatal(err)
	}
	return seen
}

// try gives each observation its whole stdout, which version 2 sends ahead of a slow step's.
func (r *rig) try(tb testing.TB, u Unit) (seen []*record.Observation, err error) {
	tb.Helper()
	var ahead record.Bytes
	u.Content = func(_ int, source string, piece []byte) error {
		if source == record.Stdout {
			ahead += record.Bytes(piece)
		}
		return nil
	}
	err = r.Run(tb.Context(), withSubject(u), func(o *record.Observation, _ []byte) error {
		o.Stdout, ahead = ahead+o.Stdout, ""
		seen = append(seen, o)
		return nil
	})
	return seen, err
}

func shell(script string) record.Step {
	return record.Step{Kind: record.KindCase, Argv: []string{"sh", "-c", script}}
}

func subject(args ...string) record.Step {
	return record.Step{Kind: record.KindCase, Argv: append([]string{"/inputs/subject"}, args...)}
}

func with(step record.Step, change func(*record.Step)) record.Step {
	change(&step)
	return step
}

func build(name, script string) record.Step {
	return with(shell(script), func(s *record.Step) { s.Kind, s.Name = record.KindBuild, name })
}

// outcome spells an observation as "exit 0: its output", "signal 9" or "timeout".
func outcome(o *record.Observation) string {
	switch o.End {
	case record.EndExit:
		return strings.TrimSuffix(fmt.Sprintf("exit %d: %s", *o.ExitCode, strings.TrimSpace(string(o.Stdout))), ": ")
	case record.EndSignal:
		return fmt.Sprint("signal ", *o.Signal)
	}
	return o.End
}

// row is a step and its outcome.
type row struct {
	step record.Step
	want string
}

// expect runs the rows as one unit.
func (r *rig) expect(t *testing.T, inputs map[string]string, rows ...row) []*record.Observation {
	t.Helper()
	u := Unit{Inputs: inputs}
	for _, row := range rows {
		u.Steps = append(u.Steps, row.step)
	}
	seen := r.run(t, u)
	for i, o := range seen {
		if got := outcome(o); got != rows[i].want {
			t.Errorf("step %d, %q:\n got %.300q\nwant %.300q\nstderr %.300q, note %q", i, rows[i].step.Argv, got, rows[i].want, o.Stderr, o.Note)
		}
	}
	return seen
}

// processesWith counts the machine's processes that have the marker among their arguments.
func processesWith(marker string) (count int) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		if arguments, _ := os.ReadFile(path); bytes.Contains(arguments, []byte(marker)) {
			count++
		}
	}
	return count
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

func hashFile(path string) (ledger.Digest, error) {
	data, err := os.ReadFile(path)
	return ledger.Sum(data), err
}
