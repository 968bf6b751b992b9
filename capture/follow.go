package capture

import (
	"fmt"
	"slices"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// CheckFollows refuses a trial whose units the draft's kind cannot take over.
func (d *Draft) CheckFollows(old *replay.Result) error {
	switch id := old.Trial.Header.Trial; {
	case old.Trial.Receipt == nil:
		return fmt.Errorf("trial %s is still open; finish it first, with `custody run --trial %[1]s`", id)
	case old.Plan.Version() < record.V2:
		return fmt.Errorf("trial %s is in the first format, whose units do not say all that they saw; run its recipe once more, and reuse or retry that trial", id)
	case old.Plan.Workflow != d.Plan.Workflow:
		return fmt.Errorf("trial %s is of the kind %s, and this recipe of %s, so they share no unit", id, old.Plan.Workflow, d.Plan.Workflow)
	}
	return nil
}

// Follow makes a finished plan the successor of a sealed trial. The new trial will hold
// all of that one's units, and run only the work for which none of them stands.
func (d *Draft) Follow(old *replay.Result) error {
	if err := d.CheckFollows(old); err != nil {
		return err
	}
	id := old.Trial.Header.Trial
	for name, runtime := range d.Plan.Runtimes {
		if before := old.Plan.Runtimes[name].Image; before != runtime.Image {
			return fmt.Errorf("trial %s ran on the image %s, and this plan on %s, so nothing can be reused; leave out --reuse", id, before, runtime.Image)
		}
	}
	if err := d.checkSameLibraries(old); err != nil {
		return err
	}
	if old.Generations >= replay.MaxGenerations {
		return fmt.Errorf("trial %s follows %d others, which is the limit; run the recipe afresh", id, old.Generations)
	}
	receipt, err := ledger.Encode(old.Trial.Receipt)
	if err != nil {
		return err
	}
	earlier := &record.Earlier{Trial: id}
	if earlier.Plan, err = d.AddBlob(old.Trial.Plan); err != nil {
		return err
	}
	if earlier.Receipt, err = d.AddBlob(receipt); err != nil {
		return err
	}
	d.Plan.Earlier, d.Plan.Blobs = earlier, append(d.Plan.Blobs, old.Plan.Blobs...)
	d.source, d.earlier = old.Trial, old
	return nil
}

// findEarlier offers the units of the trial that the plan follows. A trial that has
// adopted them all can do without it; any other must not run in their place.
func (s *session) findEarlier(draft *Draft) (err error) {
	named, old := draft.Plan.Earlier, draft.earlier
	if named == nil {
		return nil
	}
	if old == nil {
		if old, err = s.history.findFollowed(named); err != nil {
			return err
		}
	}
	if old != nil {
		s.Reuse, s.inherited = append(s.Reuse, Reuse{From: old}), old.Summary.Contexts
		return nil
	}
	holder := s.ContinueFrom
	if s.producer.Trial != nil && holder == nil {
		if holder, err = replay.Verify(s.producer.Trial, s.history.Workflow, replay.Reader{}); err != nil {
			return err
		}
	}
	if holder == nil || slices.ContainsFunc(holder.Summary.Unobserved, func(gap replay.Gap) bool { return gap.Reason == replay.NotAdopted }) {
		return fmt.Errorf("the plan follows trial %s, which is not in this ledger; repeat the command that named it, with --trial %s", named.Trial, s.Trial)
	}
	s.inherited = holder.Summary.Contexts
	return nil
}

// checkInherited refuses a context in which the earlier trial's units would have been other work.
func (s *session) checkInherited(found ledger.Context) error {
	for _, before := range s.inherited {
		var what, then, now string
		switch {
		case before.Name != found.Name:
			continue
		case before.Arch != found.Arch:
			what, then, now = "architecture", before.Arch, found.Arch
		case before.Transport != found.Transport:
			what, then, now = "transport", before.Transport, found.Transport
		case before.CPU != found.CPU && before.CPU != "" && found.CPU != "":
			what, then, now = "processor", before.CPU, found.CPU
		case before.GPU != found.GPU && before.GPU != "" && found.GPU != "":
			what, then, now = "GPU", before.GPU, found.GPU
		default:
			continue
		}
		return fmt.Errorf("trial %s ran on the %s %q, and this run is on %q, so their results cannot stand together; run it there, or run the recipe afresh",
			s.containers.plan.Earlier.Trial, what, then, now)
	}
	return nil
}
