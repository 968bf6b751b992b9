package main

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/report"
	"github.com/custody/custody/transports/userfile"
)

func (a *app) reportCommand() *cobra.Command {
	var out string
	var signer verifier
	var allowed []string
	cmd := &cobra.Command{
		Use:   "report TARGET --out FILE.html",
		Short: "Write a trial as one HTML page that needs nothing else",
		Long: `Verify a trial and write a page with its summary, charts and a table of every
verdict: raw output beside what was expected, or a finding with its code, trace,
votes and transcript. The page makes no request. An audit's page holds source text.`,
		Example: "  custody report t1 --out t1.html\n  custody report paper.custody --out paper.html --key author.pub",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if extension := strings.ToLower(filepath.Ext(out)); extension != ".html" && extension != ".htm" {
				return usageError(cmd, errors.New("--out must name a file that ends in .html"))
			}
			if err := signer.load(cmd.Flags()); err != nil {
				return err
			}
			verified, err := a.verified(args[0])
			if err == nil && signer.policy != nil {
				err = verified.RequireSigner(signer.policy)
			}
			if err == nil {
				err = verified.CheckExcerpts(report.ShownBytes, allowed)
			}
			if err == nil {
				err = writeReport(verified, out)
			}
			if err != nil {
				return err
			}
			written := map[string]any{"path": out, "status": verified.Trial.Status(), "trial": verified.Trial.Header.Trial, "rows": verified.Summary.Verdicts.Count}
			return cmp.Or(a.printEither(written, "wrote %s (%d rows; the trial is %s)\n", out, written["rows"], written["status"]), statusCode(verified.Result))
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `FILE` to write")
	signer.addTrust(cmd.Flags())
	addAllowSecret(cmd.Flags(), &allowed)
	return cmd
}

func writeReport(verified *evidence.Verified, path string) error {
	if err := evidence.CheckOutside(path, verified.Source.Path); err != nil {
		return err
	}
	if err := userfile.CheckOwn(path, report.Mark); err != nil {
		return err
	}
	return userfile.Replace(path, func(w io.Writer) error { return report.Write(w, verified) })
}
