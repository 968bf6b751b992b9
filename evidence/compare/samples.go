package compare

import (
	"fmt"
	"slices"
)

// Scoring says which samples some Scores are of. TaskArgs and Case are set only where they tell one task's logs apart.
type Scoring struct{ Task, TaskArgs, Case, Scorer string }

// sampleScore is the column of the table samples.
const sampleScore = "score"

// A sample that was never scored lacks a value under each scorer of its task.
const samplesSQL = `select part, side, case_name, row_number() over (partition by part, side, case_name order by position) as repetition, x, passed, position
  from (select %s as part, %s as side, s.sample as case_name, s.score as x, passed, s._rowid_ as position
    from ` + samplesFrom + `)`

const samplesFrom = `samples s join runs using (evidence, role, case_name, repetition)
      join (select distinct task, scorer from samples where scorer is not null) k on k.task is s.task and k.scorer = coalesce(s.scorer, k.scorer)`

// A harness numbers each log's samples from the start, so one ID under other arguments, or in another case, is no further try of that sample.
const (
	variedTasksSQL = `select task from samples group by evidence, role, case_name, repetition, model, task having count(distinct task_args) > 1`
	sharedIDsSQL   = `select task from samples group by evidence, role, model, task, sample having count(distinct case_name) > 1`
)

const logsSQL = `select count(score) as scored, sum(scorer is null) as unscored,
  count(distinct json_array(evidence, role, model)) > count(distinct json_array(evidence, role)) as several_models from samples`

// addSamples compares the logs of Inspect and lm-evaluation-harness, by task and scorer. An epoch is a repetition.
func (c *comparer) addSamples() error {
	logs, err := c.ask(logsSQL)
	if err != nil {
		return err
	}
	if unscored := logs[0].count("unscored"); unscored > 0 {
		c.note("%d samples were never scored, and are left out.", unscored)
	}
	if logs[0].count("scored") == 0 {
		return nil
	}
	side := c.side
	if logs[0].count("several_models") == 1 {
		side += " || ' ' || coalesce(s.model, '')"
	}
	args, err := c.forTasks(variedTasksSQL, "s.task_args")
	if err != nil {
		return err
	}
	cases, err := c.forTasks(sharedIDsSQL, "s.case_name")
	if err != nil {
		return err
	}
	task := "coalesce(s.task, '')"
	if args != "null" {
		task += " || coalesce(' ' || " + args + ", '')"
	}
	if cases != "null" {
		task += " || coalesce(' in ' || " + cases + ", '')"
	}
	part, first := joined(append(slices.Clone(c.parts), task, "k.scorer")), len(c.Scores)
	if err := c.addScores(source{column: sampleScore, points: fmt.Sprintf(samplesSQL, part, side), noun: "samples", derived: true}); err != nil {
		return err
	}
	rows, err := c.ask(fmt.Sprintf("select distinct %s as part, s.task as task, %s as args, %s as in_case, k.scorer as scorer from %s", part, args, cases, samplesFrom))
	scorings := map[string]Scoring{}
	for _, r := range rows {
		scorings[r.text("part")] = Scoring{r.text("task"), r.text("args"), r.text("in_case"), r.text("scorer")}
	}
	for i := first; i < len(c.Scores); i++ {
		c.Scores[i].Scoring = scorings[c.Scores[i].Part]
	}
	return err
}

// forTasks returns SQL that is a column's value for the tasks that a query selects, and null for the others.
func (c *comparer) forTasks(tasks, column string) (string, error) {
	rows, err := c.ask(tasks + " limit 1")
	if len(rows) == 0 {
		return "null", err
	}
	return fmt.Sprintf("iif(s.task in (%s), %s, null)", tasks, column), err
}
