package compare

// Place says under which side and part one role of one trial is compared, leaving Options.By aside.
type Place struct {
	Evidence, Role string
	Side, Part     string
}

// Outcome is what one role's runs of one case were counted as, so that each count can lead to its cases.
type Outcome struct {
	Evidence, Role string
	// Case is the test case's name in a Juliet trial, and "" for a pair of functions.
	Case string
	Name string
	// Alone says that no other side solved the case, or detected its flaw.
	Alone bool
}

// The outcomes of a task, as a Solver counts them.
const (
	Solved      = "solved"
	Wrong       = "wrong"
	TimedOut    = "timed_out"
	OtherFailed = "other_failure"
)

// The outcomes of a flawed variant and then of a fixed one, as Detections counts them.
const (
	Detected   = "detected"
	Missed     = "missed"
	Undecided  = "undecided"
	FalseAlarm = "false_alarm"
	NoAlarm    = "no_alarm"
)

const taskOutcomesSQL = `
select part, side, case_name, unrivalled and sides > 1 as alone,
  case when solved then 'solved' when wrong then 'wrong' when timed_out then 'timed_out' else 'other_failure' end as outcome
from counted cross join sides using (part, side)`

const variantOutcomesSQL = `
select evidence, role, testcase, flawed and on_target and finders = 1 and tools > 1 as alone,
  case when on_target then iif(flawed, 'detected', 'false_alarm') when clean or flagged then iif(flawed, 'missed', 'no_alarm') else 'undecided' end as outcome
from rivals`

func (c *comparer) addPlaces() error {
	rows, err := c.ask("select evidence, role, " + c.side + " as side, " + joined(c.parts) + " as part from runs group by 1, 2 order by min(_rowid_)")
	for _, r := range rows {
		c.Places = append(c.Places, Place{r.text("evidence"), r.text("role"), r.text("side"), r.text("part")})
	}
	return err
}

func (c *comparer) addTaskOutcomes(cases string) error {
	places := map[[2]string]Place{}
	for _, p := range c.Places {
		places[[2]string{p.Part, p.Side}] = p
	}
	rows, err := c.ask(cases + taskOutcomesSQL)
	for _, r := range rows {
		p := places[[2]string{r.text("part"), r.text("side")}]
		c.Outcomes = append(c.Outcomes, Outcome{p.Evidence, p.Role, r.text("case_name"), r.text("outcome"), r.count("alone") == 1})
	}
	return err
}

func (c *comparer) addVariantOutcomes(variants string) error {
	rows, err := c.ask(variants + variantOutcomesSQL)
	for _, r := range rows {
		c.Outcomes = append(c.Outcomes, Outcome{r.text("evidence"), r.text("role"), r.text("testcase"), r.text("outcome"), r.count("alone") == 1})
	}
	return err
}
