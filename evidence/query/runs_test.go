package query_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes"
)

func TestTagsAndUnreadableMetrics(t *testing.T) {
	t.Parallel()
	e := recorded(t, `role = [{ name = "r", run = ["echo"], tags = { python = "3.10", role = "shadowed" } }]
case = [{ name = "c{size}", matrix = { size = ["10", "9"] }, args = ["loss={size}"] }, { name = "nan", args = ["loss=NaN"] }]
metric = [{ name = "loss", pattern = 'loss=(\S+)' }]
[runtime]
`)
	expect(t, e, `select size, python, role, "tag.role", loss, unreadable from runs order by size`,
		"NULL|3.10|r|shadowed|NULL|loss", "9|3.10|r|shadowed|9|", "10|3.10|r|shadowed|10|")
	expect(t, e, "select count(*) from runs where size = '9' and size = 9 and python = '3.10'", "1")
}

func TestStreamsInBlobsAndByDigest(t *testing.T) {
	t.Parallel()
	e := recorded(t, `role = [{ name = "r", run = ["sh", "-c", "seq 300000; echo '{\"n\": 5}'; echo '[1]' > out.json"] }]
case = [{ name = "long", outputs = ["out.json"] }, { name = "digest", keep = { stdout = "digest" }, outputs = [{ path = "out.json", keep = "digest" }] }]
[runtime]
`)
	expect(t, e, `select length(stdout), regexp_extract(stdout, '"n": (\d)') from runs where case_name = 'long'`, "1988904|5")
	expect(t, e, "select file, line, json from records where case_name = 'long'", `stdout|300001|{"n": 5}`, "out.json|1|[1]")
	expect(t, e, "select count(stderr) from runs", "2")
	for _, sql := range []string{"select length(stdout) from runs", "select count(*) from records", "select json from records where file = 'out.json'"} {
		refuse(t, e, sql, "of r on digest cannot be read: "+record.ErrDigestOnly.Error())
	}
}

func TestOnlyAttemptsHoldsSupersededRuns(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mended := filepath.Join(dir, "mended")
	first := trialtest.Run(t, dir, "first", fmt.Sprintf(`role = [{ name = "a", run = ["sh", "-c", "echo {}"] }, { name = "b", run = ["sh", "-c", "echo {}; test -e $0"] }]
case = [{ name = "easy", args = ["/"] }, { name = "hard", args = [%q] }]
[runtime]
`, mended))
	trialtest.Check(t, os.WriteFile(mended, nil, 0o644))
	retried, err := recipes.Retry(t.Context(), first.Result, recipes.Again{Statuses: []string{check.TestError}}, trialtest.Options(dir, "second"))
	trialtest.Check(t, err)
	e := open(t, "", retried.Dir)
	expect(t, e, "select count(*), sum(passed) from runs", "4|4")
	expect(t, e, "select attempt, superseded, passed from attempts where role = 'b' and case_name = 'hard'", "1|1|0", "2|0|1")
	for where, want := range map[string]int{"": 1, "passed": 1, "not passed": 1, "role = 'a'": 0} {
		same(t, []any{where, want}, []any{where, run(t, query.Query{SQL: "select count(*) from runs", Where: where}, e).Total().Superseded})
	}
	records := run(t, query.Query{SQL: "select count(*) from records"}, e)
	same(t, []int{4, 1}, []int{records.Total().Seen, records.Total().Superseded})

	c, err := compare.Compare([]query.Evidence{e}, compare.Options{})
	trialtest.Check(t, err)
	if c.Evidence[0].Superseded != 1 || !slices.Contains(c.Notes, "The roles of second did not take turns: it adopted runs from first.") {
		t.Errorf("compare says %+v and %q", c.Evidence, c.Notes)
	}
}
