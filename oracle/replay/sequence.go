package replay

import (
	"errors"
	"fmt"

	"github.com/custody/custody/oracle/record"
)

// maxStreamBytes bounds what an oracle reads, whatever a stranger's plan allows or a mask added.
const maxStreamBytes = 32 << 20

// keepAll is how a step that never ran keeps its streams.
var keepAll record.Keep

// Sequence follows the records of one unit, for a run and a verification alike.
type Sequence struct {
	work        *Work
	outputLimit int64
	version     record.Version
	next        int
	// keep is that of the step last admitted.
	keep *record.Keep
	// succeeded holds the outcome of each fact and build so far.
	succeeded map[string]bool
}

// NewSequence starts before the work's first step.
func NewSequence(plan *record.Plan, work *Work) *Sequence {
	return &Sequence{work: work, version: plan.Version(), outputLimit: plan.Runtimes[work.Runtime].Limits.OutputBytes, succeeded: map[string]bool{}}
}

// Next is the step whose record is due.
func (s *Sequence) Next() int { return s.next }

// Admit requires o to be a possible record of the next step, and passes that step.
func (s *Sequence) Admit(o *record.Observation) error {
	if s.next >= s.work.Len() {
		return errors.New("is an observation that no step asked for")
	}
	step, c := s.work.at(s.next)
	name := step.Name
	if c != nil {
		name = c.Name
	}
	if o.Kind != step.Kind || o.Role != step.Role || o.Name != name {
		return fmt.Errorf("is not the observation of %s %q", step.Kind, name)
	}
	if o.End == record.EndCPUTime && (s.version == record.V1 || step.Kind != record.KindCase) {
		return fmt.Errorf("%s %q ended as %q, which only a case of version 2 can", step.Kind, name, o.End)
	}
	skipped := step.Unless != "" && s.succeeded[step.Unless]
	for _, need := range step.Needs {
		skipped = skipped || !s.succeeded[need]
	}
	if skipped != (o.End == record.EndSkipped) {
		return fmt.Errorf("%s %q ended as %q, which does not follow from the steps that it needs", step.Kind, name, o.End)
	}
	given, logged := step.Relay && record.Executed(o), s.version != record.V1
	if (o.Model != nil) != (given && !logged) || (o.Calls != nil) != (given && logged) || o.Calls != nil && !keptRightly(o.Calls, false) {
		return fmt.Errorf("%s %q must have a record of model calls exactly if it was given a model", step.Kind, name)
	}
	if err := s.admitOutputs(o, step, c); err != nil {
		return fmt.Errorf("%s %q %w", step.Kind, name, err)
	}
	if step.Kind != record.KindCase {
		s.succeeded[name] = step.SucceededIn(o)
	}
	s.next++
	return o.Consistent()
}

func (s *Sequence) admitOutputs(o *record.Observation, step *record.Step, c *record.Case) error {
	var outputs []string
	s.keep = &keepAll
	if record.Executed(o) {
		outputs, s.keep = keeping(step, c)
	}
	switch {
	case max(len(o.Stdout), len(o.Stderr)) > maxStreamBytes:
		return fmt.Errorf("has a stream that is longer than the limit of %d MiB", maxStreamBytes>>20)
	case !o.Masked && max(o.Size(record.Stdout), o.Size(record.Stderr)) > s.outputLimit:
		return errors.New("printed more than the plan's output limit lets custody keep")
	case s.version == record.V1:
		return admitOutputsV1(o, outputs)
	}
	if err := admitStreams(o, s.keep); err != nil {
		return err
	}
	return admitFiles(o, outputs, s.keep, s.outputLimit)
}
