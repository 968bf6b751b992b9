package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/claims"
	"github.com/custody/custody/ledger"
)

const statusInvalid = "invalid"

// verification is what verify --json prints of one trial.
type verification struct {
	Summary summary          `json:",embed"`
	Levels  []evidence.Level `json:"levels"`
	Error   string           `json:"error,omitzero"`
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifier
	cmd := &cobra.Command{
		Use:   "verify [TARGET]",
		Short: "Recompute a trial's verdicts and receipt from its raw records, offline",
		Long: `Verify a trial, by its folder or ID, a bundle, or a whole ledger (the default).
For a paper's bundle, also work out every value, table and figure again, and exit 3
if a claim is unsupported or anything that it stores is stale.

With --key, or with --trusted-root, --identity and --issuer, the receipt must be
signed by that signer. Without them no signer is checked.

Verification opens no socket, starts no process and writes nothing. It exits 0
for complete evidence, 2 for what is intact but incomplete, and 1 otherwise.`,
		Example: "  custody verify t1\n  custody verify path/to/trial\n  custody verify t1.custody --key author.pub\n  custody verify .custody",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.load(cmd.Flags()); err != nil {
				return err
			}
			target := a.targetOrLedger(args)
			if evidence.IsLedger(target) {
				return a.verifyLedger(target, &f)
			}
			if claims.IsPaper(target) {
				return a.verifyPaper(target, &f)
			}
			source, err := evidence.Open(target, a.ledgerDir)
			if err != nil {
				return err
			}
			a.warnIfTorn(source.Journal)
			return a.verifyTrial(source, &f)
		},
	}
	flags := cmd.Flags()
	f.addTrust(flags)
	flags.StringArrayVar(&f.signatureFiles, "signature", nil, "also consider the detached signature in `FILE`; may be repeated")
	return cmd
}

func (a *app) targetOrLedger(args []string) string {
	if len(args) == 0 {
		return a.ledgerDir
	}
	return args[0]
}

func (a *app) warnIfTorn(journal *ledger.Journal) {
	if journal != nil && journal.Torn {
		a.warn("the journal ends in a torn line, left by a crash; the next run drops it")
	}
}

// check verifies one trial. If it is invalid, the first result is nil.
func (f *verifier) check(source *evidence.Source) (*evidence.Verified, verification) {
	verified, err := source.Verify()
	if err == nil && f.policy != nil {
		err = verified.RequireSigner(f.policy, f.detached...)
	}
	if err != nil {
		return nil, verification{Summary: summary{Status: statusInvalid, Trial: filepath.Base(source.Path), Path: source.Path}, Error: err.Error()}
	}
	return verified, verification{Summary: summarize(verified.Result), Levels: verified.Levels()}
}

func (a *app) verifyTrial(source *evidence.Source, f *verifier) error {
	verified, v := f.check(source)
	if a.json {
		if err := a.printJSON(v); err != nil {
			return err
		}
	}
	if verified == nil {
		fmt.Fprintln(a.stderr, "custody:", safe(v.Error))
		return exitRefused
	}
	if !a.json {
		a.printIdentity(verified.Result)
		a.printLevels(v.Levels)
		a.printMetrics(verified.Summary.Metrics, false)
		a.printGaps(verified.Result)
	}
	return statusCode(verified.Result)
}

func (a *app) printLevels(levels []evidence.Level) {
	rows := [][]string{nil}
	for _, level := range levels {
		rows = append(rows, []string{level.Name, level.State, level.Detail})
	}
	a.table(rows)
}

func (a *app) verifyLedger(dir string, f *verifier) error {
	sources, journal, err := evidence.OpenLedger(dir)
	if err != nil {
		return err
	}
	a.warnIfTorn(journal)
	var all []verification
	seen := map[string]bool{}
	for _, source := range sources {
		_, v := f.check(source)
		all, seen[filepath.Base(source.Path)] = append(all, v), true
		if journal.Last(v.Summary.Trial) == nil {
			a.warn(fmt.Sprintf("the journal does not name trial %s: it was copied in, or the journal was cut short", v.Summary.Trial))
		}
	}
	for _, entry := range journal.Entries {
		if !seen[entry.Trial] {
			seen[entry.Trial] = true
			gone := summary{Status: statusRemoved, Trial: entry.Trial, Recipe: entry.Recipe, Plan: entry.Plan}
			all = append(all, verification{Summary: gone, Error: "the journal names it, and its folder is gone"})
		}
	}
	status, code := ledger.StatusComplete, error(nil)
	rows := [][]string{{"TRIAL", "STATUS", "DETAIL"}}
	for _, v := range all {
		rows = append(rows, []string{v.Summary.Trial, v.Summary.Status, cmp.Or(append(v.Summary.Unobserved, v.Error)...)})
		if v.Summary.Status != ledger.StatusComplete {
			status, code = ledger.StatusIncomplete, exitIncomplete
		}
	}
	if slices.ContainsFunc(all, func(v verification) bool { return v.Summary.Status == statusInvalid }) {
		status, code = statusInvalid, exitRefused
	}
	if a.json {
		return cmp.Or(a.printJSON(map[string]any{"status": status, "path": dir, "trials": all}), code)
	}
	a.table(rows)
	signers := "Signers were not checked"
	if f.policy != nil {
		signers = "Every receipt had to be signed by " + f.policy.Signer()
	}
	a.printf("\nThe journal's chain of %d lines is whole. %s.\n", len(journal.Entries), signers)
	return code
}
