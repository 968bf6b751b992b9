package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes"
)

func (a *app) demoCommand() *cobra.Command {
	var f producerFlags
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Go through the whole cycle on built-in examples, with no download",
		Example: "  custody demo",
		Args:    takes(0, 0),
		RunE:    func(*cobra.Command, []string) error { return a.demo(&f) },
	}
	f.addTrial(cmd.Flags())
	return cmd
}

func (a *app) demo(f *producerFlags) error {
	a.printf("1. Capture: plan checked-add, build and run both roles, and seal the trial.\n\n")
	result, err := a.produce(f, func(ctx context.Context, opts recipes.Options) (*capture.Result, error) {
		recipe, err := recipes.Load("checked-add")
		if err != nil {
			return nil, err
		}
		opts.Monitor = nil
		return recipe.Run(ctx, opts)
	})
	if err != nil {
		return err
	}
	verified, err := a.verified(result.Dir)
	if err != nil {
		return err
	}
	if err := errors.Join(a.show(verified), statusCode(result)); err != nil {
		return err
	}
	a.printf("\n2. Verify: recompute every verdict from the raw records.\n")
	a.printLevels(verified.Levels())
	a.printf("\n3. Tamper: in a copy, hide the failure and repair the completion marker.\n\n")
	return a.demoTampering(verified)
}

func (a *app) demoTampering(verified *evidence.Verified) error {
	dir, err := os.MkdirTemp("", "custody-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, verified.Trial.FS()); err != nil {
		return err
	}
	receipt, err := os.ReadFile(filepath.Join(dir, "receipt.json"))
	if err != nil {
		return err
	}
	forged := []byte(strings.NewReplacer(`"both_pass":5`, `"both_pass":6`, `"expected":1`, `"expected":0`).Replace(string(receipt)))
	err = errors.Join(
		os.WriteFile(filepath.Join(dir, "receipt.json"), forged, 0o644),
		os.WriteFile(filepath.Join(dir, "COMPLETE"), []byte(ledger.Sum(forged)+"\n"), 0o644))
	if err != nil {
		return err
	}
	if _, err = evidence.FromFS("the tampered copy", os.DirFS(dir)).Verify(); err == nil {
		return errors.New("the tampered copy verified, which is a fault in custody")
	}
	a.printf("refused: %s\n", err)
	return nil
}
