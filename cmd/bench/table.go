package main

import (
	"fmt"
	"strings"
	"time"
)

const (
	met    = "met"
	missed = "**missed**"
)

// row is one line of the table.
type row struct {
	work, ours, beside, theirs, ratio, target, result string
}

func verdict(holds bool) string {
	if holds {
		return met
	}
	return missed
}

func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.3g ms", 1000*d.Seconds())
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// atMost is a row in which custody may take limit times as long as the other side.
func atMost(limit float64, work string, ours time.Duration, beside string, theirs time.Duration) row {
	ratio := ours.Seconds() / theirs.Seconds()
	return row{work, seconds(ours), beside, seconds(theirs), fmt.Sprintf("%.2f×", ratio), fmt.Sprintf("at most %g×", limit), verdict(ratio <= limit)}
}

// faster is a row in which custody must be factor times as fast as the other side.
func faster(factor float64, work string, ours time.Duration, beside string, theirs time.Duration) row {
	ratio := theirs.Seconds() / ours.Seconds()
	return row{work, seconds(ours), beside, seconds(theirs), fmt.Sprintf("%.1f× faster", ratio), fmt.Sprintf("%g× faster", factor), verdict(ratio >= factor)}
}

func table(rows []row) string {
	var out strings.Builder
	out.WriteString("| Work | custody | Beside | Its time | Ratio | Target | Result |\n|---|---|---|---|---|---|---|\n")
	for _, r := range rows {
		fmt.Fprintf(&out, "| %s |\n", strings.Join([]string{r.work, r.ours, r.beside, r.theirs, r.ratio, r.target, r.result}, " | "))
	}
	return out.String()
}
