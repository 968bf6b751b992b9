package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/custody/custody/capture/calls"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/diff"
	"github.com/custody/custody/evidence/reproduce"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
	"github.com/custody/custody/recipes/audit"
	"github.com/custody/custody/transports/model"
)

type reproduceFlags struct {
	producerFlags
	image             string
	calls             audit.Calls
	live, yes, dryRun bool
	upstream          bool
	diff              diff.Options
	sample            reproduce.Sample
	allowChanged      []string
	// chosen is nil unless a sample was asked for.
	chosen *reproduce.Chosen
}

func (a *app) reproduceCommand() *cobra.Command {
	var f reproduceFlags
	cmd := &cobra.Command{
		Use:   "reproduce TARGET",
		Short: "Run a trial's plan again as a new trial, and compare the two",
		Long: `Verify a trial, show what its plan executes, run that as a new trial in your
ledger, and compare. On a terminal, a plan from elsewhere runs only once you agree.

The plan cannot choose the transport, a host path or an endpoint. Model calls
are answered from the original's record unless you name a model.

--sample and --case make it a spot check of the cases that you pick. A bundle's packed
image is used unless you name another.

It exits 0 if the outcomes are the same, 3 if they differ, and 2 if the new trial is incomplete.`,
		Example: `  custody reproduce t1
  custody reproduce paper.custody --dry-run
  custody reproduce t1.custody --sample 20
  custody reproduce t1.custody --source venv=.venv --allow-changed venv
  custody reproduce chain.custody --upstream
  custody reproduce juliet.custody --source juliet=$JULIET_DIR --image gcc
  custody reproduce audit.custody --model-url http://127.0.0.1:8080/v1`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(cmd); err != nil {
				return err
			}
			original, err := a.verifiedToRead(args[0])
			if err != nil {
				return err
			}
			if f.sample.Size > 0 || f.sample.Globs != nil {
				if f.chosen, err = f.sample.Choose(original); err != nil {
					return err
				}
				f.diff.SampleOfA = f.chosen.IsPart()
			}
			f.live = f.live || f.calls.Models.Named()
			return a.reproduce(original, &f)
		},
	}
	flags := cmd.Flags()
	f.addTrial(flags)
	f.addExecution(flags)
	f.addSources(flags)
	f.addSecrets(flags)
	flags.StringVar(&f.image, "image", "", "run on `REF` instead of the plan's image: an imported name, name@sha256:..., a SIF file, or host")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print every step in full as JSON Lines, and run nothing")
	flags.BoolVarP(&f.yes, "yes", "y", false, "run a plan from elsewhere without asking")
	flags.BoolVar(&f.upstream, "upstream", false, "first reproduce the trials that its inputs come from, and use their new outputs")
	flags.IntVar(&f.sample.Size, "sample", 0, "run only `N` cases, drawn at random")
	flags.StringVar(&f.sample.Seed, "seed", "", "draw the sample with the seed `S` (default: a new one, which is printed)")
	flags.StringArrayVar(&f.sample.Globs, "case", nil, "run only the cases whose names match `GLOB`; may be repeated")
	flags.StringArrayVar(&f.allowChanged, "allow-changed", nil, "take the input `NAME` from its --source although that differs, and name the differences")
	addDiffFlags(flags, &f.diff)
	flags.BoolVar(&f.live, "live", false, "call the models as --config declares them; naming a model implies it")
	addCallFlags(flags, &f.calls)
	_ = flags.MarkHidden("no-reuse") // a reproduction never reuses; the flag was added just above
	return cmd
}

func (f *reproduceFlags) check(cmd *cobra.Command) error {
	if err := checkDiffFlags(cmd, f.diff); err != nil {
		return err
	}
	if err := checkBudgets(cmd.Flags()); err != nil {
		return err
	}
	switch flags := cmd.Flags(); {
	case flags.Changed("sample") && f.sample.Size < 1:
		return usageError(cmd, errors.New("--sample must be at least 1"))
	case flags.Changed("seed") && f.sample.Size == 0:
		return usageError(cmd, errors.New("--seed goes with --sample"))
	case f.upstream && (f.sample.Size > 0 || f.sample.Globs != nil):
		return usageError(cmd, errors.New("--upstream runs whole trials, so it takes neither --sample nor --case"))
	case !flags.Changed("seed"):
		f.sample.Seed = strconv.Itoa(rand.IntN(1_000_000)) // one that the author could not have prepared for
	}
	return refuseEmpty(cmd.Flags(), "seed", "case", "allow-changed")
}

