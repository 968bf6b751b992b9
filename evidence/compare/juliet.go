package compare

import (
	"cmp"
	"strings"
)

// Detections counts one tool's test cases of one weakness, each once however many inputs it had.
type Detections struct {
	Evidence string `json:"evidence"`
	Tool     string `json:"tool"`
	// Weakness is a CWE, or a value of Options.By. It is "" for all of them together.
	Weakness  string `json:"weakness"`
	Testcases int    `json:"testcases"`
	// Detected cases had a flawed variant that failed by its own conduct, and Missed ones one that passed on every input.
	Detected int `json:"detected"`
	Missed   int `json:"missed"`
	// Undecided cases are the rest: they did not build, or met a limit.
	Undecided int `json:"undecided"`
	// FalseAlarms counts the cases whose fixed variant failed by its own conduct.
	FalseAlarms int `json:"false_alarms"`
}

const detectionsSQL = `with variants as (
  select evidence, {tool} as tool, {weakness} as weakness, (evidence, role) in (values {flawed}) as flawed,
    max(not passed and not broken) as flagged, min(passed) as clean, min(_rowid_) as position
  from runs group by evidence, role, {weakness}, {testcase}
), weaknesses as (
  select evidence, tool, weakness, sum(flawed) as testcases, sum(flawed and flagged) as detected, sum(flawed and clean) as missed,
    sum(flagged and not flawed) as false_alarms, min(min(position)) over (partition by evidence, tool) as place
  from variants group by evidence, tool, weakness
)
select * from (
  select * from weaknesses where weakness is not null union all
  select evidence, tool, null, sum(testcases), sum(detected), sum(missed), sum(false_alarms), place from weaknesses group by evidence, tool
) order by place, weakness is null, length(weakness), weakness`

func (c *comparer) addDetections() error {
	// Each tool has two roles, and the flawed one comes first.
	var flawed []string
	for i, roles := range c.roles {
		for j := 0; j < len(roles); j += 2 {
			flawed = append(flawed, "("+literal(c.Evidence[i].Name)+", "+literal(roles[j])+")")
		}
	}
	// A pair of functions is one test case, and has none of these.
	column := func(name string) string {
		if c.has(name) {
			return name
		}
		return "null"
	}
	sql := fill(detectionsSQL, "{tool}", column("tool"), "{weakness}", cmp.Or(c.by, column("cwe")), "{testcase}", column("testcase"), "{flawed}", strings.Join(flawed, ", "))
	rows, err := c.state("detections", sql)
	for _, r := range rows {
		d := Detections{
			Evidence: r.text("evidence"), Tool: r.text("tool"), Weakness: r.text("weakness"), Testcases: r.count("testcases"),
			Detected: r.count("detected"), Missed: r.count("missed"), FalseAlarms: r.count("false_alarms"),
		}
		d.Undecided = d.Testcases - d.Detected - d.Missed
		c.Juliet = append(c.Juliet, d)
	}
	return err
}
