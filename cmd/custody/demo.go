package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/published"
	"github.com/custody/custody/evidence/report"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
	"github.com/custody/custody/recipes/audit"
	"github.com/custody/custody/transports/userfile"
)

//go:embed demo.claims.toml
var demoClaims []byte

// demo is one pass through the cycle.
type demo struct {
	*app
	flags producerFlags
	out   string

	addition, audit *evidence.Verified
}

func (a *app) demoCommand() *cobra.Command {
	var d demo
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Go through the whole cycle on built-in examples, with no download",
		Long: `Capture and verify a small C experiment, refuse a tampered copy, replay a recorded
audit, and end with bundles, a claim ledger and reports. Capturing needs Linux
and gcc; on other systems the demo verifies a published trial instead.`,
		Example: "  custody demo",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			if d.app = a; a.json {
				d.app = &app{ledgerDir: a.ledgerDir, cacheDir: a.cacheDir, quiet: true, stdout: io.Discard, stderr: a.stderr}
			}
			d.out = cmp.Or(d.out, filepath.Join(a.ledgerDir, "demo"))
			for _, step := range []func() error{d.capture, d.verify, d.tamper, d.replay, d.publish} {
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
			}{summarize(d.addition.Result), d.out})
		},
	}
	d.flags.addTrial(cmd.Flags())
	cmd.Flags().StringVar(&d.out, "out", "", "the `DIR` for the bundles, claims and reports (default: demo, in the ledger)")
	return cmd
}

func verifyPublished(name string) (*evidence.Verified, error) {
	files, err := fs.Sub(published.Trials, name)
	if err != nil {
		return nil, err
	}
	return evidence.FromFS("evidence/published/"+name, files).Verify()
}

func (d *demo) capture() (err error) {
	if runtime.GOOS != "linux" {
		d.printf("1. Capture needs Linux, so this is a published trial of the same experiment.\n\n")
		d.addition, err = verifyPublished("juliet-uint32-add-v1")
		return err
	}
	d.printf("1. Capture: plan checked-add, build and run both roles, and seal the trial.\n\n")
	result, err := d.produce(&d.flags, func(ctx context.Context, opts recipes.Options) (*replay.Result, error) {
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
	d.addition, err = d.verified(result.Dir)
	return err
}

func (d *demo) verify() error {
	if err := errors.Join(d.show(d.addition), statusCode(d.addition.Result)); err != nil {
		return err
	}
	d.printf("\n2. Verify: recompute every verdict from the raw records.\n")
	d.printLevels(d.addition.Levels())
	return nil
}

func (d *demo) tamper() error {
	d.printf("\n3. Tamper: in a copy, hide the failure and repair the completion marker.\n\n")
	dir, err := os.MkdirTemp("", "custody-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, d.addition.Trial.FS()); err != nil {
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
	d.printf("refused: %s\n", err)
	return nil
}

func (d *demo) replay() (err error) {
	d.printf("\n4. Replay: an audit of a sample service, from a real model's recorded answers. No model runs now.\n\n")
	if d.audit, err = verifyPublished("audit-sample"); err != nil {
		return err
	}
	result, err := audit.ResultOf(d.audit.Result)
	if err != nil {
		return err
	}
	d.printFindings(result)
	d.printf("Findings that the model refuted, rightly or not: %s. audit.html shows each answer and the code that it quotes.\n", d.audit.Summary.Metrics["refuted"])
	return d.silent().writeOutputs(filepath.Join(d.out, "audit"), d.audit.Result)
}

// silent is for the steps of other commands, whose own notes would crowd the demo.
func (d *demo) silent() *app { return &app{quiet: true, stdout: io.Discard, stderr: d.stderr} }

func (d *demo) publish() error {
	d.printf("\n5. Publish: bundle the trials, check claims against them, and write reports.\n\n")
	for name, verified := range map[string]*evidence.Verified{"add": d.addition, "audit": d.audit} {
		path := filepath.Join(d.out, name)
		if _, err := verified.Export(path+".custody", evidence.ExportOptions{}); err != nil {
			return err
		}
		if _, err := writeReport([]report.Trial{{Name: verified.Trial.Header.Trial, Verified: verified}}, report.Options{}, path+".html"); err != nil {
			return err
		}
	}
	claims := filepath.Join(d.out, "claims.toml")
	if old, err := os.ReadFile(claims); err == nil && len(old) > 0 && !bytes.Equal(old, demoClaims) {
		return &userfile.ForeignError{Path: claims}
	}
	if err := userfile.Write(claims, demoClaims); err != nil {
		return err
	}
	checker := d.silent()
	checker.stdout = d.stdout
	if err := checker.claims(claims, &claimsFlags{outs: []string{filepath.Join(d.out, "CLAIMS.md")}}); err != nil {
		return fmt.Errorf("%s: %w", claims, err)
	}
	d.printf("\nIn %s:\n", d.out)
	d.table([][]string{
		{"  add.custody, audit.custody", "bundles that `custody verify` checks anywhere, offline"},
		{"  claims.toml, CLAIMS.md", "the claims, and the claim ledger made from them"},
		{"  add.html, audit.html", "reports to open in a browser"},
		{"  audit", "the audit's result.json, report.md and result.sarif"},
	})
	d.printf("\nNext: `custody init` writes a recipe of your own.\n")
	return nil
}
