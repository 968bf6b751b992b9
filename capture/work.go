package capture

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
)

// runEffect runs processes in one container. Its request is a *Work.
const runEffect = "run/v1"

// maxStreamBytes bounds what an oracle reads, whatever a stranger's plan allows or a mask added.
const maxStreamBytes = 32 << 20

// Work is what one container does: Steps, and then each of Each for every case of Table.
type Work struct {
	// Runtime and Inputs are names in the plan.
	Runtime string          `json:"runtime"`
	Inputs  []string        `json:"inputs"`
	Steps   []observer.Step `json:"steps"`
	// Each holds templates, which a case completes with its name, arguments, input and environment.
	Each  []observer.Step `json:"each,omitzero"`
	Table *Table          `json:"table,omitzero"`

	// LoadFiles has Observe give each output file its Data.
	LoadFiles bool `json:"-"`
	// Transient says that Observe's visitor keeps no observation, so that their memory can be used again.
	Transient bool `json:"-"`
}

// Table is a batch of cases in one of the plan's blobs. A request names it by
// digest, so that a million cases are not encoded again to be verified.
type Table struct {
	Digest ledger.Digest `json:"digest"`
	Cases  []Case        `json:"-"`
}

// Case is one line of a table.
type Case = oracle.TableCase

// AddTable adds a batch of cases to the plan.
func (d *Draft) AddTable(cases []Case) (ledger.Digest, error) {
	var table []byte
	for i := range cases {
		line, err := ledger.Encode(&cases[i])
		if err != nil {
			return "", fmt.Errorf("case %q: %w", cases[i].Name, err)
		}
		table = append(table, line...)
	}
	return d.AddBlob(table)
}

// Table reads a batch of cases that AddTable added.
func (w *World) Table(d ledger.Digest) (*Table, error) {
	data, err := w.Blob(d)
	if err != nil {
		return nil, err
	}
	cases, err := oracle.ParseTable(data)
	if err != nil {
		return nil, fmt.Errorf("blobs/sha256/%s: %w", d.Encoded(), err)
	}
	return &Table{Digest: d, Cases: cases}, nil
}

// Len is the number of steps.
func (k *Work) Len() int {
	if k.Table == nil {
		return len(k.Steps)
	}
	return len(k.Steps) + len(k.Table.Cases)*len(k.Each)
}

// at returns the i-th step, or its template and case.
func (k *Work) at(i int) (*observer.Step, *Case) {
	if i < len(k.Steps) {
		return &k.Steps[i], nil
	}
	i -= len(k.Steps)
	return &k.Each[i%len(k.Each)], &k.Table.Cases[i/len(k.Each)]
}

// Step returns the i-th step as it runs.
func (k *Work) Step(i int) observer.Step {
	template, c := k.at(i)
	step := *template
	if c == nil {
		return step
	}
	step.Name, step.Stdin, step.Argv = c.Name, c.Stdin, slices.Concat(template.Argv, c.Args)
	step.StdinFile, step.Outputs = c.StdinFile, slices.Concat(template.Outputs, c.Outputs)
	if len(c.Env) > 0 {
		step.Env = map[string]string{}
		maps.Copy(step.Env, template.Env)
		maps.Copy(step.Env, c.Env)
	}
	return step
}

