package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/claims"
	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/evidence/published"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/userfile"
)

//go:embed demo.paper.toml
var demoPaper []byte

// demo goes from a recipe to a paper's bundle.
type demo struct {
	*app
	flags producerFlags
	out   string
	// canRun is false on systems where custody only reads evidence.
	canRun bool

	trial *evidence.Verified
}

func (a *app) demoCommand() *cobra.Command {
	d := demo{canRun: runtime.GOOS == "linux"}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Go from a small benchmark to a paper's evidence, with no download",
		Long: `Time two ways of sorting, refuse a forged result and replay a recorded audit. End
with a comparison, a figure, a page and one file that verifies. Running needs
Linux and gcc; on other systems the demo starts from a published trial instead.`,
		Example: "  custody demo",
		Args:    takes(0, 0),
		RunE:    func(*cobra.Command, []string) error { return d.play(a) },
	}
	d.flags.addTrial(cmd.Flags())
	cmd.Flags().StringVar(&d.out, "out", "", "the `DIR` for the paper's bundle, figure and page (default: demo, in the ledger)")
	return cmd
}

func (d *demo) play(a *app) error {
	d.app = a
	if a.json {
		d.app = d.silent()
	}
	d.out = cmp.Or(d.out, filepath.Join(a.ledgerDir, "demo"))
	for _, step := range []func() error{d.record, d.forge, d.replay, d.compare, d.publish, d.verify} {
		if err := step(); err != nil {
			return err
		}
	}
	if !a.json {
		return nil
	}
	return a.printJSON(struct {
		Summary summary `json:",embed"`
		Out     string  `json:"out"`
	}{summarize(d.trial.Result), d.out})
}

// silent is for the steps of other commands, whose own notes would crowd the demo.
func (d *demo) silent() *app {
	return &app{ledgerDir: d.ledgerDir, cacheDir: d.cacheDir, quiet: true, stdout: io.Discard, stderr: d.stderr}
}

func (d *demo) path(name string) string { return filepath.Join(d.out, name) }

func verifyPublished(name string) (*evidence.Verified, error) {
	files, err := fs.Sub(published.Trials, name)
	if err != nil {
		return nil, err
	}
	return evidence.FromFS("evidence/published/"+name, files).Verify()
}

func (d *demo) record() (err error) {
	if d.canRun {
		d.printf("1. Run: time qsort and a radix sort in turns, check every result, and seal the trial.\n\n")
		d.trial, err = d.runSorts()
	} else {
		d.printf("1. Running needs Linux, so this is a published trial: an addition with and without a check for overflow.\n\n")
		d.trial, err = verifyPublished("juliet-uint32-add-v1")
	}
	if err != nil {
		return err
	}
	if err := statusCode(d.trial.Result); err != nil {
		return cmp.Or(d.show(d.trial), err)
	}
	d.printIdentity(d.trial.Result)
	return nil
}

func (d *demo) runSorts() (*evidence.Verified, error) {
	result, err := d.produce(&d.flags, func(ctx context.Context, opts recipes.Options) (*replay.Result, error) {
		recipe, err := recipes.Load("two-sorts")
		if err != nil {
			return nil, err
		}
		opts.Monitor = nil
		return recipe.Run(ctx, opts)
	})
	if err != nil {
		return nil, err
	}
	return d.verified(result.Dir)
}

// flattering finds the metric that a forger would change, in either of the demo's trials.
var flattering = lazy.Regexp(`("role\.radix\.elapsed_ns\.median"|"expected"):[0-9.]+`)

func (d *demo) forge() error {
	d.printf("\n2. Forge: in a copy, improve a result and repair the digest that covers it.\n\n")
	dir, err := os.MkdirTemp("", "custody-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, d.trial.Trial.FS()); err != nil {
		return err
	}
	receipt, err := os.ReadFile(filepath.Join(dir, "receipt.json"))
	if err != nil {
		return err
	}
	forged := flattering().ReplaceAll(receipt, []byte("${1}:0"))
	err = errors.Join(
		os.WriteFile(filepath.Join(dir, "receipt.json"), forged, 0o644),
		os.WriteFile(filepath.Join(dir, "COMPLETE"), []byte(ledger.Sum(forged)+"\n"), 0o644))
	if err != nil {
		return err
	}
	if _, err = evidence.FromFS("the forged copy", os.DirFS(dir)).Verify(); err == nil {
		return errors.New("the forged copy verified, which is a fault in custody")
	}
	d.printf("refused: %s\n", err)
	return nil
}

func (d *demo) replay() error {
	d.printf("\n3. Replay: model calls are evidence too. This is a security audit, from a real model's recorded answers.\n\n")
	sample, err := verifyPublished("audit-sample")
	if err != nil {
		return err
	}
	d.printFindingsOf(sample.Result)
	d.printf("%s calls, with no model running, gave the audit's files in %s\n", sample.Summary.Metrics["model_calls"], d.path("audit"))
	return d.silent().writeOutputs(d.path("audit"), sample.Result)
}

func (d *demo) compare() error {
	d.printf("\n4. Compare the roles, from the raw records.\n")
	if _, err := d.trial.Export(d.path("trial.custody"), evidence.ExportOptions{}); err != nil {
		return err
	}
	trials, err := d.openEvidence([]string{d.path("trial.custody")})
	if err != nil {
		return err
	}
	comparison, err := compare.Compare(trials, compare.Options{MostListed: shownCases})
	if err != nil {
		return err
	}
	comparison.Notes = nil // step 1 has warned of a busy machine
	d.printSections(comparison)
	return nil
}

func (d *demo) publish() error {
	d.printf("\n5. Publish: take a paper's numbers, table and figure from the trial.\n\n")
	file := d.path("paper.toml")
	if err := d.writeClaims(file); err != nil {
		return err
	}
	quiet := d.silent()
	if err := quiet.claims(file, &claimsFlags{assets: d.out}); err != nil {
		return cmp.Or(d.claims(file, &claimsFlags{}), err) // aloud, to say which claim failed
	}
	if _, err := quiet.exportPaper(file, &exportFlags{format: "bundle", out: d.path("paper.custody")}); err != nil {
		return err
	}
	if err := quiet.reportPaper(d.path("paper.custody"), &reportFlags{out: d.path("paper.html")}); err != nil {
		return err
	}
	d.table([][]string{
		{d.path("times.svg"), "the figure; also as PDF, beside the table for LaTeX"},
		{d.path("paper.html"), "a page in which each number leads to its rows"},
		{d.path("paper.custody"), "the one file to publish"},
	})
	return nil
}

func (d *demo) writeClaims(file string) (err error) {
	text := demoPaper
	if !d.canRun {
		if text, err = d.draftClaims(d.path("trial.custody"), d.out); err != nil {
			return err
		}
	}
	if old, err := os.ReadFile(file); err == nil && len(old) > 0 && !bytes.Equal(old, text) {
		return &userfile.ForeignError{Path: file}
	}
	return userfile.Write(file, text)
}

func (d *demo) verify() error {
	d.printf("\n6. Verify that file offline, as `custody verify %s` does.\n\n", d.path("paper.custody"))
	paper := checkPaper(d.path("paper.custody"), &verifier{})
	if paper.Status != claims.Supported {
		return errors.New("the demo's paper is " + paper.Status + ", which is a fault in custody")
	}
	for _, claim := range paper.Ledger.Claims {
		d.printf("%s\n", claim.Text)
	}
	d.printf("%s\n\nNext: `custody init` writes a recipe for your own folder.\n", paper.Ledger.Tally())
	return nil
}
