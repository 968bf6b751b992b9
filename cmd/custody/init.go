package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/claims"
	"github.com/custody/custody/recipes"
)

func (a *app) initCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:     "init [KIND | claims TARGET]",
		Short:   "Write a recipe that fits this folder, or a claims file for a trial",
		Long:    "Write a recipe that runs the notebooks, scripts, program or tests in this folder, in its environment.\nWhere there are none, or with a KIND, command or juliet, write a commented example.\n\"init claims TARGET\" writes a claims file about that trial or bundle, with a table and a figure.",
		Example: "  custody init\n  custody run recipe.toml\n  custody init claims t1",
		Args:    takes(0, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			var text []byte
			var err error
			next := "To run it: custody run"
			forClaims := len(args) > 0 && args[0] == "claims"
			switch {
			case forClaims && len(args) == 2:
				if !cmd.Flags().Changed("out") {
					out = "claims.toml"
				}
				next = "To check it: custody claims"
				text, err = a.draftClaims(args[1], filepath.Dir(out))
			case forClaims || len(args) == 2:
				err = usageError(cmd, errors.New("init claims takes one trial or bundle, which `custody log` lists, and a recipe's kind takes none"))
			case len(args) == 0:
				text, err = a.fitRecipe(out)
			default:
				text, err = recipes.Template(args[0])
			}
			if err != nil {
				return err
			}
			if out == "-" {
				_, err := a.stdout.Write(text)
				return err
			}
			// An empty file is what the shell has just made of `custody init > recipe.toml`.
			if info, err := os.Lstat(out); err == nil && info.Size() > 0 {
				return fmt.Errorf("%s exists already; name another file with --out", out)
			}
			if err := os.WriteFile(out, text, 0o644); err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]string{"path": out})
			}
			a.say("Wrote %s. %s %[1]s", out, next)
			return nil
		},
	}
	cmd.Flags().StringVar(&out, "out", "recipe.toml", "the `FILE` to write, or - for standard output; claims.toml for claims")
	return cmd
}

// fitRecipe falls back on the example.
func (a *app) fitRecipe(out string) ([]byte, error) {
	if out == "-" {
		out = "recipe.toml"
	}
	fitted, err := recipes.Fit(".", out)
	if errors.Is(err, recipes.ErrLargeFolder) || errors.Is(err, fs.ErrPermission) {
		a.warn("this folder is too large to copy for each run, or cannot all be read, so the recipe is an example; name your inputs in it")
	} else if err != nil {
		return nil, err
	}
	if fitted == nil {
		return recipes.Template("command")
	}
	a.say("The recipe runs %s.", fitted.About)
	for _, note := range fitted.Notes {
		a.warn(note)
	}
	return fitted.Text, nil
}

func (a *app) draftClaims(target, dir string) ([]byte, error) {
	source, err := evidence.Open(target, a.ledgerDir)
	if err != nil {
		return nil, err
	}
	return claims.Draft(source, dir)
}