// Observe asks for work to be run, and calls visit once for each step, in
// order. The observation is nil for a step that has no record, and then the
// trial is incomplete. Output files are blobs of the outcome.
func (w *World) Observe(unit string, work *Work, visit func(step int, o *oracle.Observation) error) (Outcome, error) {
	next, succeeded := 0, map[string]bool{}
	outputLimit := w.plan.Runtimes[work.Runtime].Limits.OutputBytes
	var parser *oracle.Parser
	outcome, err := w.do(Effect{Unit: unit, Kind: runEffect, Request: work}, func(packet *Outcome, line []byte) error {
		if parser == nil || !work.Transient {
			parser = new(oracle.Parser)
		}
		o, err := parser.Parse(line)
		if err != nil {
			return err
		}
		if len(line) > 1<<20 {
			parser = nil // or it would hold this record while the next is read
		}
		if err := work.check(next, o, succeeded, outputLimit); err != nil {
			return err
		}
		if err := work.resolveFiles(o, packet); err != nil {
			return err
		}
		next++
		w.countModelCalls(o.Model)
		return visit(next-1, o)
	})
	if err != nil {
		return outcome, err
	}
	switch problem := outcome.Problem(); {
	case outcome.unit != nil && outcome.unit.Owner.Context.Name != work.Runtime:
		return outcome, fmt.Errorf("%s: it ran in another runtime than %q", outcome.unit.Path(), work.Runtime)
	case problem != "":
		w.Unobserved(unit, problem)
	case next < work.Len():
		return outcome, fmt.Errorf("%s: holds %d observations for %d steps", outcome.unit.Path(), next, work.Len())
	}
	for ; next < work.Len() && err == nil; next++ {
		err = visit(next, nil)
	}
	return outcome, err
}

// resolveFiles requires each output file to be one of the packet's blobs, or to say why it is not.
func (k *Work) resolveFiles(o *oracle.Observation, packet *Outcome) error {
	for i, file := range o.Files {
		sum := ledger.Digest(file.Digest)
		if file.Data != "" || (file.Problem == "") != slices.Contains(packet.unit.Packet.Blobs, sum) {
			return fmt.Errorf("its output file %.80q is not one of the packet's blobs", file.Path)
		}
		if k.LoadFiles && file.Problem == "" {
			data, err := packet.unit.Blob(sum)
			if err != nil {
				return err
			}
			o.Files[i].Data = oracle.Bytes(data)
		}
	}
	return nil
}

// check requires o to be a possible record of the i-th step, after the facts
// and builds in succeeded, which it keeps up to date.
func (k *Work) check(i int, o *oracle.Observation, succeeded map[string]bool, outputLimit int64) error {
	if i >= k.Len() {
		return errors.New("is an observation that no step asked for")
	}
	step, c := k.at(i)
	name, outputs := step.Name, step.Outputs
	if c != nil {
		if name = c.Name; len(c.Outputs) > 0 {
			outputs = slices.Concat(outputs, c.Outputs)
		}
	}
	if o.Kind != step.Kind || o.Role != step.Role || o.Name != name {
		return fmt.Errorf("is not the observation of %s %q", step.Kind, name)
	}
	skipped := step.Unless != "" && succeeded[step.Unless]
	for _, need := range step.Needs {
		skipped = skipped || !succeeded[need]
	}
	if skipped != (o.End == oracle.EndSkipped) {
		return fmt.Errorf("%s %q ended as %q, which does not follow from the steps that it needs", step.Kind, name, o.End)
	}
	if (o.Model != nil) != (step.Relay && oracle.Executed(o)) {
		return fmt.Errorf("%s %q must have a record of model calls exactly if it was given a model", step.Kind, name)
	}
	if !oracle.Executed(o) {
		outputs = nil
	}
	if !slices.EqualFunc(o.Files, outputs, func(file oracle.OutputFile, path string) bool { return file.Path == path }) {
		return fmt.Errorf("%s %q holds other output files than it declares", step.Kind, name)
	}
	if longest := int64(max(len(o.Stdout), len(o.Stderr))); longest > maxStreamBytes {
		return fmt.Errorf("%s %q has a stream that is longer than the limit of %d MiB", o.Kind, o.Name, maxStreamBytes>>20)
	} else if !o.Masked && longest > outputLimit {
		return fmt.Errorf("%s %q printed more than the plan's output limit lets custody keep", o.Kind, o.Name)
	}
	if step.Kind != oracle.Case {
		succeeded[name] = step.SucceededIn(o)
	}
	return o.Consistent()
}
