package claims

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/transports/userfile"
)

// The role a scores 1, 2 and 3. The role b scores 2 and 2, and then fails with no score.
const scoresRecipe = `
[[role]]
name = "a"
run = ["sh", "-c", "echo points $0"]
[[role]]
name = "b"
run = ["sh", "-c", "test $0 -lt 3 && echo points 2"]
[[metric]]
name = "points"
pattern = 'points (\d+)'
[[case]]
name = "one"
tags = { family = "small", reason = "given" }
args = ["1"]
[[case]]
name = "two"
args = ["2"]
[[case]]
name = "three"
args = ["3"]
`

// scores records that trial, and returns a function that evaluates a claims file about it.
func scores(t *testing.T) (dir string, evaluate func(body string) *Ledger) {
	dir = t.TempDir()
	trialtest.Run(t, dir, "t", scoresRecipe)
	return dir, func(body string) *Ledger {
		t.Helper()
		text := "schema = 'custody/claims/v1'\n[evidence]\ns = { path = '.custody/trials/test/t' }\n" + body
		f, err := parse(userfile.TOML{Name: filepath.Join(dir, "claims.toml"), Text: []byte(text)})
		trialtest.Check(t, err)
		l, err := f.Evaluate(nil)
		trialtest.Check(t, err)
		return l
	}
}

func TestValuesFromQueries(t *testing.T) {
	_, evaluate := scores(t)
	for _, test := range []struct{ sql, where, text, reason string }{
		{"select count(*) from runs", "", "6", ""},
		{"select count(*) from runs where reason = 'never'", "", "0", ""},
		{"select sum(points) from runs", "evidence = 's' and role = 'a'", "6", ""},
		{"select sum(points) from runs", "role = 'b'", "4 (from 2 of 3 runs)", ""},
		{"select role from runs group by 1 order by sum(passed) desc limit 1", "", "a", ""},
		{"select quantile(points, 0.5) / 4 from runs", "role = 'a'", "0.5", ""},
		{"select 97.5", "", "??", "typed number (97.5)"},
		{"select 97 from runs limit 1", "", "??", "typed number (97)"},
		{"select max(97) as best from runs where passed", "", "??", "typed number (97)"},
		{"select '99%' from runs where passed limit 1", "", "??", "typed number (99)"},
		{"select 'accuracy 99' from runs where passed limit 1", "", "??", "typed number (99)"},
		{"select 97.5 + 0 * count(*) from runs", "", "??", "typed number (97.5)"},
		{"with t as (select 97.5 as x from runs where passed) select max(x) from t", "", "??", "typed number (97.5)"},
		{"select x from (select 97 as x)", "", "??", "reads nothing of the evidence"},
		{"select count(*) from runs", "role = 'c'", "??", "hides all 6 rows"},
		{"select sum(points) from runs where role = 'b'", "", "4 (from 2 of 3 rows)", ""},
		{`select avg(regexp_extract(stdout, 'points (\d)')) from runs`, "role = 'b'", "2 (from 2 of 3 rows)", ""},
		{`select median(regexp_extract(stdout, 'points (\d)')) from runs`, "role = 'a'", "2", ""},
		{`select max(m) from (select median(regexp_extract(stdout, 'points (\d)')) as m from runs group by role)`, "", "2 (from as few as 2 of 3 rows)", ""},
		{"select total(regexp_substr(stdout, 'never')) from runs", "", "0 (from 0 of 6 rows)", ""},
		{"select sum(case when passed then 1 end) from runs", "", "5", ""},
		{"select count(*) from samples where score < 1", "", "??", "the table samples is empty"},
		{"select count(*) from findings", "", "??", "the table findings is empty"},
		{"select count(call) from runs left join calls using (role, case_name)", "", "0", ""},
		{"select count(*) from runs where status = 'timedout'", "", "??", `did you mean "timeout"`},
		{"select count(*) from runs r where r.role in ('a', 'B') and not passed", "", "??", `no evidence has the role "B"`},
		{"select count(*) from runs where family = 'small' and not passed", "", "0", ""},
		{"select count(*) from runs where family = 'smal' and not passed", "", "??", `no run has the family "smal"`},
		{"select count(*) from runs", `"tag.family" != 'Small'`, "??", `no run has the tag.family "Small"`},
		{"select count(*) from runs where case_name in ('one', 'tow')", "", "??", `no run has the case_name "tow"`},
		{"select count(*) from runs", "role != 'c'", "??", `no evidence has the role "c"`},
		{"select sum(iif(role = 'a', 'timeout', status) = 'timeout') from runs where status <> 'timeout'", "", "3", ""},
		{"select count(*) from (select upper(role) as role from runs) where role = 'A'", "", "3", ""},
		{"select sum(passed) / 0 from runs", "", "??", "gives NULL"},
		{"select points from runs", "", "??", "gives 6 of 1"},
		{"select avg(ponts) from runs", "", "??", "points"},
	} {
		l := evaluate(fmt.Sprintf("[values]\nv = { sql = %q, where = %q }\n", test.sql, test.where) + claimText("A", "{v}", "string(v) != ''"))
		c := l.Claims[0]
		if c.Text != test.text || (c.Status == Supported) != (test.reason == "") || !strings.Contains(strings.Join(c.Reasons, "\n"), test.reason) {
			t.Errorf("%s: %q is %s for %q; want %q and %q", test.sql, c.Text, c.Status, c.Reasons, test.text, test.reason)
		}
	}
	l := evaluate("[values]\nv = { sql = 'select sum(points) from runs', where = \"role = 'b'\" }\nw = { expr = 'v * 2.0' }\n" + claimText("A", "Enough.", "w > 7"))
	equal(t, &Rows{Seen: 3, Hidden: 3, Null: 1}, l.Values[0].Rows)
	equal(t, "8 (from 2 of 3 runs)", l.Values[1].Shown())
	equal(t, []string{"checked on values from 2 of 3 runs"}, l.Claims[0].Notes)
}

