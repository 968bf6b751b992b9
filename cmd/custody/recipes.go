package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/custody/custody/recipes"
)

func (a *app) recipesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "recipes [NAME]",
		Short:   "List the built-in recipes, or print one",
		Example: "  custody recipes\n  custody recipes checked-add",
		Args:    takes(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				recipe, err := recipes.Load(args[0])
				if err != nil {
					return err
				}
				if a.json {
					return a.printJSON(map[string]any{"recipe": recipe, "text": recipe.Text()})
				}
				_, err = fmt.Fprint(a.stdout, safeLines(recipe.Text()))
				return err
			}
			all, err := recipes.Builtin()
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"recipes": all})
			}
			rows := [][]string{{"NAME", "KIND", "DESCRIPTION"}}
			for _, recipe := range all {
				rows = append(rows, []string{recipe.Name, recipe.Kind, recipe.Description})
			}
			a.table(rows)
			return nil
		},
	}
}
