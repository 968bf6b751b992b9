package query_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/evidence/query"
)

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func open(t *testing.T, name, path string) query.Evidence {
	t.Helper()
	source, err := evidence.Open(path, "")
	trialtest.Check(t, err)
	return query.Evidence{Name: name, Source: source}
}

func run(t *testing.T, q query.Query, trials ...query.Evidence) *query.Result {
	t.Helper()
	result, err := query.Load(trials, q).Run(q)
	if err != nil {
		t.Fatalf("%s: %v", q.SQL, err)
	}
	return result
}

// lines spells each row out with | between its cells.
func lines(r *query.Result) []string {
	var lines []string
	for _, row := range r.Rows {
		var cells []string
		for _, cell := range row {
			if cells = append(cells, query.Text(cell)); cell == nil {
				cells[len(cells)-1] = "NULL"
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}

func expect(t *testing.T, e query.Evidence, sql string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, lines(run(t, query.Query{SQL: sql}, e)), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s: %s", sql, diff)
	}
}

func refuse(t *testing.T, e query.Evidence, sql, want string) {
	t.Helper()
	q := query.Query{SQL: sql}
	if _, err := query.Load([]query.Evidence{e}, q).Run(q); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", sql, err, want)
	}
}

func recorded(t *testing.T, body string) query.Evidence {
	t.Helper()
	return query.Evidence{Source: trialtest.Run(t, t.TempDir(), "t", body).Source}
}

const scores = `repetitions = 2
limits = { timeout = "30s" }
role = [{ name = "r", run = ["sh", "-c", "echo $0; echo warning >&2; exit $1"] }]
case = [{ name = "good", args = ["acc=3 Size=2 size=5", "0"] }, { name = "silent", args = ["nothing", "0"] }, { name = "bad", args = ["acc=0.5", "7"] }]
metric = [
  { name = "acc", pattern = 'acc=(\S+)' }, { name = "Size", pattern = 'Size=(\S+)' }, { name = "size", pattern = 'size=(\S+)' },
  { name = "status", pattern = 'acc=(\S+)' }, { name = "never", pattern = 'never=(\S+)' },
]
[runtime]
`

func TestRuns(t *testing.T) {
	t.Parallel()
	e := recorded(t, scores)
	expect(t, e, "select evidence, role, case_name, repetition, status, reason, passed, exit_code, limit_s, ACC, never, stdout, stderr from runs where case_name != 'silent'",
		"t|r|good|1|passed||1|0|30|3|NULL|acc=3 Size=2 size=5\n|warning\n", "t|r|good|2|passed||1|0|30|3|NULL|acc=3 Size=2 size=5\n|warning\n",
		"t|r|bad|1|test_error|exit_code|0|7|30|NULL|NULL|acc=0.5\n|warning\n", "t|r|bad|2|test_error|exit_code|0|7|30|NULL|NULL|acc=0.5\n|warning\n")
	expect(t, e, "select count(*), min(wall_s > 0), min(cpu_s >= 0), max(attempt), min(started like '2%Z') from attempts", "6|1|1|1|1")
	expect(t, e, `select status, "metric.status", "metric.Size:1" / "metric.size:2" from runs limit 1`, "passed|3|0.4")
	refuse(t, e, "select size from runs", `write "metric.Size:1" or "metric.size:2"`)

	// A reason that was never seen has no metric in the receipt, and is 0 here.
	expect(t, e, "select count(*) from runs where reason = 'memory_limit'", "0")

	result := run(t, query.Query{SQL: "select avg(acc), max(signal) from runs", Where: "repetition = 1 -- the first"}, e)
	same(t, []query.TableRead{{
		Table: "runs", Columns: []string{"signal", "metric.acc"}, Seen: 3, Hidden: 3, Null: 2, NullIn: map[string]int{"metric.acc": 2, "signal": 3},
	}}, result.Read)

	for sql, want := range map[string]bool{
		"select 97.5": false, "select 97.5 from runs limit 1": false, "select count(*)": false, "with runs as (select 1 as acc) select acc from runs": false,
		"select count(*) from runs": true, "select acc from runs": true,
	} {
		same(t, []any{sql, want}, []any{sql, run(t, query.Query{SQL: sql}, e).FromEvidence()})
	}
}

func TestOnlyWhatIsNamedIsLoaded(t *testing.T) {
	t.Parallel()
	db := query.Load([]query.Evidence{open(t, "", "../testdata/v1/command.custody")}, query.Query{SQL: "select count(*), stderr(wall_s) from runs -- stdout"})
	for _, sql := range []string{"select stdout from runs", "select stderr from runs", "select cpu_s from runs", "select count(*) from records"} {
		if _, err := db.Run(query.Query{SQL: sql}); err == nil || !strings.Contains(err.Error(), "not loaded") {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestEveryFrozenTrialHasItsReceiptsRows(t *testing.T) {
	t.Parallel()
	list, err := os.ReadFile("../testdata/v1/expected.txt")
	trialtest.Check(t, err)
	const common = "select role, case_name, repetition, status, reason, class, exit_code, signal, wall_s, cpu_s, peak_bytes, started"
	for line := range strings.Lines(string(list)) {
		fields := strings.Fields(line)
		if line[0] == '#' {
			continue
		}
		e := open(t, "e", filepath.Join("../testdata/v1", fields[0]))
		if fields[2] == "invalid" {
			refuse(t, e, "select count(*) from runs", "does not verify")
			continue
		}
		db := query.Load([]query.Evidence{e}, query.Everything()...)
		trialtest.Check(t, db.WriteEverything(new(strings.Builder)))
		verified, _ := db.Verified("e")
		expect(t, e, "select count(*) from runs", strconv.FormatInt(verified.Summary.Verdicts.Count, 10))
		if findings := verified.Summary.Metrics["findings"]; findings != "" {
			expect(t, e, "select count(*), total(reportable) from findings", string(findings+"|"+verified.Summary.Metrics["reportable"]))
		}
		// Brief rows take another path through the judges.
		full, err := db.Run(query.Query{SQL: common + " from runs"})
		trialtest.Check(t, err)
		same(t, full.Rows, run(t, query.Query{SQL: common + " from runs"}, e).Rows)
	}
}

func TestJulietHasItsOwnColumns(t *testing.T) {
	t.Parallel()
	e := open(t, "", "../testdata/v1/juliet-sanitizer.custody")
	same(t, []string{"cwe", "testcase", "tool"}, last(run(t, query.Query{SQL: "select * from runs"}, e).Columns, 3))
	expect(t, e, `select min(testcase like cwe || '%' and "tag.tool" = tool) from runs`, "1")
}

func last[T any](all []T, n int) []T { return all[len(all)-n:] }

func TestAResultRestsOnWhatWhereDoesNotRuleOut(t *testing.T) {
	t.Parallel()
	trials := []query.Evidence{
		open(t, "a", "../testdata/v1/command.custody"), open(t, "b", "../testdata/v1/timing.custody"), open(t, "forged", "../testdata/v1/command-metric.custody"),
	}
	db := query.Load(trials, query.Query{SQL: "runs reason"})
	for where, want := range map[string][]string{
		"evidence = 'b'": {"b"},
		"evidence = 'b' and reason = 'never seen'":        {"b"},
		"evidence in ('a', 'b') and reason = 'exit_code'": {"a", "b"},
		"evidence = 'b' and reason is not null":           {"b"},
		"":                                                nil,
		"reason = 'never seen'":                           nil,
		"evidence != 'a'":                                 nil,
	} {
		result, err := db.Run(query.Query{SQL: "select count(*) from runs", Where: where})
		if failure, failed := errors.AsType[*query.EvidenceError](err); want == nil {
			if !failed || failure.Name != "forged" {
				t.Errorf("where %s: %v", where, err)
			}
			continue
		}
		trialtest.Check(t, err)
		same(t, want, result.Evidence)
	}
}

// countingFS counts how often each file is opened.
type countingFS struct {
	fs.FS
	mu     sync.Mutex
	opened map[string]int
}

func (c *countingFS) Open(name string) (fs.File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opened[name]++
	return c.FS.Open(name)
}

func (c *countingFS) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(c.FS, name) }

func (c *countingFS) ReadLink(name string) (string, error) { return fs.ReadLink(c.FS, name) }

func TestManyQueriesReadATrialOnce(t *testing.T) {
	t.Parallel()
	counted := func(use func(*evidence.Source)) map[string]int {
		files := &countingFS{FS: os.DirFS("../published/juliet-uint32-add-v1"), opened: map[string]int{}}
		use(evidence.FromFS("trial", files))
		return files.opened
	}
	verifying := counted(func(source *evidence.Source) {
		_, err := source.Verify()
		trialtest.Check(t, err)
	})
	same(t, verifying, counted(func(source *evidence.Source) {
		db := query.Load([]query.Evidence{{Source: source}}, query.Everything()...)
		for _, q := range query.Everything() {
			_, err := db.Run(q)
			trialtest.Check(t, err)
		}
	}))
}
