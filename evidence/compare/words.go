package compare

import (
	"fmt"
	"strings"

	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/transports/phrase"
)

// The terminal and the report's page both say what these give, so that they cannot disagree.

// Sentence says how a side stands against the baseline.
func (t *Timings) Sentence(s Timing) string {
	switch s.Verdict {
	case FailedMore:
		return fmt.Sprintf("%s failed %s that %s passed, so this settles nothing.", s.Name, phrase.Counted(s.Lost, "case"), t.Baseline)
	case BaselineFailedMore:
		return fmt.Sprintf("%s failed %s that %s passed, so this settles nothing.", t.Baseline, phrase.Counted(s.Won, "case"), s.Name)
	case Faster, Higher:
		return fmt.Sprintf("%s is %s %s than %s, beyond noise.", s.Name, Factor(s.Ratio.Value), s.Verdict, t.Baseline)
	case Slower, Lower:
		return fmt.Sprintf("%s is %s %s than %s, beyond noise.", s.Name, Factor(1/s.Ratio.Value), s.Verdict, t.Baseline)
	}
	sentence := undecided(s.Verdict, s.Name, t.Baseline, phrase.Counted(s.Pairs, "repetition"))
	if s.OverCases {
		sentence += " The mean's interval shows only how the cases differ."
	}
	return sentence
}

// Omissions says which cases no time includes.
func (t *Timings) Omissions() []string {
	if t.LeftOut == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Left out: %d of %s, in which some run failed or measured 0.", t.LeftOut, phrase.Counted(t.Cases+t.LeftOut, "case"))}
}

// Omissions says which tasks no count includes.
func (t *Tasks) Omissions() []string {
	if t.LeftOut == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Left out: %s that not every trial has.", phrase.Counted(t.LeftOut, "task"))}
}

// Extent says what the means are taken over, such as "200 samples".
func (s *Scores) Extent() string { return phrase.Counted(s.Pairs, strings.TrimSuffix(s.Over, "s")) }

// Sentence says how a side stands against the baseline.
func (s *Scores) Sentence(side Score) string {
	const unsettled = "%s failed or gave no value in %s where %s did not, so this settles nothing."
	switch side.Verdict {
	case Higher, Lower:
		return fmt.Sprintf("%s is %s than %s, beyond noise.", side.Name, side.Verdict, s.Baseline)
	case FailedMore:
		return fmt.Sprintf(unsettled, side.Name, phrase.Counted(side.Lost, "run"), s.Baseline)
	case BaselineFailedMore:
		return fmt.Sprintf(unsettled, s.Baseline, phrase.Counted(side.Won, "run"), side.Name)
	}
	return undecided(side.Verdict, side.Name, s.Baseline, s.Extent())
}

// Omissions says what each mean leaves out, and which failed runs it includes.
func (s *Scores) Omissions() (notes []string) {
	for _, side := range s.Sides {
		if side.LeftOut > 0 {
			notes = append(notes, fmt.Sprintf("%s: from %d of %s; %d have no value, and %d none to pair with.",
				side.Name, side.Runs-side.LeftOut, phrase.Counted(side.Runs, "run"), side.Missing, side.LeftOut-side.Missing))
		}
		if side.Failed > 0 {
			notes = append(notes, fmt.Sprintf("%s: its mean includes %s that did not pass.", side.Name, phrase.Counted(side.Failed, "run")))
		}
	}
	return notes
}

// SupersededNote is among a comparison's notes if the trial has such runs.
func (t *Trial) SupersededNote() string {
	return fmt.Sprintf("%s has %d superseded runs, which are left out; the table attempts holds them.", t.Name, t.Superseded)
}

func undecided(verdict Verdict, name, baseline, pairs string) string {
	if verdict == TooFew {
		return fmt.Sprintf("Too few runs to tell %s from %s: %s.", name, baseline, pairs)
	}
	return fmt.Sprintf("%s and %s are within noise of each other.", name, baseline)
}

// Spell writes the value and then its interval. A nil estimate is "".
func (e *Estimate) Spell(number func(float64) string) string {
	switch {
	case e == nil:
		return ""
	case e.Low == nil || e.High == nil:
		return number(e.Value)
	}
	return fmt.Sprintf("%s (%s to %s)", number(e.Value), number(*e.Low), number(*e.High))
}

// Optional writes a number that may be unknown, which is "".
func Optional(x *float64, number func(float64) string) string {
	if x == nil {
		return ""
	}
	return number(*x)
}

// Significant writes four digits.
func Significant(x float64) string { return query.Rounded(x, 4) }

// Signed writes a difference.
func Signed(x float64) string {
	if x > 0 {
		return "+" + Significant(x)
	}
	return Significant(x)
}

// Factor writes a ratio.
func Factor(x float64) string {
	if x >= 1 && x < 10 {
		return fmt.Sprintf("%.2f×", x)
	}
	return query.Rounded(x, 3) + "×"
}

// Duration writes a time with its unit.
func Duration(seconds float64) string {
	if seconds < 1 {
		return Significant(1000*seconds) + " ms"
	}
	return Significant(seconds) + " s"
}
