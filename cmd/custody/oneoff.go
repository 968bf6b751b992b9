package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
)

// oneOffFlags are those of run that stand for keys of a recipe.
var oneOffFlags = []string{"output", "exclude", "allow-secret", "timeout", "memory", "scratch", "mount", "gpus"}

func addOneOffFlags(flags *pflag.FlagSet, oneOff *recipes.OneOff) {
	flags.StringArrayVar(&oneOff.Outputs, "output", nil, "fail unless the command writes this `FILE`, folder or glob")
	flags.StringArrayVar(&oneOff.Exclude, "exclude", nil, "leave the files that match `GLOB` out of the command's folder; one with no slash matches at any depth")
	flags.StringArrayVar(&oneOff.AllowSecrets, "allow-secret", nil, "give the command this `FILE` of secrets, such as .env, which is otherwise left out")
	flags.StringVar(&oneOff.Timeout, "timeout", "", "the `TIME` that the command may take (default 24h) or, with --retry, each run")
	flags.StringArrayVar(&oneOff.Mounts, "mount", nil, "pin the installation at `PATH`, such as a conda environment, and show it there with its bin first on the PATH")
	flags.IntVar(&oneOff.GPUs, "gpus", 0, "give the command `N` GPUs")
	flags.StringVar(&oneOff.Memory, "memory", "", "the `SIZE` of memory that the command may use (default 8GiB)")
	flags.StringVar(&oneOff.Scratch, "scratch", "", "the `SIZE` of the folder's copy and all that the command writes (default 4GiB)")
}

func (a *app) oneOffRecipe(oneOff recipes.OneOff) (*recipes.Recipe, error) {
	if err := a.checkStdin(); err != nil {
		return nil, err
	}
	recipe, err := oneOff.Recipe()
	if err == nil && len(recipe.LeftOut()) > 0 {
		a.warn("left out, since they hold secrets: " + clip(strings.Join(recipe.LeftOut(), ", "), 1000) + "; --allow-secret FILE gives one to the command")
	}
	return recipe, err
}

// printOutcome shows how a one-off command ended and what it wrote, after what it printed unless that was shown live.
func (a *app) printOutcome(result *replay.Result, live *liveOutput) error {
	return (&evidence.Verified{Result: result}).Rows(func(row *evidence.Row) error {
		printed := cmp.Or(row.BlockedBy(), row.Observation())
		for _, stream := range [...]string{record.Stdout, record.Stderr} {
			if err := live.showRecorded(printed, stream); err != nil {
				return err
			}
		}
		live.end()
		if row.Note != "" {
			fmt.Fprintln(a.stderr, safe(row.Note))
		}
		a.printf("\n")
		a.table(append([][]string{{"outcome", tableRow(row)[2]}}, fileRows(row.Files)...))
		if slices.ContainsFunc(row.Files, func(file record.OutputFile) bool { return file.Problem == "" }) {
			a.say("it wrote to a copy of this folder; `custody replay %s --out DIR` gives you the files", result.Trial.Header.Trial)
		}
		limits := limitsHit{}
		limits.add(row)
		for _, advice := range limits.advice(oneOffLimits) {
			a.warn(advice)
		}
		return nil
	})
}

// fileRows names a run's first files, each with its size or its problem.
func fileRows(files []record.OutputFile) (rows [][]string) {
	const most = 10
	for _, file := range files[:min(len(files), most)] {
		if file.Problem != "" {
			rows = append(rows, []string{"not kept", file.Path + ": " + file.Problem})
		} else {
			rows = append(rows, []string{"kept", file.Path + " (" + byteSize(file.Size) + ")"})
		}
	}
	if len(files) > most {
		rows = append(rows, []string{"", fmt.Sprintf("and %d more files", len(files)-most)})
	}
	return rows
}
