package reproduce

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/lineage"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
)

// Stages lists what RunChain reproduces, in order: the upstream trials, and then last.
func Stages(last *evidence.Verified) []*evidence.Verified {
	return append(slices.Clone(last.Upstream()), last)
}

// RunChain is Run for each of the Stages. Each takes its inputs from the reproductions before it.
// It stops after one that is not complete, so there may be fewer results than stages.
func RunChain(ctx context.Context, last *evidence.Verified, opts Options) (results []*replay.Result, _ error) {
	if err := checkChain(last, opts); err != nil {
		return nil, err
	}
	done := reproductions{}
	for _, stage := range Stages(last) {
		result, err := done.run(ctx, stage, optionsFor(stage, last, opts), departure{pack: stage.Pack()})
		if err != nil {
			return nil, fmt.Errorf("trial %s: %w", stage.Trial.Header.Trial, err)
		}
		results, done[stage.Trial.ReceiptDigest] = append(results, result), result.Dir
		if result.Trial.Status() != ledger.StatusComplete {
			break
		}
	}
	return results, nil
}

// checkChain puts what the stages' bundles carry into the cache, and refuses a chain that could not run to its end.
func checkChain(last *evidence.Verified, opts Options) error {
	atHand := map[ledger.Digest]bool{}
	for _, stage := range Stages(last) {
		header := stage.Trial.Header
		for _, ref := range header.Upstream {
			if !atHand[ref.Receipt] {
				return fmt.Errorf("trial %s rests on trial %s, which is not at hand, so the chain cannot run again", header.Trial, ref.Trial)
			}
		}
		atHand[stage.Trial.ReceiptDigest] = true
		err := checkStage(stage, optionsFor(stage, last, opts))
		if missing, isMissing := errors.AsType[*capture.MissingInputError](err); isMissing && stage != last {
			err = &capture.MissingInputError{Name: header.Recipe + "/" + missing.Name}
		}
		if err != nil {
			return fmt.Errorf("trial %s: %w", header.Trial, err)
		}
	}
	return nil
}

func checkStage(stage *evidence.Verified, opts Options) error {
	if err := checkOptions(stage, opts); err != nil {
		return err
	}
	if err := stage.Restore(opts.Cache); err != nil || recipes.KindOf(stage.Plan).Reproduce != nil {
		return err
	}
	draft, _, err := redraft(stage, opts, departure{pack: stage.Pack()})
	if err != nil {
		return err
	}
	return draft.Close()
}

// optionsFor narrows the operator's choices to one stage. The trial's ID is the last one's.
func optionsFor(stage, last *evidence.Verified, opts Options) Options {
	owner := ""
	if stage != last {
		owner, opts.Trial = stage.Plan.Recipe, ""
	}
	opts.Sources = lineage.Sources(opts.Sources, owner)
	allowed := map[string]string{}
	for _, name := range opts.AllowChanged {
		allowed[name] = name
	}
	opts.AllowChanged = slices.Sorted(maps.Keys(lineage.Sources(allowed, owner)))
	return opts
}

// reproductions holds the folders of a chain's new trials so far, by their originals' receipts.
type reproductions map[ledger.Digest]string

// feed has the draft take its inputs from the reproductions of the trials that the original took them from.
// Where those gave other bytes, that makes another plan.
func (done reproductions) feed(draft *capture.Draft, original *evidence.Verified, opts Options) error {
	if len(done) == 0 {
		return original.KeepUpstream(opts.Ledger)
	}
	supplier := lineage.NewSupplier(oracle.Workflow, opts.Ledger, opts.Cache)
	for _, name := range slices.Sorted(maps.Keys(draft.Upstream)) {
		before := draft.Plan.Inputs[name]
		_, err := supplier.Supply(done[draft.Upstream[name].Receipt], before.From.Select, func(s *lineage.Selection) error { return s.AddTo(draft, name, before) })
		if err != nil {
			return fmt.Errorf("input %s: %w", name, err)
		}
		if draft.Plan.Inputs[name].Manifest == before.Manifest {
			continue
		}
		if fixed, err := fixesFiles(original, name); err != nil {
			return err
		} else if fixed {
			return fmt.Errorf("input %s: the reproduced upstream gave other bytes, and this plan is tied to the original's by per_case; "+
				"reproduce this trial by itself, or run its recipe", name)
		}
	}
	return nil
}

// fixesFiles reports whether more of the plan than an input's manifest names that input's content.
func fixesFiles(original *evidence.Verified, input string) (fixed bool, _ error) {
	_, err := oracle.Verify(original.Trial, replay.Reader{Effect: func(e replay.Effect) {
		if work, isWork := e.Request.(*replay.Work); isWork && !e.Past && work.Scope.Parts[input] != "" {
			fixed = true
		}
	}})
	return fixed, err
}
