package compare

// Tasks says who solved what within the limit, over the cases that every side was given.
type Tasks struct {
	Part string `json:"part"`
	// Column is the time that PAR-2 takes of a solved case.
	Column string `json:"column"`
	Cases  int    `json:"cases"`
	// LeftOut counts the cases that only some trials have.
	LeftOut int      `json:"left_out"`
	Sides   []Solver `json:"sides"`
	// VirtualBest takes the best side on each case. It has no name, and counts no failures.
	VirtualBest Solver `json:"virtual_best"`
}

// Solver counts each case once. A case is solved if all its repetitions passed, and otherwise counts as the first that applies.
type Solver struct {
	Name   string `json:"name"`
	Solved int    `json:"solved"`
	// Wrong cases ended by themselves, with the wrong output or exit code.
	Wrong    int `json:"wrong"`
	TimedOut int `json:"timed_out"`
	// Other cases crashed, met another limit, or never ran.
	Other int `json:"other"`
	// Unique counts the cases that no other side solved.
	Unique int `json:"uniquely_solved"`
	// PAR2 is the mean time in seconds, in which a failure counts as twice the limit.
	PAR2 *float64 `json:"par2"`
}

const casesSQL = `, cases as materialized (
  select part, case_name, side, min(passed) as solved,
    max(not passed and not broken and reason != 'signal') as wrong, max(not passed and status = 'timeout') as timed_out,
    avg(iif(passed, x, 2 * limit_s)) as par2
  from points group by part, case_name, side order by part, case_name, side
), rivalry as materialized (
  select part, case_name, count(*) = sides as shared, sum(solved) as solvers, min(par2) as best
  from cases cross join (select distinct part, sides from sides) using (part) group by part, case_name order by part, case_name
), counted as not materialized (
  select *, iif(solved and (part, case_name) in (select part, case_name from rivalry where solvers = 1), 1, 0) as unrivalled
  from cases where (part, case_name) in (select part, case_name from rivalry where not shared) is not true
)`

const tasksSQL = `
select part, side, cases, solved, wrong, timed_out, uniquely_solved, par2, best_solved, best_par2, planned
from sides join (
  select part, side, count(*) as cases, sum(solved) as solved, sum(wrong) as wrong, sum(timed_out and not wrong) as timed_out,
    sum(unrivalled) as uniquely_solved, avg(par2) as par2
  from counted group by part, side
) using (part, side) join (
  select part, count(*) as planned, sum(shared and solvers > 0) as best_solved, avg(best) filter (where shared) as best_par2
  from rivalry group by part
) using (part)
order by place`

func (c *comparer) addTasks(column string) error {
	cases := c.prelude(c.ofRuns(column), "true") + casesSQL
	rows, err := c.state("tasks", cases+tasksSQL)
	if err == nil && c.opts.Trace && c.failures {
		err = c.addTaskOutcomes(cases)
	}
	for _, part := range byPart(rows) {
		first := part[0]
		tasks := Tasks{Part: first.text("part"), Column: column, Cases: first.count("cases"), LeftOut: first.count("planned") - first.count("cases")}
		tasks.VirtualBest = Solver{Solved: first.count("best_solved"), PAR2: first.number("best_par2")}
		for _, r := range part {
			s := Solver{
				Name: r.text("side"), Solved: r.count("solved"), Wrong: r.count("wrong"), TimedOut: r.count("timed_out"),
				Unique: r.count("uniquely_solved"), PAR2: r.number("par2"),
			}
			s.Other = tasks.Cases - s.Solved - s.Wrong - s.TimedOut
			tasks.Sides = append(tasks.Sides, s)
		}
		c.Tasks = append(c.Tasks, tasks)
	}
	return err
}
