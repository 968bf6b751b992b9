// Command custody is an evidence ledger for experiments.
//
// This package holds flags, wiring and printing, and no rules.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/custody/custody/capture"
	_ "github.com/custody/custody/cmd/custody/internal/heap" // for its settings of the collector
	"github.com/custody/custody/recipes"
)

// exitCode ends a command that has already said all there is to say.
type exitCode int

const (
	exitRefused    exitCode = 1 // usage, schema, digest, runtime, tampering
	exitIncomplete exitCode = 2
	exitGate       exitCode = 3 // a gate that the user asked for failed
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// app is the flags that every command takes, and where it prints.
type app struct {
	ledgerDir, cacheDir string
	json, quiet         bool

	stdout, stderr io.Writer
}

func main() {
	stdout := &checkedWriter{Writer: os.Stdout}
	a := &app{stdout: stdout, stderr: os.Stderr}
	err := a.root().Execute()
	os.Exit(a.report(cmp.Or(stdout.err, err)))
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "custody",
		Short: "An evidence ledger for experiments",
		Long: `custody records an experiment's plan before anything runs, seals every raw
observation, and lets anyone recompute each verdict offline.

Exit codes: 0 complete or verified (failed assertions included), 1 refused or
invalid, 2 incomplete, 3 a gate that you asked for failed.`,
		Example:       "  custody demo\n  custody run checked-add --trial first\n  custody verify first",
		Version:       capture.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseRepeats(cmd, os.Args[1:]); err != nil {
				return err
			}
			return refuseEmpty(cmd.Flags(), "ledger", "trial", "continue-from", "reuse", "retry", "image")
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.ledgerDir, "ledger", ".custody", "the ledger's `DIR`")
	flags.StringVar(&a.cacheDir, "cache", "", "the `DIR` for images and staged inputs (default $CUSTODY_CACHE, or the user's cache)")
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no progress")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		a.json = a.json || slices.Contains(os.Args, "--json") // the parser stopped before it
		return usageError(cmd, err)
	})

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	cobra.EnableCommandSorting = false
	cobra.EnableTraverseRunHooks = true // a command's own checks come on top of the root's
	group("Start",
		a.demoCommand(),
		a.doctorCommand(),
		a.modelsCommand(),
		a.initCommand(),
		a.recipesCommand(),
		a.imageCommand(),
	)
	group("Record",
		a.planCommand(),
		a.runCommand(),
		a.shardCommand(),
		a.auditCommand(),
	)
	group("Check",
		a.verifyCommand(),
		a.showCommand(),
		a.logCommand(),
		a.unpackCommand(),
		a.replayCommand(),
		a.queryCommand(),
		a.compareCommand(),
		a.diffCommand(),
		a.reproduceCommand(),
		a.evalCommand(),
	)
	group("Publish",
		a.packCommand(),
		a.exportCommand(),
		a.keygenCommand(),
		a.signCommand(),
		a.claimsCommand(),
		a.reportCommand(),
	)
	root.AddCommand(a.versionCommand(), manCommand())
	return root
}

// report prints a command's error, and returns its exit code.
func (a *app) report(err error) int {
	if err == nil {
		return 0
	}
	if code, said := errors.AsType[exitCode](err); said {
		return int(code)
	}
	fmt.Fprintln(a.stderr, "custody:", safeLines(strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n\t", "\n  "))) // cobra indents its suggestions
	if a.json {
		_ = a.printJSON(map[string]string{"status": "refused", "error": err.Error()}) // the message is on stderr already
	}
	return int(exitRefused)
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s\nsee `%s --help`", err, cmd.UseLine(), cmd.CommandPath())
}

// refuseEmpty keeps an unset variable, as in --key "$KEY", from passing for an absent flag.
func refuseEmpty(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		if !flags.Changed(name) {
			continue
		}
		values := []string{flags.Lookup(name).Value.String()}
		if list, isList := flags.Lookup(name).Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		if slices.Contains(values, "") {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// takes requires from least to most arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, errors.New("an argument is missing"))
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}

// cache is the cache folder, which only commands that run things may need.
func (a *app) cache() (string, error) {
	if a.cacheDir != "" {
		return a.cacheDir, nil
	}
	return recipes.DefaultCache()
}
