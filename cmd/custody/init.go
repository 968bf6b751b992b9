package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/custody/custody/recipes"
)

func (a *app) initCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:     "init [KIND]",
		Short:   "Write a commented recipe that runs",
		Long:    "Write a commented recipe of a kind: command (the default) or juliet.",
		Example: "  custody init\n  custody run recipe.toml",
		Args:    takes(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			text, err := recipes.Template(append(args, "command")[0])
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
			a.say("Wrote %s. To run it: custody run %[1]s", out)
			return nil
		},
	}
	cmd.Flags().StringVar(&out, "out", "recipe.toml", "the `FILE` to write, or - for standard output")
	return cmd
}
