package main

import (
	"fmt"
	"strings"

	"github.com/custody/custody/evidence/claims"
)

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
	a.printJudgement(ledger)
	return nil
}

func (a *app) printJudgement(ledger *claims.Ledger) {
	for _, c := range ledger.Claims {
		a.printClaim(c)
	}
	for _, v := range ledger.Values {
		if v.SQL != "" || v.Problem != "" {
			a.printValue(v)
		}
	}
	for _, x := range ledger.Exhibits() {
		a.printExhibit(x)
	}
	for _, advisory := range ledger.Advisories {
		a.printf("advisory: %s\n", advisory.Message)
	}
	for _, difference := range ledger.Stale {
		a.printf("stale: %s\n", difference)
	}
	a.printf("%s\n", ledger.Tally())
}

// details are the indented lines beneath a claim, a value, a table or a figure.
type details [][]string

func (d *details) add(name string, texts ...string) {
	for _, text := range texts {
		if text != "" {
			*d = append(*d, []string{"  " + name, strings.Join(strings.Fields(text), " ")})
		}
	}
}

func (d *details) addOrigin(o claims.Origin) {
	d.add("sql", o.Statement())
	d.add("where", o.Condition())
	if o.Rows != nil {
		d.add("rows", o.Rows.String())
	}
}

func (a *app) printClaim(c *claims.Claim) {
	a.printf("%s  %s\n  %s\n", c.ID, c.Status, c.Text)
	var d details
	d.add("because", c.Reasons...)
	d.add("note", c.Notes...)
	d.add("limits", c.Limits)
	d.add("typed", strings.Join(c.Typed, ", "))
	d.add("check", c.Check)
	d.add("depends on", strings.Join(c.DependsOn, ", "))
	for _, e := range c.Evidence {
		if e.Receipt == "" {
			d.add("evidence", e.Name+": "+e.Status)
			continue
		}
		d.add("evidence", fmt.Sprintf("%s: %s, receipt %s", e.Name, e.Status, e.Receipt))
		d.add("", "labels: "+e.LabelList()+"; excluded: "+e.Exclusions())
		d.add("", "other trials on the same inputs: "+e.Attempts())
	}
	a.table(append(d, nil))
}

func (a *app) printValue(v claims.Value) {
	a.printf("value %s  %s\n", v.Name, v.Shown())
	var d details
	d.add("expr", v.Expr)
	d.addOrigin(v.Origin)
	a.table(append(d, nil))
}

func (a *app) printExhibit(x *claims.Exhibit) {
	a.printf("%s  %s\n", x.Title(), x.Status())
	var d details
	d.add("because", x.Problem)
	d.add("note", x.Notes...)
	d.add("typed", strings.Join(x.Typed, ", "))
	d.addOrigin(x.Origin)
	a.table(append(d, nil))
}
