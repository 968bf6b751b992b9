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

const casesSQL = `, cases as (
  select part, side, place, case_name, min(passed) as solved,
    max(not passed and not broken and reason != 'signal') as wrong, max(status = 'timeout') as timed_out,
    avg(iif(passed, x, 2 * limit_s)) as par2,
    count(*) over of_case = sides as shared, count(*) filter (where min(passed)) over of_case as solvers,
    min(avg(iif(passed, x, 2 * limit_s))) over of_case as best
  from points join sides using (part, side) group by part, side, case_name
  window of_case as (partition by part, case_name)
)`

const tasksSQL = `
select part, side, count(*) as cases, sum(solved) as solved, sum(wrong) as wrong, sum(timed_out and not wrong) as timed_out,
  sum(solved and solvers = 1) as uniquely_solved, avg(par2) as par2, sum(solvers > 0) as best_solved, avg(best) as best_par2, planned
from cases join (select part, count(distinct case_name) as planned from cases group by part) using (part)
where shared group by part, side order by place`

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