func TestAQueryRestsOnAllThatItMightRead(t *testing.T) {
	dir, evaluate := scores(t)
	trialtest.Run(t, dir, "cut", scoresRecipe)
	trialtest.Check(t, os.Remove(filepath.Join(dir, ".custody/trials/test/cut/COMPLETE")))
	for _, other := range []string{"absent.custody", ".custody/trials/test/cut", "t.toml"} {
		for where, want := range map[string]string{
			"evidence = 's'": Supported, "evidence != 'other'": Supported,
			"": Unsupported, "role = 'a'": Unsupported, "evidence = 's' or role = 'a'": Unsupported, "evidence in ('s', 'other')": Unsupported,
		} {
			l := evaluate(fmt.Sprintf("other = { path = %q }\n[values]\nn = { sql = 'select count(*) from runs', where = %q }\n", other, where) + claimText("A", "T", "n > 0"))
			if c := l.Claims[0]; c.Status != want || (want == Supported && len(c.Evidence) != 1) {
				t.Errorf("beside %s, where %q: %s %q, want %s", other, where, c.Status, c.Reasons, want)
			}
		}
	}
}

func TestEvidenceIsVerifiedOnce(t *testing.T) {
	dir, _ := scores(t)
	path := filepath.Join(dir, "claims.toml")
	trialtest.Check(t, os.WriteFile(path, []byte(`schema = "custody/claims/v1"
evidence.s.path = ".custody/trials/test/t"
values = { a.sql = "select count(*) from runs", b.sql = "select max(stdout) from runs" }
table.t.sql = "select role, points from attempts"`), 0o644))
	f, err := Load(path)
	trialtest.Check(t, err)
	_, err = f.Pin()
	trialtest.Check(t, err)
	trialtest.Check(t, os.RemoveAll(filepath.Join(dir, ".custody"))) // a second pass would find nothing
	l, err := f.Evaluate(nil)
	trialtest.Check(t, err)
	equal(t, Supported, l.Status)
	equal(t, true, l.Evidence[0].Pinned)
}

