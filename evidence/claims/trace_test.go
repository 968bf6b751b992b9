package claims

import (
	"testing"

	"github.com/custody/custody/oracle/record"
)

func TestOnlyAPlainQueryNarrowsItsRows(t *testing.T) {
	for sql, want := range map[string]string{
		"select count(*) from runs where cpu_s >= 2 -- slow\n and passed group by role": "cpu_s >= 2 -- slow\n and passed",
		"SELECT count(*) filter (where passed) FROM runs WHERE (a or b);":               "(a or b)",
		"select count(*) from runs":                                             "",
		"select cpu_s * 2 as twice from runs where twice > 1":                   "",
		"select count(*) from runs r where r.passed":                            "",
		"select count(*) from runs where cpu_s > (select avg(cpu_s) from runs)": "",
		"select 1 from runs where passed union select 2 from runs":              "",
	} {
		equal(t, want, ownCondition(sql))
	}
}

func TestOnlyATablesOwnColumnFiltersItsRows(t *testing.T) {
	for sql, want := range map[string]string{
		"select role as x, 1 from runs":                                  "role",
		`select distinct r."tag.n" as x from runs r`:                     "tag.n",
		"select x from runs":                                             "x",
		"select upper(role) as x from runs":                              "",
		"select role as x from (select upper(status) as role from runs)": "",
	} {
		equal(t, want, ownColumn(sql, "x"))
	}
}

func TestTheRowsOfAMetric(t *testing.T) {
	e := &Evidence{Citation: Citation{Name: "e"}, Metrics: record.Metrics{
		"role.z3.4.observations": "1", "tool.asan.observations": "1", "tool.asan.CWE121.observations": "1",
	}}
	for metric, want := range map[string]string{
		"cases":                              "",
		"expected":                           " and class = 'expected'",
		"role.z3.4.timeout":                  " and role = 'z3.4' and status = 'timeout'",
		"role.z3.4.case.a.b.elapsed_ns.mean": " and role = 'z3.4' and case_name = 'a.b' and passed",
		"role.z3.4.loss.median":              ` and role = 'z3.4' and "metric.loss" is not null`,
		"tool.asan.CWE121.bad.double_free":   " and tool = 'asan' and cwe = 'CWE121' and (role = 'bad' or role glob '*.bad') and not passed and not broken and reason = 'double_free'",
	} {
		equal(t, "evidence = 'e'"+want, e.rowsOf(metric)[0].Where)
	}
	equal(t, 0, len(e.rowsOf("left_out.excluded")))
}
