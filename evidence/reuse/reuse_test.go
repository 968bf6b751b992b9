//go:build linux

package reuse_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
)

const solvers = `
inputs.tasks = { path = "tasks", per_case = true }
case = [{ glob = "/inputs/tasks/*" }]
[[role]]
name = "cat"
run = ["cat"]
[[role]]
name = "tac"
run = ["tac"]
[[role]]
name = "sort"
run = ["sort"]
`

func TestOnlyWhatChangedRuns(t *testing.T) {
	t.Parallel()
	l := lab{t, t.TempDir()}
	addTasks := func(from, to int) {
		for i := from; i < to; i++ {
			l.write(fmt.Sprintf("tasks/%d", i), fmt.Sprintln(i))
		}
	}
	addTasks(0, 200)
	recipe, last := solvers, l.run(solvers, nil)
	l.equal(last.Executed, 24)
	step := func(executed int, superseded record.Number, account string) {
		t.Helper()
		next := l.run(recipe, last)
		l.must(os.RemoveAll(last.Dir))
		l.equal(next.Executed, executed)
		l.equal(next.Summary.Metrics["superseded"], superseded)
		l.equal(l.explain(next), account)
		last = next
	}
	step(0, "0", "24 reused")
	recipe += "[[role]]\nname = 'head'\nrun = ['head']\n"
	step(8, "0", "24 reused; head 8/200 it is new")
	addTasks(200, 210)
	step(4, "0", "32 reused; cat 1/10 new cases; tac 1/10 new cases; sort 1/10 new cases; head 1/10 new cases")
	l.write("tasks/7", "edited\n")
	const edited = " 1/25 other files: tasks/7"
	step(4, "100", "32 reused; cat"+edited+"; tac"+edited+"; sort"+edited+"; head"+edited)
	l.equal(l.rows(last, false), l.rows(l.run(recipe, nil), false))
	attempts := slices.DeleteFunc(l.rows(last, true), func(row string) bool { return !strings.HasPrefix(row, "cat 7 ") })
	l.equal(attempts, []string{`cat 7 passed "7\n" 1 true`, `cat 7 passed "edited\n" 2 false`})
}

func TestAUnitSeesOnlyItsOwnInputs(t *testing.T) {
	t.Parallel()
	l := lab{t, t.TempDir()}
	for _, name := range []string{"tasks/a b", "tasks/ab", "tasks/deep/c", "tasks/shared", "other/x"} {
		l.write(name, "")
	}
	l.must(os.Symlink("deep/c", filepath.Join(l.dir, "tasks/link")))
	rows := l.rows(l.run(`batch = 1
inputs = { tasks = { path = "tasks", per_case = true }, other = { path = "other" } }
role = [{ name = "r", inputs = ["tasks"], env.S = "/inputs/tasks/shared", run = ["sh", "-c", "cd $CUSTODY_INPUTS; find . ! -type d | sort | xargs"] }]
case = [{ name = "1", args = ["/inputs/tasks/a b"] }, { name = "2", args = ["-f=/inputs/tasks/link; x"] }, { name = "3", args = ["/inputs/tasks/deep/$x"] }]
`, nil), true)
	l.equal(rows, []string{
		`r 1 passed "./tasks/a b ./tasks/shared\n" 1 false`,
		`r 2 passed "./tasks/deep/c ./tasks/link ./tasks/shared\n" 1 false`,
		`r 3 passed "./tasks/deep/c ./tasks/shared\n" 1 false`,
	})
}

func TestAPerCaseInputIsNamedByALinkAndBeforeAnyPunctuation(t *testing.T) {
	t.Parallel()
	l := lab{t, t.TempDir()}
	for _, name := range []string{"tasks/a", "tasks/b", "chosen/c"} {
		l.write(name, name)
	}
	l.must(os.Symlink("../tasks/a", filepath.Join(l.dir, "chosen/link")))
	rows := l.rows(l.run(`batch = 1
inputs = { tasks = { path = "tasks", per_case = true }, chosen = { path = "chosen" } }
role = [{ name = "r", run = ["sh", "-c"] }]
case = [{ name = "1", args = ["cat /inputs/chosen/link"] }, { name = "2", args = ["ls ${D:-/inputs/tasks}"] }]
`, nil), true)
	l.equal(rows, []string{`r 1 passed "tasks/a" 1 false`, `r 2 passed "a\nb\n" 1 false`})
}