func (a *app) reproduce(original *evidence.Verified, f *reproduceFlags) error {
	stages := []*evidence.Verified{original}
	if f.upstream {
		stages = reproduce.Stages(original)
	}
	foreign := a.isForeign(stages)
	if foreign || f.dryRun || !a.quiet {
		if err := a.preview(stages, f); err != nil || f.dryRun {
			return err
		}
	}
	if foreign {
		if err := a.consent(f); err != nil {
			return err
		}
	}
	var earlier []*replay.Result
	result, err := a.produce(&f.producerFlags, func(ctx context.Context, opts recipes.Options) (*replay.Result, error) {
		opts.Image, opts.Models, opts.Meter = f.image, f.calls.Models, model.NewMeter(f.calls.Budget)
		choices := reproduce.Options{Options: opts, Budget: f.calls.Budget, Live: f.live, AllowChanged: f.allowChanged}
		if !f.upstream {
			return reproduce.RunSample(ctx, original, f.chosen, choices)
		}
		results, err := reproduce.RunChain(ctx, original, choices)
		if err != nil {
			return nil, err
		}
		earlier = results[:len(results)-1]
		return results[len(earlier)], nil
	})
	if err != nil {
		return err
	}
	if result.Trial.Receipt == nil {
		return a.printResult(result)
	}
	all, err := a.compareStages(stages, append(earlier, result), f.diff)
	if err != nil {
		return err
	}
	all[len(all)-1].Sample = f.chosen
	if f.chosen != nil && !a.json {
		a.printf("%s.\n", sampleWords(f.chosen, "were compared"))
	}
	return a.concludeReproduction(result, all)
}

func sampleWords(chosen *reproduce.Chosen, fate string) string {
	words := fmt.Sprintf("%d of %d cases %s", len(chosen.Cases), chosen.Of, fate)
	if chosen.Seed != "" {
		words += "; --seed " + chosen.Seed + " draws them again"
	}
	return words
}

// reproduction is a new trial beside its original, as --json prints it.
type reproduction struct {
	Summary summary `json:",embed"`
	// Reproduced covers the Stages too, which are the upstream trials' reproductions.
	Reproduced bool              `json:"reproduced"`
	Diff       *diff.Diff        `json:"diff"`
	Stages     []reproduction    `json:"stages,omitzero"`
	Sample     *reproduce.Chosen `json:"sample,omitzero"`
}

// compareStages compares each result with the original at its place, and prints that unless the output is JSON.
func (a *app) compareStages(originals []*evidence.Verified, results []*replay.Result, opts diff.Options) (all []reproduction, _ error) {
	for i, result := range results {
		repeated, err := a.verified(result.Dir)
		if err != nil {
			return nil, err
		}
		d, err := diff.Compare(originals[i], repeated, opts)
		if err != nil {
			return nil, err
		}
		if !a.json {
			if i > 0 {
				a.printf("\n")
			}
			a.printDiff(d)
			a.printGaps(result)
		}
		all = append(all, reproduction{Summary: summarize(result), Reproduced: d.Same, Diff: d})
	}
	return all, nil
}

// concludeReproduction ends the command. Result is the trial of the last of all.
func (a *app) concludeReproduction(result *replay.Result, all []reproduction) (err error) {
	last := all[len(all)-1]
	for _, stage := range all[:len(all)-1] {
		if !stage.Reproduced {
			last.Reproduced = false
			a.warn("the outcomes of the upstream recipe " + stage.Summary.Recipe + " differ")
		}
		last.Stages = append(last.Stages, stage)
	}
	if a.json {
		err = a.printJSON(last)
	}
	if result.Executed == 0 {
		a.warn("no unit was executed: the new trial rests on recorded answers, or had run before")
	}
	// A request that is not on record leaves the trial incomplete, but the cause is a difference.
	if models := result.Summary.Models; err == nil && models != nil && models.Problems[model.Miss] > 0 {
		return exitGate
	}
	if err = cmp.Or(err, statusCode(result)); err == nil && !last.Reproduced {
		a.warnOfEqualRequests(result, last.Diff)
		return exitGate
	}
	return err
}

// warnOfEqualRequests names the one way in which a replay with no miss can give a program other answers.
func (a *app) warnOfEqualRequests(result *replay.Result, d *diff.Diff) {
	changed := d.Rows.Output.First
	if models := result.Summary.Models; models == nil || models.Replayed == 0 || len(changed) == 0 {
		return
	}
	_ = (&evidence.Verified{Result: result}).Rows(func(row *evidence.Row) error { // it has verified, and this is only a hint
		log := calls.Of(row.Observation())
		if log == nil || row.Role != changed[0].Role || row.Case != changed[0].Case {
			return nil
		}
		equal, err := log.HasEqualRequests()
		if equal {
			a.warn(fmt.Sprintf("case %q makes equal requests. If its threads race to make them, they can get each other's answers: "+
				"have it print totals, or put the epoch in each request's seed or user", row.Case))
		}
		return err
	})
}
