package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/reproduce"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
)

func (a *app) packCommand() *cobra.Command {
	var f reproduceFlags
	var p reproduce.Packing
	cmd := &cobra.Command{
		Use:   "pack TRIAL --name NAME",
		Short: "Make an image of just the host's files that a trial needs, and prove it",
		Long: `Run a trial of the host runtime again under tracing, make an image of the files of /usr
that it reached, and reproduce the trial in that image, as a new trial in your ledger.

If the outcomes are the same, "export --with-image" takes the image along, and with
--with-inputs just the used files of each environment. If they differ it exits 3.`,
		Example: "  custody pack t1 --name t1\n  custody export t1 --with-inputs --with-image --out t1.custody",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if p.Name == "" {
				return usageError(cmd, errors.New("--name is missing"))
			}
			if f.transport == "process" {
				return usageError(cmd, errors.New("the process transport cannot run an image"))
			}
			if err := checkDiffFlags(cmd, p.Diff); err != nil {
				return err
			}
			original, err := a.verified(args[0])
			if err != nil {
				return err
			}
			return a.pack(original, &f, p)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&p.Name, "name", "", "the `NAME` by which recipes refer to the image")
	f.addTrial(flags)
	f.addExecution(flags)
	f.addSources(flags)
	f.addSecrets(flags)
	addAllowSecret(flags, &p.AllowSecrets)
	addDiffFlags(flags, &p.Diff)
	flags.BoolVarP(&f.yes, "yes", "y", false, "run a plan from elsewhere without asking")
	return cmd
}

func (a *app) pack(original *evidence.Verified, f *reproduceFlags, p reproduce.Packing) error {
	if stages := []*evidence.Verified{original}; a.isForeign(stages) {
		if err := a.preview(stages, f); err != nil {
			return err
		}
		if err := a.consent(f); err != nil {
			return err
		}
	}
	var packed *reproduce.Packed
	p.OnStep = func(what string) { a.say("%s", what) }
	_, err := a.produce(&f.producerFlags, func(ctx context.Context, opts recipes.Options) (_ *replay.Result, err error) {
		p.Options.Options = opts
		packed, err = reproduce.Pack(ctx, original, p)
		return nil, err
	})
	switch {
	case err != nil:
		return err
	case a.json:
		err = a.printJSON(packed)
	case packed.Diff.Same:
		a.printPacked(original, packed)
	default:
		a.printDiff(packed.Diff)
		a.printf("\nThe image was not named, and no export takes it. If the trial differs from itself on this host too,\n" +
			"as `custody reproduce` tells, mark what varies, or pack with --verdicts-only.\n")
	}
	if err == nil && !packed.Diff.Same {
		return cmp.Or(statusCode(packed.Proof), error(exitGate))
	}
	return err
}

func (a *app) printPacked(original *evidence.Verified, packed *reproduce.Packed) {
	a.printf("packed %d of the host's files as the image %s (%s, %s)\n", packed.Files, packed.Image.Name, byteSize(packed.Image.Size), packed.Image.Digest)
	for _, name := range slices.Sorted(maps.Keys(packed.Environments)) {
		a.printf("the run used %d of the %d files of input %s\n", packed.Environments[name][0], packed.Environments[name][1], name)
	}
	a.printf("trial %s reproduced it there, with the same outcomes\n", packed.Proof.Trial.Header.Trial)
	a.say("To publish it: custody export %s --with-inputs --with-image --out %[1]s.custody", original.Trial.Header.Trial)
}
