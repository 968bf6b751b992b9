package check

import (
	"slices"
	"strconv"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// Observe has the work run, and then again those of its cases that the plan's retries call for.
// Visit hears of each step by its place in the work. Slot gives the verdict that visit
// sets for a step, or nil if that step gives no row.
func Observe(w *replay.World, unit string, work *replay.Work, slot func(step int) *Judged, visit func(step int, o *record.Observation) error) error {
	if err := attempt(w, unit, work, slot, visit); err != nil {
		return err
	}
	for n, retry := range w.Plan().Retries {
		again, due := *work, false
		again.Scope.Retry = &retry
		for step := range work.Len() {
			judged := slot(step)
			if judged != nil && slices.Contains(retry.Statuses, judged.Verdict.Status) {
				again.Only, due = append(again.Only, step), true
			} else if !work.IsCase(step) {
				again.Only = append(again.Only, step)
			}
		}
		if !due {
			continue
		}
		w.Label("retried")
		if err := attempt(w, unit+"/retry-"+strconv.Itoa(n+1), &again, slot, visit); err != nil {
			return err
		}
	}
	return nil
}

func attempt(w *replay.World, unit string, work *replay.Work, slot func(int) *Judged, visit func(int, *record.Observation) error) error {
	limit := w.LimitNS(work)
	_, err := w.Observe(unit, work, func(step int, o *record.Observation) error {
		if work.Only != nil {
			step = work.Only[step]
		}
		var earlier *Judged
		judged := slot(step)
		if judged != nil && work.Only != nil {
			earlier = new(*judged)
		}
		if err := visit(step, o); err != nil || judged == nil {
			return err
		}
		if judged.Unit, judged.Earlier = "", earlier; o != nil {
			judged.Unit = work.Unit
		}
		if judged.Shown != nil {
			judged.Shown.LimitNS = limit
		}
		return nil
	})
	return err
}

// Emit completes the row with the verdict and emits it, after the attempts that it superseded.
// The row's Name, Repetition and Tags stay.
func (j *Judged) Emit(w *replay.World, row *replay.Row) error {
	if j.Earlier != nil {
		before := *row
		before.Class, before.Superseded = "", true
		if err := j.Earlier.Emit(w, &before); err != nil {
			return err
		}
	}
	row.Status, row.Reason, row.Broken, row.Unit = j.Verdict.Status, j.Verdict.Reason, j.Verdict.Broken, j.Unit
	if j.Shown != nil {
		run := *j.Shown
		run.Name, run.Repetition, run.Tags, run.Superseded = row.Name, row.Repetition, row.Tags, row.Superseded
		row.Run = run
	}
	return w.Emit(row)
}
