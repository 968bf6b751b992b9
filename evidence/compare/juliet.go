package compare

import (
	"cmp"
	"strings"
)

// Detections counts one tool's test cases of one weakness, each once however many inputs it had.
// A report is on target if its kind stands for the case's weakness. Where a trial has no kinds, any failure of a variant's own is.
type Detections struct {
	Evidence string `json:"evidence"`
	Tool     string `json:"tool"`
	// Weakness is a CWE, or a value of Options.By. It is "" for all of them together.
	Weakness  string `json:"weakness"`
	Testcases int    `json:"testcases"`
	// Detected cases had a flawed variant with a report on target, and Missed ones one that ended without.
	Detected int `json:"detected"`
	Missed   int `json:"missed"`
	// Undecided cases are the rest: they did not build, met a limit, or crashed with no report.
	Undecided int `json:"undecided"`
	// FalseAlarms counts the cases whose fixed variant had a report on target.
	FalseAlarms int `json:"false_alarms"`
	// FlawedOffTarget and FixedOffTarget count the variants all of whose reports were off target.
	FlawedOffTarget int `json:"flawed_off_target"`
	FixedOffTarget  int `json:"fixed_off_target"`
	// Only counts the detected cases that another tool was given and no other detected.
	Only int `json:"only"`
	// The rates are shares of all the test cases, with Wilson's intervals.
	DetectionRate  *Estimate `json:"detection_rate"`
	FalseAlarmRate *Estimate `json:"false_alarm_rate"`
	// RunCPU is the processor time of the runs or analyses, in seconds, and BuildCPU that of building them, if the trial tells.
	RunCPU   *float64 `json:"run_cpu_s"`
	BuildCPU *float64 `json:"build_cpu_s"`
}

const variantsSQL = `with variants as (
  select evidence, role, {tool} as tool, {weakness} as weakness, {testcase} as testcase, (evidence, role) in (values {flawed}) as flawed,
    max(not passed and not broken) as flagged, max(coalesce({on_target} > 0, not passed and not broken)) as on_target, min(passed) as clean,
    sum(cpu_s) as run_cpu_s, sum({build_cpu_s}) as build_cpu_s, min(_rowid_) as position
  from runs group by evidence, role, {weakness}, {testcase}
), rivals as (
  select *, count(*) over same_variant as tools, sum(on_target) over same_variant as finders
  from variants window same_variant as (partition by weakness, testcase, flawed)
)`

const detectionsSQL = `, counted as (
  select *, 0 as is_total from rivals where weakness is not null union all select *, 1 from rivals
)
select evidence, tool, iif(is_total, null, weakness) as weakness, sum(flawed) as testcases,
  sum(flawed and on_target) as detected, sum(flawed and not on_target and (clean or flagged)) as missed,
  sum(on_target and not flawed) as false_alarms, sum(flawed and on_target and finders = 1 and tools > 1) as only,
  sum(flagged and not on_target and flawed) as flawed_off_target, sum(flagged and not on_target and not flawed) as fixed_off_target,
  avg(on_target) filter (where flawed) as detection_rate,
  wilson_low(on_target) filter (where flawed) as detection_low, wilson_high(on_target) filter (where flawed) as detection_high,
  avg(on_target) filter (where not flawed) as false_alarm_rate,
  wilson_low(on_target) filter (where not flawed) as false_alarm_low, wilson_high(on_target) filter (where not flawed) as false_alarm_high,
  sum(run_cpu_s) as run_cpu_s, sum(build_cpu_s) as build_cpu_s
from counted group by evidence, tool, is_total, 3
order by min(min(position)) over (partition by evidence, tool), is_total, length(weakness), weakness`

func (c *comparer) addDetections() error {
	// Each tool has two roles, and the flawed one comes first.
	var flawed []string
	for i, roles := range c.roles {
		for j := 0; j < len(roles); j += 2 {
			flawed = append(flawed, "("+literal(c.Evidence[i].Name)+", "+literal(roles[j])+")")
		}
	}
	// A pair of functions is one test case, and has none of these. Release 1's trials lack the last two.
	column := func(name string) string {
		if c.has(name) {
			return name
		}
		return "null"
	}
	variants := fill(variantsSQL, "{flawed}", strings.Join(flawed, ", "), "{tool}", column("tool"), "{weakness}", cmp.Or(c.by, column("cwe")),
		"{testcase}", column("testcase"), "{on_target}", column("on_target"), "{build_cpu_s}", column("build_cpu_s"))
	rows, err := c.state("detections", variants+detectionsSQL)
	if err == nil && c.opts.Trace {
		err = c.addVariantOutcomes(variants)
	}
	for _, r := range rows {
		d := Detections{
			Evidence: r.text("evidence"), Tool: r.text("tool"), Weakness: r.text("weakness"), Testcases: r.count("testcases"),
			Detected: r.count("detected"), Missed: r.count("missed"), FalseAlarms: r.count("false_alarms"), Only: r.count("only"),
			FlawedOffTarget: r.count("flawed_off_target"), FixedOffTarget: r.count("fixed_off_target"),
			DetectionRate: r.rate("detection"), FalseAlarmRate: r.rate("false_alarm"),
			RunCPU: r.number("run_cpu_s"), BuildCPU: r.number("build_cpu_s"),
		}
		d.Undecided = d.Testcases - d.Detected - d.Missed
		c.Juliet = append(c.Juliet, d)
	}
	return err
}

func (r row) rate(name string) *Estimate {
	value := r.number(name + "_rate")
	if value == nil {
		return nil
	}
	return &Estimate{*value, r.number(name + "_low"), r.number(name + "_high")}
}
