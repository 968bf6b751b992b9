package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/claims"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/evidence/report"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/transports/userfile"
)

type reportFlags struct {
	out    string
	signer verifier
	report.Options
}

func (a *app) reportCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report TARGET... --out FILE.html",
		Short: "Write trials, or a paper, as one HTML page that needs nothing else",
		Long: `Verify trials and write a page that begins with their answer, as "custody compare"
gives it, and then has every case with its roles side by side and their raw output.

TARGET may instead be one paper's bundle, or one claims file. The page then begins
with the claims, tables and figures, and each number leads to its query and its rows.

The page makes no request. An audit's page holds source text.`,
		Example: `  custody report t1 --out t1.html
  custody report before after --out change.html
  custody report paper.custody --out paper.html --key author.pub`,
		Args: takesTargets,
		RunE: func(cmd *cobra.Command, args []string) error {
			if extension := strings.ToLower(filepath.Ext(f.out)); extension != ".html" && extension != ".htm" {
				return usageError(cmd, errors.New("--out must name a file that ends in .html"))
			}
			isPaper := slices.ContainsFunc(args, holdsClaims)
			if isPaper && len(args) > 1 {
				return usageError(cmd, errors.New("a paper's bundle or a claims file is a page of its own; give no other target with it"))
			}
			if err := f.signer.load(cmd.Flags()); err != nil {
				return err
			}
			if isPaper {
				return a.reportPaper(args[0], &f)
			}
			return a.reportTrials(args, &f)
		},
	}
	cmd.Flags().StringVar(&f.out, "out", "", "the `FILE` to write")
	f.signer.addTrust(cmd.Flags())
	addAllowSecret(cmd.Flags(), &f.AllowSecrets)
	return cmd
}

func (a *app) reportTrials(targets []string, f *reportFlags) error {
	trials, err := a.verifyAll(targets, &f.signer)
	if err != nil {
		return err
	}
	rows, err := writeReport(trials, f.Options, f.out)
	if err != nil {
		return err
	}
	// The page's status is that of its first trial that is not complete.
	worst := trials[max(slices.IndexFunc(trials, func(t report.Trial) bool { return t.Trial.Status() != ledger.StatusComplete }), 0)]
	written := map[string]any{"path": f.out, "status": worst.Trial.Status(), "trial": worst.Trial.Header.Trial, "rows": rows}
	state := "the trial is " + worst.Trial.Status()
	if len(trials) > 1 {
		state = worst.Name + " is " + worst.Trial.Status()
		if worst.Trial.Status() == ledger.StatusComplete {
			state = "all trials are complete"
		}
	}
	return cmp.Or(a.printEither(written, "wrote %s (%d rows; %s)\n", f.out, rows, state), statusCode(worst.Result))
}

// verifyAll gives each trial the name that a query would.
func (a *app) verifyAll(targets []string, signer *verifier) (trials []report.Trial, _ error) {
	sources, err := a.openEvidence(targets)
	if err != nil {
		return nil, err
	}
	db := query.Load(sources)
	if err := db.Check(); err != nil {
		return nil, err
	}
	for _, name := range db.Names() {
		verified, err := db.Verified(name)
		if err == nil && signer.policy != nil {
			err = verified.RequireSigner(signer.policy)
		}
		if err != nil {
			return nil, err
		}
		trials = append(trials, report.Trial{Name: name, Verified: verified})
	}
	return trials, nil
}

func writeReport(trials []report.Trial, opts report.Options, path string) (rows int64, _ error) {
	var sources []string
	for _, t := range trials {
		sources = append(sources, t.Source.Path)
	}
	if err := checkPagePath(path, sources); err != nil {
		return 0, err
	}
	page, err := report.Build(trials, opts)
	if err != nil {
		return 0, err
	}
	return page.Rows(), userfile.Replace(path, func(w io.Writer) error { return page.Write(w, nil) })
}

func checkPagePath(path string, sources []string) error {
	if err := evidence.CheckOutside(path, sources...); err != nil {
		return err
	}
	return userfile.CheckOwn(path, report.Mark)
}

// reportPaper writes nothing of evidence that does not verify. A claim that fails is shown as such.
func (a *app) reportPaper(path string, f *reportFlags) error {
	v := checkPaper(path, &f.signer)
	if v.Status == statusInvalid {
		fmt.Fprintln(a.stderr, "custody:", safe(v.Error))
		return exitRefused
	}
	if err := checkPagePath(f.out, v.Ledger.Sources()); err != nil {
		return err
	}
	page, err := v.Ledger.Page(f.Options)
	if err != nil {
		return err
	}
	if err := userfile.Replace(f.out, page.Write); err != nil {
		return err
	}
	written := map[string]any{"path": f.out, "status": v.Status, "rows": page.Rows()}
	if err := a.printEither(written, "wrote %s (%d rows; the paper is %s)\n", f.out, page.Rows(), v.Status); err != nil || v.Status == claims.Supported {
		return err
	}
	return exitGate
}