func TestACaseKeepsWhatItsRoleExpectsAndItDoesNotOverride(t *testing.T) {
	t.Parallel()
	l := lab{t, t.TempDir()}
	rows := l.rows(l.run(`metric = [{ name = "m", pattern = '\d+' }]
case = [
  { name = "bound", args = ["5", "x"], expect.metrics.m.min = 1 },
  { name = "file", args = ["1", "y"], expect.files.f.equals = "y" },
  { name = "near", args = ["1", "x"], expect.stdout = "1.05", tags.family = " hard " },
]
[[role]]
name = "r"
run = ["sh", "-c", 'printf $0; printf $1 > f']
expect = { metrics.m.max = 2, files.f.matches = "x", tolerance.absolute = 0.1 }
`, nil), false)
	l.equal(rows, []string{
		`r bound assertion_failed "5"metric:mmap[m:5] map[]`,
		`r file assertion_failed "1"file:fmap[m:1] map[]`,
		`r near passed "1"map[m:1] map[family:hard]`,
	})
}

// slow has two cases of each role that time out, in two batches.
const slow = `batch = 2
labels = ["pilot"]
limits.timeout = "200ms"
role = [{ name = "r{n}", matrix.n = [1, 2], run = ["sleep"] }]
case = [{ name = "a", args = ["0"] }, { name = "b", args = ["0.4"] }, { name = "c", args = ["0.4"] }]
`

func (l lab) retry(old *replay.Result) *replay.Result {
	l.Helper()
	result, err := recipes.Retry(l.Context(), old, recipes.Again{Statuses: []string{"timeout"}, Timeout: time.Minute}, l.options())
	l.must(err)
	return result
}

func TestRetriesStayOnRecordAndHoldForNewRoles(t *testing.T) {
	t.Parallel()
	l := lab{t, t.TempDir()}
	retried := l.retry(l.run(slow, nil))
	l.equal(l.rows(retried, true)[1:3], []string{`r1 b passed "" 2 false`, `r1 b timeout "" 1 true`})
	l.equal(retried.Summary.Metrics["passed"], record.Number("6"))

	more := l.run(strings.NewReplacer("[1, 2]", "[1, 2, 3]", `labels = ["pilot"]`, "").Replace(slow), retried)
	l.equal(more.Summary.Metrics["passed"], record.Number("9"))
	l.equal(more.Summary.Metrics["role.r3.superseded"], more.Summary.Metrics["role.r1.superseded"])
	l.equal(more.Summary.Labels, []string{"host-fingerprinted", "pilot", "retried", "reused"})
	if _, err := recipes.Retry(t.Context(), more, recipes.Again{Statuses: []string{"timeout"}}, l.options()); err == nil {
		t.Error("there was nothing to retry")
	}
}

func TestAChangedExpectationRunsNothingAndIsLabelled(t *testing.T) {
	t.Parallel()
	l := lab{t, t.TempDir()}
	const recipe = "role = [{ name = 'r', run = ['echo', '1'] }]\ncase = [{ name = 'c', expect.stdout = \"2\\n\" }]\n"
	failed := l.run(recipe, nil)
	measured := l.run(recipe+"metric = [{ name = 'n', pattern = '\\d' }]", failed)
	l.equal(slices.Contains(measured.Summary.Labels, "rejudged"), false)
	mended := l.run(strings.Replace(recipe, `"2`, `"1`, 1), measured)
	l.equal([]any{mended.Executed, mended.Summary.Metrics["passed"]}, []any{0, record.Number("1")})
	l.equal(slices.Contains(mended.Summary.Labels, "rejudged"), true)
}

