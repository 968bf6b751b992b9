package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/claims"
	"github.com/custody/custody/ledger"
)

type claimsFlags struct {
	outs, embeds []string
	format       string
	assets       string
	pin, check   bool
	signer       verifier
}

func (a *app) claimsCommand() *cobra.Command {
	var f claimsFlags
	cmd := &cobra.Command{
		Use:   "claims FILE",
		Short: "Check a paper's claims against their evidence, and write its numbers, tables and figures",
		Long: `Verify the evidence that a claims file names, work out its values, tables and
figures, evaluate each claim's check, and find circular support, all offline.
FILE may also be a paper's bundle, from "custody export claims.toml".

--assets writes NAME.tex and NAME.csv for each table, and NAME.pdf, NAME.svg and
NAME.csv for each figure.
--out writes the claim ledger as Markdown (.md), JSON, HTML or LaTeX macros (.tex).
--embed renews the claims between these two lines of a hand-written Markdown file:

  <!-- custody claims: begin -->
  <!-- custody claims: end -->

It exits 3 unless all is supported and, with --check, every output is current.`,
		Example: `  custody claims claims.toml
  custody claims claims.toml --pin --out CLAIMS.md --out paper/numbers.tex --assets paper/assets
  custody claims claims.toml --check --out CLAIMS.md --assets paper/assets --embed README.md
  custody claims paper.custody --assets figures`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd.Flags(), "assets"); err != nil {
				return err
			}
			if err := f.validate(a.json); err != nil {
				return usageError(cmd, err)
			}
			if err := f.signer.load(cmd.Flags()); err != nil {
				return err
			}
			return a.claims(args[0], &f)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.outs, "out", nil, "write the claim ledger to `FILE`, in the format of its extension; may be repeated")
	flags.StringArrayVar(&f.embeds, "embed", nil, "renew the marked blocks of claims in the Markdown `FILE`; may be repeated")
	flags.StringVar(&f.format, "format", "", "the `FORMAT` of --out, or else of standard output: markdown, json, html or latex")
	flags.StringVar(&f.assets, "assets", "", "write the tables and figures into the folder `DIR`")
	flags.BoolVar(&f.check, "check", false, "write nothing, and fail if a file of --out, --embed or --assets is stale")
	flags.BoolVar(&f.pin, "pin", false, "write each piece of evidence's present receipt into the claims file")
	f.signer.addTrust(flags)
	return cmd
}

func (f *claimsFlags) validate(json bool) error {
	switch {
	case f.check && f.pin:
		return errors.New("--check writes nothing, so it does not go with --pin")
	case json && f.printsLedger() && f.format != "json":
		return errors.New("--json and --format both ask for standard output; add --out")
	}
	return nil
}

func (f *claimsFlags) printsLedger() bool { return f.format != "" && len(f.outs) == 0 }

func (a *app) claims(path string, f *claimsFlags) error {
	if _, err := evidence.Open(path, a.ledgerDir); err == nil && !ledger.IsBundle(path) {
		return fmt.Errorf("%s is a trial; `custody init claims %[1]s` writes a claims file for it", path)
	}
	file, err := claims.Load(path)
	if err == nil && f.pin {
		err = a.pin(file)
	}
	if err != nil {
		return err
	}
	ledger, err := file.Evaluate(f.signer.policy)
	if err != nil {
		return err
	}
	stale, err := a.updateOutputs(ledger, f)
	if err != nil {
		return err
	}
	stale = append(stale, ledger.Stale...)
	if err := a.printLedger(ledger, f, stale); err != nil {
		return err
	}
	if len(stale) > 0 || ledger.Status != claims.Supported {
		return exitGate
	}
	return nil
}

func (a *app) pin(file *claims.File) error {
	pins, err := file.Pin()
	for _, pin := range pins {
		if pin.Old != "" {
			a.warn(fmt.Sprintf("evidence %s is another trial than before: its pin %s was replaced", pin.Name, pin.Old))
		}
		a.say("pinned %s to %s", pin.Name, pin.New)
	}
	return err
}

func (f *claimsFlags) outputs(ledger *claims.Ledger) (outputs []*claims.Output, err error) {
	if f.assets != "" {
		if outputs, err = ledger.Assets(f.assets); err != nil {
			return nil, err
		}
	}
	for i, path := range slices.Concat(f.outs, f.embeds) {
		var output *claims.Output
		if i < len(f.outs) {
			output, err = ledger.Output(path, f.format)
		} else {
			output, err = ledger.Embed(path)
		}
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(outputs, output.Clashes) {
			return nil, fmt.Errorf("%s would be written twice, with different contents; name another file", path)
		}
		outputs = append(outputs, output)
	}
	for _, output := range outputs {
		if output.Refusal != nil && !f.check {
			return nil, output.Refusal
		}
	}
	return outputs, nil
}

// updateOutputs writes nothing until every output is known to be sound. With --check it returns the stale ones.
func (a *app) updateOutputs(ledger *claims.Ledger, f *claimsFlags) (stale []string, err error) {
	outputs, err := f.outputs(ledger)
	if err != nil {
		return nil, err
	}
	switch {
	case f.assets != "" && len(ledger.Exhibits()) == 0:
		a.warn("--assets has nothing to write: the claims have no [table] and no [figure]")
	case f.check && len(outputs) == 0:
		a.warn("--check compared no file; name the committed ones with --out, --embed and --assets")
	}
	for _, output := range outputs {
		switch {
		case !output.Stale && (f.check || !output.Redrawn):
			a.say("%s is current", output.Path)
		case f.check:
			stale = append(stale, output.Path)
			fmt.Fprintf(a.stderr, "custody: %s is stale; the same command without --check renews it\n", safe(output.Path))
		default:
			if err := output.Save(); err != nil {
				return nil, err
			}
			a.say("wrote %s", output.Path)
		}
	}
	return stale, nil
}