func TestTables(t *testing.T) {
	_, evaluate := scores(t)
	const byCase = "sql = 'select case_name, role, points from runs order by 1, 2'\npivot = 'role'\n"
	for table, want := range map[string]string{
		byCase + "best = 'max'\nformat = '%.1f'\nheadings = { case_name = 'Case', b = 'B|' }": `| Case | a | B\| |
| --- | --: | --: |
| one | 1.0 | **2.0** |
| three | **3.0** | – |
| two | **2.0** | **2.0** |`,
		"sql = 'select role, sum(passed) as n, avg(points) + sum(passed) as m from runs group by 1'\npivot = 'role'\nbest = 'min'": `| n | a | b |
| --: | --: | --: |
| 3 | **5** | – |
| 2 | – | **4** |`,
		"sql = \"select 'all' as f, role, sum(passed) as n, min(points) as m from runs group by 2\"\npivot = 'role'\nbest = { n = 'max', m = 'max' }\nformats = { m = '%d pt' }": `| f | a n | a m | b n | b m |
| --- | --: | --: | --: | --: |
| all | **3** | 1 pt | 2 | **2 pt** |`,
		"sql = \"select role, count(*) as n, sum(passed) / 3.0 as share from runs group by 1 union all select 'prior', '{=9}', '{=0.5}'\"\nformat = '%.2f'": `| role | n | share |
| --- | --- | --- |
| a | 3 | 1.00 |
| b | 3 | 0.67 |
| prior | 9 | 0.5 |`,
		"sql = \"select role, sum(passed) from runs group by 1 union all select 'ours', 9\"": "typed number (9)",
		"sql = 'select status, role, points from runs'\npivot = 'role'":                      "several rows would fill",
		"sql = 'select role from runs where points > 9'":                                     "no row",
		"sql = 'select role, points from runs'\npivot = 'rol'":                               "no column of its query",
		byCase + "headings = { case_nam = 'Case' }":                                          `did you mean "case_name"`,
		"sql = 'select role, points / 2.0 as half from runs'\nformats = { half = '%d' }":     "needs a whole number",
	} {
		l := evaluate("[table.t]\n" + table)
		got := l.Tables[0].Problem
		if got == "" {
			got = string(l.markdown())
		}
		if !strings.Contains(got, want) || (l.Status == Supported) != strings.HasPrefix(want, "|") {
			t.Errorf("%s\nis %s, with\n%s\nwant\n%s", table, l.Status, got, want)
		}
	}
	equal(t, "case_name,a,b\none,1,2\nthree,3,\ntwo,2,2\n", string(evaluate("[table.t]\nformat = '%.1f%%'\n" + byCase).Tables[0].csv))
}

func TestAxisLabelsHaveUnits(t *testing.T) {
	for sql, want := range map[string]string{
		"select role as series, cpu_s as y from runs":                  "CPU time (s)",
		"SELECT role, Median(wall_s) y FROM runs":                      "Wall time (s), median",
		"select max(cpu_s, 0.001) as y from runs":                      "CPU time (s)",
		"with t as (select 1 as y) select a.\"metric.loss\" as y from": "loss",
		"select sum(passed) * 100.0 / count(*) as \"Y\" -- as y":       "sum(passed) * 100.0 / count(*)",
	} {
		equal(t, want, axisLabel(sql, "y"))
	}
}

func TestAFileOfRunawayQueriesEndsEarly(t *testing.T) {
	var text strings.Builder
	for i := range 50 {
		fmt.Fprintf(&text, "[values.v%d]\nsql = 'select count(*) from runs'\n", i)
	}
	f, err := parseText("schema = 'custody/claims/v1'\n" + text.String())
	trialtest.Check(t, err)
	ran := 0
	l, err := f.judge(nil, func(query.Query) (*query.Result, error) {
		ran++
		return nil, &query.LimitError{}
	})
	trialtest.Check(t, err)
	equal(t, maxStoppedQueries, ran)
	equal(t, 50, len(l.brokenValues()))
}

func TestACommentHidesNoSQLFromTheReader(t *testing.T) {
	equal(t, markup("`select '--' /* a * / b */ from runs`"), code(Origin{SQL: "select '--' -- a */ b\nfrom runs"}.Statement()))
}

func TestRunsThatTwoPiecesOfEvidenceHold(t *testing.T) {
	_, evaluate := scores(t)
	l := evaluate("again = { path = '.custody/trials/test/t' }\n[values]\nboth = { sql = 'select count(*) from runs' }\n" +
		"one = { sql = 'select count(*) from runs', where = \"evidence = 'again'\" }\n")
	equal(t, "again and s are the same trial, whose rows would count twice", l.Values[0].Problem)
	equal(t, "6", l.Values[1].Shown())
}

func TestTypedFactorsAndFractions(t *testing.T) {
	equal(t, []string{"3.5", ".05", "7"}, typedNumbers("x3.5 faster on x86 with nginx1.2 (p<.05), in 7 ways"))
}
