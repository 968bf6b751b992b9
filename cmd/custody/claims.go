package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence/claims"
)

type claimsFlags struct {
	outs, embeds []string
	format       string
	pin, check   bool
	signer       verifier
}

func (a *app) claimsCommand() *cobra.Command {
	var f claimsFlags
	cmd := &cobra.Command{
		Use:   "claims FILE",
		Short: "Check a paper's claims against their evidence, and write the claim ledger",
		Long: `Verify the evidence that a claims file names, evaluate each claim's check on the
recomputed metrics, and find circular support, all offline.

--out writes the claim ledger as Markdown (.md), JSON, HTML or LaTeX macros (.tex).
--embed renews the claims between these two lines of a hand-written Markdown file:

  <!-- custody claims: begin -->
  <!-- custody claims: end -->

It exits 3 unless every claim is supported and, with --check, every output is current.`,
		Example: `  custody claims claims.toml
  custody claims claims.toml --pin --out CLAIMS.md --out paper/numbers.tex --embed README.md
  custody claims claims.toml --check --out CLAIMS.md --embed README.md`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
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
	flags.BoolVar(&f.check, "check", false, "write nothing, and fail if a file of --out or --embed is stale")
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

// updateOutputs writes nothing until every output is known to be sound. With --check it returns the stale ones.
func (a *app) updateOutputs(ledger *claims.Ledger, f *claimsFlags) (stale []string, err error) {
	outputs := make([]*claims.Output, len(f.outs)+len(f.embeds))
	for i, path := range append(f.outs, f.embeds...) {
		if i < len(f.outs) {
			outputs[i], err = ledger.Output(path, f.format)
		} else {
			outputs[i], err = ledger.Embed(path)
		}
		if err != nil {
			return nil, err
		}
	}
	if f.check && len(outputs) == 0 {
		a.warn("--check compared no file; name the committed ones with --out and --embed")
	}
	for _, output := range outputs {
		switch {
		case !output.Stale:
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

func (a *app) printLedger(ledger *claims.Ledger, f *claimsFlags, stale []string) error {
	for _, c := range ledger.Claims {
		for _, warning := range c.Warnings {
			a.warn("claim " + c.ID + ": " + warning)
		}
	}
	switch {
	case a.json:
		return a.printJSON(struct {
			Ledger *claims.Ledger `json:",embed"`
			Stale  []string       `json:"stale"`
		}{ledger, stale})
	case f.printsLedger():
		rendered, err := ledger.Render(f.format)
		if err == nil {
			_, err = a.stdout.Write(rendered)
		}
		return err
	}
	for _, c := range ledger.Claims {
		a.printClaim(c)
	}
	for _, advisory := range ledger.Advisories {
		a.printf("advisory: %s\n", advisory.Message)
	}
	a.printf("%s\n", ledger.Tally())
	return nil
}

func (a *app) printClaim(c *claims.Claim) {
	a.printf("%s  %s\n  %s\n", c.ID, c.Status, c.Text)
	var rows [][]string
	add := func(name, text string) {
		if text != "" {
			rows = append(rows, []string{"  " + name, text})
		}
	}
	for _, reason := range c.Reasons {
		add("because", reason)
	}
	add("limits", c.Limits)
	add("check", strings.Join(strings.Fields(c.Check), " "))
	add("depends on", strings.Join(c.DependsOn, ", "))
	for _, e := range c.Evidence {
		if e.Receipt == "" {
			add("evidence", e.Name+": "+e.Status)
			continue
		}
		add("evidence", fmt.Sprintf("%s: %s, receipt %s", e.Name, e.Status, e.Receipt))
		add("", "labels: "+e.LabelList()+"; excluded: "+e.Exclusions())
		add("", "other trials on the same inputs: "+e.Attempts())
	}
	a.table(append(rows, nil))
}
