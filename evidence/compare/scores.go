package compare

import "slices"

// Scores compares a number over the runs, or samples, in which every side has one.
type Scores struct {
	Part     string `json:"part"`
	Column   string `json:"column"`
	Baseline string `json:"baseline"`
	// Over names what is taken as independent: cases, samples or repetitions. Pairs counts those.
	Over  string  `json:"over"`
	Pairs int     `json:"pairs"`
	Sides []Score `json:"sides"`
	// Scoring is set for a comparison of samples.
	Scoring Scoring `json:"-"`
}

// Score is one side's mean, and its paired difference from the baseline's.
type Score struct {
	Name       string    `json:"name"`
	Mean       *float64  `json:"mean"`
	StdErr     *float64  `json:"stderr"`
	Difference *Estimate `json:"difference"`
	Verdict    Verdict   `json:"verdict"`
	// Runs counts all the side's runs, Missing those with no value, and LeftOut those and the ones that another side lacks.
	Runs    int `json:"runs"`
	Missing int `json:"missing"`
	LeftOut int `json:"left_out"`
	// Failed counts the runs that are in the mean although they did not pass.
	Failed int `json:"failed"`
	// Lost counts the runs that have no value, or that failed, where the baseline's did not; and Won the reverse.
	// A failed run's score of 0 or 1 is taken as it stands.
	Lost int `json:"lost"`
	Won  int `json:"won"`
	// PassAt is set where each value is 0 or 1, and cases are repeated.
	PassAt []PassAt `json:"pass_at"`
}

// PassAt is the chance that one of K tries passes, as a mean over the cases.
type PassAt struct {
	K     int     `json:"k"`
	Value float64 `json:"value"`
}

const scoredSQL = `, marked as (
  select part, side, case_name, repetition, x, passed, count(x) over of_run = sides as shared,
    max(iif(side = baseline, x, null)) over of_run as base, max(iif(side = baseline, passed, null)) over of_run as base_passed
  from points join sides using (part, side)
  window of_run as (partition by part, case_name, repetition)
)`

const meansSQL = `, means as (
  select part, side, count(*) as pairs, avg(x) as mean, stderr(x) as stderr, avg(d) as difference, ci_low(d) as low, ci_high(d) as high,
    mcnemar_p(d > 0, d < 0) as sign_p
  from (select part, side, avg(x) as x, avg(x - base) as d from marked where shared group by part, side, {unit}) group by part, side
), counts as (
  select part, side, count(*) as runs, count(*) - count(x) as missing, sum(not shared) as left_out, sum(shared and not passed) as failed,
    min(x in (0, 1)) as binary, max(repetition) as repetitions,
    sum(x is null and base is not null) as lost_values, sum(x is not null and base is null and base_passed is not null) as won_values,
    sum(x + base is not null and base_passed > passed) as lost_passes, sum(x + base is not null and base_passed < passed) as won_passes
  from marked group by part, side
)
select part, side, baseline, pairs, mean, stderr, difference, low, high, sign_p, runs, missing, left_out, failed, binary, repetitions,
  lost_values, won_values, lost_passes, won_passes
from sides join counts using (part, side) left join means using (part, side) order by place`

const passAtSQL = `
select part, side, value as k, avg(pass_at(value, n, c)) as pass_at
from (select part, side, count(*) as n, sum(x = 1) as c, min(count(*)) over (partition by part) as tries
    from marked where shared group by part, side, case_name),
  json_each(json_array(1, 2, 5, 10, 20, 50, 100, tries))
where k <= tries and tries > 1 group by part, side, k`

func (c *comparer) addScores(from source) error {
	const admitted = "count(x) > 0"
	over, unit := from.noun, "case_name"
	if from.byRepetition {
		over, unit = "repetitions", "repetition"
	}
	scored := c.prelude(from, admitted) + scoredSQL
	rows, err := c.state(from.column, scored+fill(meansSQL, "{unit}", unit))
	if err != nil {
		return err
	}
	passAt := map[[2]string][]PassAt{}
	if slices.ContainsFunc(rows, func(r row) bool { return r.count("binary") == 1 && r.count("repetitions") > 1 }) {
		estimates, err := c.state("pass@k of "+from.column, scored+passAtSQL)
		if err != nil {
			return err
		}
		for _, r := range estimates {
			key := [2]string{r.text("part"), r.text("side")}
			passAt[key] = append(passAt[key], PassAt{r.count("k"), *r.number("pass_at")})
		}
	}
	for _, part := range byPart(rows) {
		first := part[0]
		scores := Scores{Part: first.text("part"), Column: from.column, Baseline: first.text("baseline"), Over: over, Pairs: first.count("pairs")}
		binary := !slices.ContainsFunc(part, func(r row) bool { return r.count("binary") == 0 })
		for _, r := range part {
			side := scores.side(r, binary)
			if binary {
				side.PassAt = passAt[[2]string{scores.Part, side.Name}]
			}
			scores.Sides = append(scores.Sides, side)
		}
		c.Scores = append(c.Scores, scores)
	}
	return c.noteRefused(from, admitted, "no run has a value")
}

func (s *Scores) side(r row, binary bool) Score {
	side := Score{
		Name: r.text("side"), Mean: r.number("mean"), StdErr: r.number("stderr"),
		Runs: r.count("runs"), Missing: r.count("missing"), LeftOut: r.count("left_out"),
	}
	if s.Column != "passed" {
		side.Failed = r.count("failed")
	}
	if side.Name == s.Baseline {
		return side
	}
	side.Difference = r.estimate("difference")
	side.Verdict = judge(side.Difference, span{}, s.Pairs, Higher, Lower)
	if binary && tooFewBinary(r, side.Verdict) {
		side.Verdict = TooFew
	}
	side.Lost, side.Won = r.count("lost_values"), r.count("won_values")
	if !binary {
		side.Lost += r.count("lost_passes")
		side.Won += r.count("won_passes")
	}
	switch {
	case binary && side.holdsWhateverIsMissing(s.Pairs):
	case side.Lost > 0:
		side.Verdict = FailedMore
	case side.Won > 0:
		side.Verdict = BaselineFailedMore
	}
	return side
}

// tooFewBinary reports whether Student's interval, which is too narrow over a few ones and zeros, cannot bear the verdict.
// Single tries have an exact test. Repeated ones have none, and need as many cases as that test would at the least.
func tooFewBinary(r row, verdict Verdict) bool {
	const level, fewestCases = 0.05, 6
	if r.count("pairs") < fewestCases {
		return true
	}
	p := r.number("sign_p")
	return verdict != WithinNoise && r.count("repetitions") == 1 && p != nil && *p > level
}

// holdsWhateverIsMissing reports whether a difference of scores from 0 to 1 would stand had every unpaired run gone against it.
func (s *Score) holdsWhateverIsMissing(pairs int) bool {
	if s.Verdict != Higher && s.Verdict != Lower {
		return false
	}
	reach := float64(s.Lost+s.Won) / float64(s.Runs-s.LeftOut)
	return judge(s.Difference, span{-reach, reach}, pairs, Higher, Lower) == s.Verdict
}
