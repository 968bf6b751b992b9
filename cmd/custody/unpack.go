package main

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence/claims"
	"github.com/custody/custody/evidence/unpack"
)

func (a *app) unpackCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "unpack TARGET --out DIR",
		Short: "Write a trial out as a folder to read and to run: recipe, inputs, outputs and packages",
		Long: `Verify a trial or a bundle, and write into a new folder its recipe, the inputs at hand under
their own names, its outputs, and each environment's packages as a file for pip or conda.
Of a paper's bundle it unpacks every trial. Nothing runs, and nothing is written over.

The recipe is its author's word, and may name any path of yours: read it before you run it.`,
		Example: "  custody unpack t1.custody --out t1\n  custody run t1/recipe.toml --trial mine\n  custody diff t1.custody mine",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if out == "" {
				return usageError(cmd, errors.New("--out is missing"))
			}
			if claims.IsPaper(args[0]) {
				return a.unpackPaper(args[0], out)
			}
			verified, err := a.verified(args[0])
			if err != nil {
				return err
			}
			cache, _ := a.cache() // without one, only what the evidence holds is at hand
			unpacked, err := unpack.Trial(verified, out, cache)
			if err != nil {
				return err
			}
			if a.json {
				return cmp.Or(a.printJSON(unpacked), statusCode(verified.Result))
			}
			a.printUnpacked(unpacked, out)
			return statusCode(verified.Result)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the new or empty `DIR` to write to")
	return cmd
}

func (a *app) unpackPaper(paper, out string) error {
	cited, err := claims.PaperEvidence(paper)
	if err != nil {
		return err
	}
	all := map[string]*unpack.Unpacked{}
	err = unpack.Into(out, func() error {
		for _, one := range cited {
			verified, err := one.Source.Verify()
			if err != nil {
				return err
			}
			if all[one.Name], err = unpack.Trial(verified, filepath.Join(out, one.Name), ""); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]any{"evidence": all})
	}
	for _, one := range cited {
		a.printUnpacked(all[one.Name], filepath.Join(out, one.Name))
		a.printf("\n")
	}
	return nil
}

func (a *app) printUnpacked(u *unpack.Unpacked, dir string) {
	var rows [][]string
	for _, file := range u.Files {
		rows = append(rows, []string{filepath.Join(dir, file.Path), file.What})
	}
	a.table(rows)
	for _, note := range u.Notes {
		a.printf("note: %s\n", note)
	}
	if u.Recipe == "" {
		return
	}
	a.printf("\nRead the recipe, and then run it:\n")
	run := []string{"custody", "run", filepath.Join(dir, u.Recipe)}
	if u.Image != "" {
		name := cmp.Or(u.ImageName, "unpacked")
		a.printf("  %s\n", shellWords([]string{"custody", "image", "import", filepath.Join(dir, u.Image), "--name", name}))
		if u.ImageName == "" {
			run = append(run, "--image", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(u.Sources)) {
		place := "PATH"
		if u.Sources[name] != "" {
			place = filepath.Join(dir, u.Sources[name])
		}
		run = append(run, "--source", name+"="+place)
	}
	a.printf("  %s\n", shellWords(run))
}
