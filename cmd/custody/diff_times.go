package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/evidence/diff"
	"github.com/custody/custody/oracle/command"
	"github.com/custody/custody/transports/phrase"
)

// printTimeChanges comes before all else, since times are what a timed trial is run for.
func (a *app) printTimeChanges(changes []diff.TimeChange) {
	if len(changes) == 0 {
		return
	}
	a.printf("Times of B beside A, with 95%% intervals:\n")
	verdicts := map[compare.Verdict]string{
		compare.Faster: "beyond noise", compare.Slower: "beyond noise", compare.WithinNoise: "within noise", compare.TooFew: "too few runs to tell",
		compare.FailedMore: "but B failed cases that A passed", compare.BaselineFailedMore: "but A failed cases that B passed",
	}
	var rows [][]string
	for _, c := range changes {
		verdict := verdicts[c.Verdict]
		if c.LeftOut > 0 {
			verdict += fmt.Sprintf("; %d of %s left out", c.LeftOut, phrase.Counted(c.Cases+c.LeftOut, "case"))
		}
		if c.Case != nil {
			rows = append(rows, []string{"  " + c.Role + " on " + c.Case.Case, fasterOrSlower(c.Case.Ratio), "the case that changed most"})
		}
		rows = append(rows, []string{"  " + c.Role, fasterOrSlower(c.Ratio), verdict})
	}
	a.table(rows)
	a.printf("\n")
}

func fasterOrSlower(speedUp *compare.Estimate) string {
	if speedUp.Value >= 1 {
		return speedUp.Spell(compare.Factor) + " faster"
	}
	slowDown := compare.Estimate{Value: 1 / speedUp.Value}
	if speedUp.Low != nil && speedUp.High != nil {
		slowDown.Low, slowDown.High = new(1 / *speedUp.High), new(1 / *speedUp.Low)
	}
	return slowDown.Spell(compare.Factor) + " slower"
}

// spellCost gives a statistic of custody's own times with a unit that people read, and any other cost as it is.
func spellCost(metric, value string) string {
	words := strings.Split(metric, ".")
	isTime := len(words) > 1 && slices.Contains(command.Times, words[len(words)-2])
	if nanoseconds, err := strconv.ParseFloat(value, 64); isTime && err == nil {
		return compare.Duration(nanoseconds / 1e9)
	}
	return cmp.Or(value, "none")
}
