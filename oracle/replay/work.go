package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// RunEffect names the effect that runs processes in one container. Its request is a *Work.
func RunEffect(plan *record.Plan) string { return plan.Version().Of("run") }

// IsRun reports whether an effect is RunEffect, in any version.
func IsRun(effect string) bool { return strings.HasPrefix(effect, "run/") }

// Work is what one container does: Steps, and then each of Each for every case of Table.
type Work struct {
	// Runtime and Inputs are names in the plan.
	Runtime string        `json:"runtime"`
	Inputs  []string      `json:"inputs"`
	Steps   []record.Step `json:"steps"`
	// Each holds templates, which a case completes with its name, arguments, input and environment.
	Each  []record.Step `json:"each,omitzero"`
	Table *Table        `json:"table,omitzero"`
	// Only, if set, lists the steps that run, in order. A retry leaves the others out.
	Only []int `json:"only,omitempty" since:"2"`
	// Sees is set by Observe, from the plan and the Scope.
	Sees  *Sight `json:"sees,omitzero" since:"2"`
	Scope Scope  `json:"-"`
	// Unit is the unit's full name, which Observe sets.
	Unit string `json:"-"`

	// WholeStreams has Observe put even a stream that is a blob into Stdout or Stderr. The plan must allow no more than 32 MiB.
	WholeStreams bool `json:"-"`
	// Transient says that Observe's visitor keeps no observation, so that their memory can be used again.
	Transient bool `json:"-"`
}

// Table is a batch of cases in one of the plan's blobs. A request names it by
// digest, so that a million cases are not encoded again to be verified.
type Table struct {
	Digest ledger.Digest `json:"digest"`
	Cases  []record.Case `json:"-"`
}

// Table reads a batch of cases from the plan.
func (w *World) Table(d ledger.Digest) (*Table, error) {
	data, err := w.Blob(d)
	if err != nil {
		return nil, err
	}
	cases, err := record.AppendTable(w.spareCases.Take(0), data, w.plan.Version())
	if err != nil {
		return nil, fmt.Errorf("blobs/sha256/%s: %w", d.Encoded(), err)
	}
	return &Table{Digest: d, Cases: cases}, nil
}

// Release says that the workflow is done with a table.
func (w *World) Release(table *Table) {
	if w.source.Forgets {
		w.spareCases.Give(table.Cases)
		table.Cases = nil
	}
}

// Len is the number of steps.
func (k *Work) Len() int {
	if k.Only != nil {
		return len(k.Only)
	}
	if k.Table == nil {
		return len(k.Steps)
	}
	return len(k.Steps) + len(k.Table.Cases)*len(k.Each)
}

// at returns the i-th step, or its template and case.
func (k *Work) at(i int) (*record.Step, *record.Case) {
	if k.Only != nil {
		i = k.Only[i]
	}
	if i < len(k.Steps) {
		return &k.Steps[i], nil
	}
	i -= len(k.Steps)
	return &k.Each[i%len(k.Each)], &k.Table.Cases[i/len(k.Each)]
}

// IsCase reports whether the i-th step runs the subject.
func (k *Work) IsCase(i int) bool {
	step, _ := k.at(i)
	return step.Kind == record.KindCase
}

// Step returns the i-th step as it runs.
func (k *Work) Step(i int) record.Step {
	template, c := k.at(i)
	step := *template
	if c == nil {
		return step
	}
	step.Name, step.Stdin, step.Argv = c.Name, c.Stdin, slices.Concat(template.Argv, c.Args)
	step.StdinFile = c.StdinFile
	step.Outputs, _ = keeping(template, c)
	step.Keep = c.Keep
	if len(c.Env) > 0 {
		step.Env = map[string]string{}
		maps.Copy(step.Env, template.Env)
		maps.Copy(step.Env, c.Env)
	}
	return step
}

// Observe asks for work to be run, and calls visit once for each step, in
// order. The observation is nil for a step that has no record, and then the
// trial is incomplete. Observation.Open reads its streams and files.
func (w *World) Observe(unit string, work *Work, visit func(step int, o *record.Observation) error) (Outcome, error) {
	request, err := w.complete(unit, work)
	if err != nil {
		return Outcome{}, err
	}
	sequence := NewSequence(w.plan, work)
	var parser *record.Parser
	var store *blobStore
	outcome, err := w.do(Effect{Unit: work.Unit, Kind: RunEffect(w.plan), Request: work}, request, func(packet *ledger.Unit, line []byte) error {
		if parser == nil || !work.Transient {
			parser = new(record.Parser)
		}
		o, err := parser.Parse(line)
		if err != nil {
			return err
		}
		if len(line) > 1<<20 {
			parser = nil // or it would hold this record while the next is read
		}
		if err := sequence.Admit(o); err != nil {
			return err
		}
		if store == nil {
			store = &blobStore{Unit: packet}
		}
		if err := store.resolve(o, sequence.version); err != nil {
			return err
		}
		if work.WholeStreams {
			if err := loadStreams(o); err != nil {
				return err
			}
		}
		w.noteReduced(sequence.keep)
		if err := w.countModelCalls(o, packet, store); err != nil {
			return fmt.Errorf("the model calls of %q: %w", o.Name, err)
		}
		return visit(sequence.next-1, o)
	})
	if err != nil {
		return outcome, err
	}
	next := sequence.next
	switch problem := outcome.Problem(); {
	case outcome.unit != nil && outcome.unit.Owner.Context.Name != work.Runtime:
		return outcome, fmt.Errorf("%s: it ran in another runtime than %q", outcome.unit.Path(), work.Runtime)
	case problem != "":
		w.Unobserved(work.Unit, problem)
	case next < work.Len():
		return outcome, fmt.Errorf("%s: holds %d observations for %d steps", outcome.unit.Path(), next, work.Len())
	}
	for ; next < work.Len() && err == nil; next++ {
		err = visit(next, nil)
	}
	return outcome, err
}
