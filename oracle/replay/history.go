package replay

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// MaxGenerations bounds a chain of reuses and retries, each of whose plans verification plays.
const MaxGenerations = 200

// NotAdopted is the gap of an open trial that has yet to take over a unit of an earlier one.
const NotAdopted = "not yet adopted"

// generation is an earlier trial, as the blobs of a later one hold it.
type generation struct {
	id      string
	plan    *record.Plan
	summary Summary
	// files holds the paths that its receipt lists, and gaps the subjects that it did not observe.
	files, gaps map[string]bool
}

// generations lists the trials that the plan follows, oldest first.
func (w *World) generations() (all []*generation, err error) {
	for named := w.plan.Earlier; named != nil; named = all[len(all)-1].plan.Earlier {
		if len(all) == MaxGenerations {
			return nil, fmt.Errorf("plan.json: it follows more than the limit of %d trials", MaxGenerations)
		}
		g, err := w.generation(named)
		if err != nil {
			return nil, fmt.Errorf("the earlier trial %.100q: %w", named.Trial, err)
		}
		all = append(all, g)
	}
	slices.Reverse(all)
	return all, nil
}

func (w *World) generation(named *record.Earlier) (*generation, error) {
	g := &generation{id: named.Trial, files: map[string]bool{}, gaps: map[string]bool{}}
	data, err := w.Blob(named.Plan)
	if err != nil {
		return nil, err
	}
	if g.plan, err = decodePlan(data); err != nil {
		return nil, err
	}
	var receipt ledger.Receipt
	if err := w.Decode(named.Receipt, &receipt); err != nil {
		return nil, err
	}
	if receipt.Trial != named.Trial || receipt.Plan != named.Plan || g.plan.Workflow != w.plan.Workflow {
		return nil, errors.New("its receipt is of another trial or plan, or its plan of another workflow")
	}
	if err := json.Unmarshal(receipt.Summary, &g.summary); err != nil {
		return nil, err
	}
	for _, file := range receipt.Files {
		g.files[file.Path] = true
	}
	for _, gap := range g.summary.Unobserved {
		g.gaps[gap.Subject] = true
	}
	return g, nil
}

// recall plays each earlier plan after the present one. Every unit that one of them
// observed must be in the trial, and the rows of those that no longer count are superseded.
func (w *World) recall(workflow Workflow) error {
	generations, err := w.generations()
	if err != nil {
		return err
	}
	w.results.generations = len(generations)
	inherited := map[string]bool{}
	for _, g := range generations {
		if err := w.recallOne(g, workflow, inherited); err != nil {
			return fmt.Errorf("the earlier trial %s: %w", g.id, err)
		}
	}
	// Where an adoption was cut short, the units that follow from its records cannot be asked for.
	cutShort := slices.ContainsFunc(w.trial.Units(), func(u *ledger.Unit) bool { return u.Owner.Origin != nil && u.Packet == nil })
	for _, unit := range w.trial.Units() {
		switch name := unit.Owner.Unit; {
		case cutShort && generations != nil && unit.Owner.Origin != nil:
			w.asked[name] = true
			if unit.Packet == nil {
				w.Unobserved(name, "interrupted")
			}
		case unit.Packet != nil && IsRun(unit.Owner.Effect) && unit.FirstPlan() != w.trial.Header.Plan && !inherited[name]:
			return fmt.Errorf("%s: was adopted from a container that ran under another plan", unit.Path())
		}
	}
	return nil
}

// recallOne adds the generation's units to inherited, and to those that were asked for.
func (w *World) recallOne(g *generation, workflow Workflow, inherited map[string]bool) error {
	source := Source{Jobs: w.source.Jobs, Forgets: w.source.Forgets}
	source.Obtain = func(e Effect, request []byte) (*ledger.Unit, error) {
		unit, err := w.inherit(g, e, request)
		if unit == nil || err != nil {
			return nil, err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		inherited[e.Unit] = true
		if w.asked[e.Unit] && len(g.plan.Retries) == 0 {
			return nil, nil // its records have been judged, and no retry follows from them
		}
		return unit, nil
	}
	past := newWorld(g.plan, w.trial, source)
	if w.attempts != nil {
		past.rows, past.brief = w.rows, w.brief
	}
	past.emit = func(row *Row) error {
		if row.Unit == "" || w.asked[row.Unit] {
			return nil
		}
		row.Superseded = true
		return w.Emit(row)
	}
	if err := workflow(past); err != nil {
		return err
	}
	for _, unit := range slices.Sorted(maps.Keys(past.asked)) {
		if inherited[unit] && differs(w.bases[unit], past.bases[unit]) {
			w.Label("rejudged")
		}
		w.asked[unit] = w.asked[unit] || inherited[unit]
	}
	w.results.labels = slices.Concat(w.results.labels, g.plan.Labels, g.summary.Labels, past.results.labels)
	return nil
}

// inherit returns the very unit that the generation observed, or nil if it observed none.
func (w *World) inherit(g *generation, e Effect, request []byte) (*ledger.Unit, error) {
	e.Past = true
	unit, err := w.source.Obtain(e, request)
	switch {
	case err != nil:
		return nil, err
	case unit != nil && unit.Packet != nil && g.files[unit.Path()]:
		return unit, nil
	case g.gaps[e.Unit], unit != nil && unit.Packet == nil && unit.Owner.Origin != nil:
		return nil, nil
	case unit == nil && w.trial.Receipt == nil:
		w.Unobserved(e.Unit, NotAdopted)
		return nil, nil
	}
	return nil, fmt.Errorf("its unit %q was dropped or replaced, and every attempt must stay", e.Unit)
}

func differs(now, then map[string]string) bool {
	return slices.ContainsFunc(slices.Sorted(maps.Keys(now)), func(key string) bool { return then[key] != "" && then[key] != now[key] })
}

// supersede counts a row that no longer does.
func (w *World) supersede(row *Row) error {
	w.results.superseded[row.Role]++
	if w.attempts == nil {
		return nil
	}
	err := w.show(row)
	w.attempts[[2]string{row.Role, row.Case}]++
	return err
}

// countSuperseded sets the metrics of a plan that follows another or retries.
func (w *World) countSuperseded() {
	if w.plan.Earlier == nil && len(w.plan.Retries) == 0 {
		return
	}
	total := 0
	for _, role := range slices.Sorted(maps.Keys(w.results.superseded)) {
		w.results.metrics["role."+role+".superseded"] = record.Int(w.results.superseded[role])
		total += w.results.superseded[role]
	}
	w.results.metrics["superseded"] = record.Int(total)
}
