package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/custody/custody/capture"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/release"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
	"github.com/custody/custody/recipes/audit"
)

// companionFlags are those of the small trials that go with audits.
type companionFlags struct{ trial, out string }

func (f *companionFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.trial, "trial", "", "the `ID` of the trial (default: a new one)")
	flags.StringVar(&f.out, "out", "", "write result.json and report.md to `DIR`")
}

func addDeploymentFlags(flags *pflag.FlagSet, d *audit.Deployments) {
	flags.StringVar(&d.File, "deployments", "", "the TOML `FILE` that lists what runs where")
	flags.StringArrayVar(&d.Services, "service", nil, "look only at the service `NAME`")
	flags.StringArrayVar(&d.Environments, "environment", nil, "look only at the environment `NAME`")
}

// companion records a trial, and ends with what show makes of its result: a table, and whether a gate failed.
func companion[Result any](a *app, f companionFlags,
	run func(context.Context, capture.Options) (*replay.Result, error), show func(*Result) (table [][]string, failed bool),
) error {
	trial, err := a.produce(&producerFlags{trial: f.trial, transport: transports[0]}, func(ctx context.Context, opts recipes.Options) (*replay.Result, error) {
		return run(ctx, opts.Options)
	})
	if err == nil && f.out != "" {
		err = a.writeOutputs(f.out, trial)
	}
	if err != nil {
		return err
	}
	table, failed := show(trial.Value.(*Result))
	if a.json {
		err = a.printJSON(summarize(trial))
	} else {
		for i, column := range table[0] {
			table[0][i] = strings.ToUpper(column)
		}
		if len(table) > 1 {
			a.table(append(table, nil))
		}
		a.printIdentity(trial)
		a.printMetrics(trial.Summary.Metrics, false)
		a.printGaps(trial)
	}
	if err == nil && failed {
		return exitGate
	}
	return cmp.Or(err, statusCode(trial))
}

func (a *app) surfaceCommand() *cobra.Command {
	var f companionFlags
	var options audit.Options
	cmd := &cobra.Command{
		Use:     "surface REPO",
		Short:   "List the unauthenticated, debug and privileged routes of Flask, FastAPI and Django",
		Example: "  custody audit surface . --out surface",
		Args:    takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			options.Out = f.out
			return companion(a, f, func(ctx context.Context, run capture.Options) (*replay.Result, error) {
				return audit.RunSurface(ctx, args[0], options, run)
			}, func(surface *judge.Surface) ([][]string, bool) {
				table := [][]string{{"Methods", "Path", "Place", "Is"}}
				for _, r := range surface.Routes {
					if classes := r.Classes(); len(classes) > 0 {
						table = append(table, []string{strings.Join(r.Methods, ","), r.Path, fmt.Sprintf("%s:%d", r.File, r.Line), strings.Join(classes, ", ")})
					}
				}
				return table, false
			})
		},
	}
	f.add(cmd.Flags())
	addSnapshotFlags(cmd.Flags(), &options)
	return cmd
}

func (a *app) deployedCommand() *cobra.Command {
	var f companionFlags
	var deployments audit.Deployments
	var fix string
	cmd := &cobra.Command{
		Use:     "deployed REPO --fix COMMIT --deployments FILE",
		Short:   "Check that a fix is running, and that its services answer",
		Long:    "Exit 3 unless each deployment runs the fix or a later commit of the checkout REPO, and its health check answers.",
		Example: "  custody audit deployed . --fix 3f2a9c1 --deployments ../deployments.toml --service shop",
		Args:    takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			return companion(a, f, func(ctx context.Context, run capture.Options) (*replay.Result, error) {
				return audit.RunDeployed(ctx, args[0], fix, deployments, run)
			}, func(deployed *release.Deployed) ([][]string, bool) {
				return deployed.Table(), slices.ContainsFunc(deployed.Deployments, release.Verdict.Failed)
			})
		},
	}
	f.add(cmd.Flags())
	addDeploymentFlags(cmd.Flags(), &deployments)
	cmd.Flags().StringVar(&fix, "fix", "", "the `COMMIT` that mends the fault")
	return cmd
}

func (a *app) impactCommand() *cobra.Command {
	var f companionFlags
	var deployments audit.Deployments
	var gate bool
	cmd := &cobra.Command{
		Use:     "impact ADVISORY... --deployments FILE",
		Short:   "Find the services, environments and images that OSV advisories touch",
		Long:    "Hold OSV advisories, one in each JSON file, against each deployment's CycloneDX SBOM. Nothing is contacted.",
		Example: "  custody audit impact GHSA-462w-v97r-4m45.json --deployments deployments.toml",
		Args:    takes(1, math.MaxInt),
		RunE: func(_ *cobra.Command, args []string) error {
			return companion(a, f, func(ctx context.Context, run capture.Options) (*replay.Result, error) {
				return audit.RunImpact(ctx, args, deployments, run)
			}, func(impact *release.Impact) ([][]string, bool) {
				return impact.Table(), gate && slices.ContainsFunc(impact.Deployments, release.Exposure.Exposed)
			})
		},
	}
	f.add(cmd.Flags())
	addDeploymentFlags(cmd.Flags(), &deployments)
	cmd.Flags().BoolVar(&gate, "fail-on-affected", false, "exit 3 if a deployment is affected, or may be")
	return cmd
}