func TestAPlanTakesOverAllThatItsRunNeeds(t *testing.T) {
	t.Parallel()
	l := lab{t, t.TempDir()}
	l.write("tasks/1", "1")
	old, opts := l.run(solvers, nil), l.options()
	opts.Earlier, opts.Mode, opts.Trial = old, capture.Plan, "next"
	planned, err := l.try(strings.Replace(solvers, `["tac"]`, `["tac", "-b"]`, 1), opts)
	l.must(err)
	l.equal(l.explain(planned), "2 reused; tac 1/1 its commands, environment or repetitions changed")
	l.must(os.RemoveAll(old.Dir))
	opts.Earlier, opts.Mode = nil, nil
	result, err := recipes.Rerun(t.Context(), planned, opts)
	l.must(err)
	l.equal([]any{planned.Executed, result.Executed, result.Trial.Status()}, []any{0, 1, ledger.StatusComplete})
}

func TestOtherMachinesAndFormatsAreRefusedBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	l := lab{t, t.TempDir()}
	const recipe = "timing = true\nrepetitions = 1\nrole = [{ name = 'r', run = ['true'] }]\ncase = [{ name = 'c' }]\n"
	old := l.run(recipe, nil)
	bundle, err := ledger.OpenBundle("../testdata/v1/timing.custody")
	l.must(err)
	first, err := oracle.Verify(bundle.Trial, replay.Reader{})
	l.must(err)
	for cause, change := range map[string]func(*recipes.Options){
		"the transport": func(o *recipes.Options) { o.Transport = "process" },
		"first format":  func(o *recipes.Options) { o.Earlier = first },
		`the processor "Z80"`: func(o *recipes.Options) {
			o.Earlier.Summary.Contexts = []ledger.Context{old.Summary.Contexts[0]}
			o.Earlier.Summary.Contexts[0].CPU = "Z80"
		},
		"the image sha256:0": func(o *recipes.Options) {
			o.Earlier.Plan = new(*old.Plan)
			o.Earlier.Plan.Runtimes = map[string]record.Runtime{"main": {Image: "sha256:0"}}
		},
	} {
		opts := l.options()
		opts.Earlier = new(*old)
		change(&opts)
		if _, err := l.try(recipe, opts); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	trials, err := l.options().Ledger.Trials()
	l.must(err)
	l.equal(len(trials), 1)
}

func TestAKillWhileAdoptingLosesNoAttempt(t *testing.T) {
	t.Parallel()
	l := lab{t, t.TempDir()}
	old := l.retry(l.run(slow, nil))
	// killed plans a trial, and takes away some of what it adopted.
	killed := func(id string, folders ...string) *replay.Result {
		opts := l.options()
		opts.Earlier, opts.Mode, opts.Trial = old, capture.Plan, id
		planned, err := l.try(slow, opts)
		l.must(err)
		unit := planned.Trial.Units()[0]
		paths := map[string]string{"packet": unit.Path(), "owner": "owners/" + unit.Owner.Key() + ".json", "blob": "blobs/sha256/" + unit.FirstOwner().Encoded()}
		for _, folder := range folders {
			l.must(os.Remove(filepath.Join(planned.Dir, paths[folder])))
		}
		return planned
	}
	rerun := func(from *replay.Result, change func(*recipes.Options)) (*replay.Result, error) {
		opts := l.options()
		change(&opts)
		return recipes.Rerun(t.Context(), from, opts)
	}
	incomplete, err := rerun(killed("during", "packet"), func(o *recipes.Options) { o.Trial = "during" })
	l.must(err)
	l.equal(incomplete.Trial.Status(), ledger.StatusIncomplete)
	continued, err := rerun(incomplete, func(o *recipes.Options) { o.ContinueFrom = incomplete })
	l.must(err)
	l.equal([]any{continued.Executed, l.rows(continued, true)}, []any{0, l.rows(old, true)})

	// Without the earlier trial, a unit that it observed must not be run in its place.
	before := killed("before", "packet", "owner", "blob")
	l.must(os.RemoveAll(old.Dir))
	if _, err := rerun(before, func(o *recipes.Options) { o.Trial = "before" }); err == nil || !strings.Contains(err.Error(), "not in this ledger") {
		t.Errorf("got %v", err)
	}
}
