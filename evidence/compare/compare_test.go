package compare_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/oracle/record"
)

// recipe has the named roles, and the cases 0 to cases-1 in one batch.
func recipe(keys string, cases int, roles ...string) string {
	text := keys + "\nbatch = 500\n[runtime]\n[limits]\ntimeout = \"10s\"\n"
	for _, role := range roles {
		text += fmt.Sprintf("[[role]]\nname = %q\nrun = [\"true\"]\n", role)
	}
	for n := range cases {
		text += fmt.Sprintf("[[case]]\nname = \"%d\"\n", n)
	}
	return text
}

func number(step record.Step) int {
	n, _ := strconv.Atoi(step.Name)
	return n
}

func took(o *record.Observation, seconds float64) {
	o.ElapsedNS = new(int64(math.Round(seconds * 1e9)))
}

func timeOut(o *record.Observation) {
	o.End, o.ExitCode, o.Signal = record.EndTimeout, nil, new(int64(9))
	took(o, 10)
}

func compared(t *testing.T, opts compare.Options, trials ...*evidence.Verified) *compare.Comparison {
	t.Helper()
	var sources []query.Evidence
	for _, trial := range trials {
		sources = append(sources, query.Evidence{Source: trial.Source})
	}
	c, err := compare.Compare(sources, opts)
	trialtest.Check(t, err)
	return c
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-6, 0), cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

// Each case stands for one trial. Its runs vary by 3%, and one in thirty is held up by half its time.
func TestNoiseIsNotCalledADifferenceAndATenthIs(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	trial := trialtest.Invent(t, t.TempDir(), "t", recipe("timing = true", 100, "first", "twin", "slower"), func(step record.Step, o *record.Observation) {
		seconds := float64(1+number(step)) * math.Exp(0.03*random.NormFloat64())
		if random.IntN(30) == 0 {
			seconds *= 1.5
		}
		if step.Role == "slower" {
			seconds *= 1.1
		}
		took(o, seconds/100)
	})
	verdicts := map[string]map[compare.Verdict]int{"twin": {}, "slower": {}}
	for _, timings := range compared(t, compare.Options{By: "case_name"}, trial).Timings {
		for _, side := range timings.Sides[1:] {
			verdicts[side.Name][side.Verdict]++
		}
	}
	if t.Log(verdicts); verdicts["twin"][compare.WithinNoise] < 90 || verdicts["slower"][compare.Slower] < 85 || verdicts["slower"][compare.Faster] > 0 {
		t.Fail()
	}
	overall := compared(t, compare.Options{Baseline: "slower", MostListed: 99}, trial).Timings[0]
	same(t, 0, len(overall.PerCase))
	if first := overall.Sides[0]; first.Verdict != compare.Faster || math.Abs(first.Ratio.Value-1.1) > 0.02 || overall.Cases != 100 {
		t.Errorf("over all the cases: %+v, %+v", first, first.Ratio)
	}
}

// A busy machine slows all the cases of a unit alike, so many cases are no more evidence than one.
func TestSharedNoiseIsNotCalledADifference(t *testing.T) {
	t.Parallel()
	random, load := rand.New(rand.NewPCG(3, 4)), 0.0
	trial := trialtest.Invent(t, t.TempDir(), "t", recipe("timing = true\nwarmup = 0", 200, "a", "b"), func(step record.Step, o *record.Observation) {
		if number(step) == 0 {
			load = math.Exp(0.2 * random.NormFloat64())
		}
		took(o, load*math.Exp(0.01*random.NormFloat64()))
	})
	b := compared(t, compare.Options{}, trial).Timings[0].Sides[1]
	if b.Verdict != compare.WithinNoise || *b.Ratio.High / *b.Ratio.Low < 1.2 {
		t.Errorf("%s, from %v to %v", b.Verdict, *b.Ratio.Low, *b.Ratio.High)
	}
}

func TestTooFewRuns(t *testing.T) {
	t.Parallel()
	for repetitions, want := range map[int][]compare.Verdict{
		1: {"", compare.TooFew, compare.TooFew}, 2: {"", compare.TooFew, compare.TooFew}, 3: {"", compare.TooFew, compare.Slower},
	} {
		random := rand.New(rand.NewPCG(5, 6))
		body := recipe(fmt.Sprint("timing = true\nrepetitions = ", repetitions), 4, "a", "twin", "slow")
		trial := trialtest.Invent(t, t.TempDir(), "t", body, func(step record.Step, o *record.Observation) {
			took(o, map[string]float64{"a": 1, "twin": 1, "slow": 3}[step.Role]+random.Float64()/10)
		})
		var got []compare.Verdict
		for _, side := range compared(t, compare.Options{}, trial).Timings[0].Sides {
			got = append(got, side.Verdict)
		}
		same(t, want, got)
	}
}

func TestARoleThatGivesUpNeverLooksFaster(t *testing.T) {
	t.Parallel()
	trial := trialtest.Invent(t, t.TempDir(), "t", recipe("timing = true\nrepetitions = 5", 5, "steady", "quitter", "dead"), func(step record.Step, o *record.Observation) {
		took(o, 1)
		switch n := number(step); {
		case step.Role == "steady":
			took(o, []float64{2, 2, 8, 8, 8}[n])
		case step.Role == "dead" || n == 4:
			o.End, o.ExitCode, o.Signal = record.EndSignal, nil, new(int64(11))
		case n == 2:
			timeOut(o)
		case n == 3:
			*o.ExitCode = 1
		}
	})
	c := compared(t, compare.Options{}, trial)
	same(t, []compare.Tasks{{Column: "wall_s", Cases: 5, VirtualBest: compare.Solver{Solved: 5, PAR2: new(5.2)}, Sides: []compare.Solver{
		{Name: "steady", Solved: 5, Unique: 3, PAR2: new(5.6)},
		{Name: "quitter", Solved: 2, Wrong: 1, TimedOut: 1, Other: 1, PAR2: new(12.4)},
		{Name: "dead", Other: 5, PAR2: new(20.0)},
	}}}, c.Tasks)
	times := c.Timings[0]
	same(t, []any{2, 3, 2, 2.0}, []any{times.Cases, times.LeftOut, len(times.Sides), *times.Sides[0].Median})
	same(t, []any{compare.FailedMore, 3}, []any{times.Sides[1].Verdict, times.Sides[1].Lost})
	same(t, []string{"Left out of wall_s, since no run passed with a value above 0: dead."}, c.Notes)
	same(t, compare.BaselineFailedMore, compared(t, compare.Options{Baseline: "quitter"}, trial).Timings[0].Sides[0].Verdict)

	// What --show-sql prints stands alone.
	statement := query.Query{SQL: "select par2 from (" + c.Queries[0].SQL + ") where side = 'quitter'"}
	result, err := query.Load([]query.Evidence{{Name: "paper", Source: trial.Source}}, statement).Run(statement)
	trialtest.Check(t, err)
	same(t, [][]any{{12.4}}, result.Rows)
}

// A join that lost its index would pass the limit on steps.
func TestManyCasesOfWhichManyFail(t *testing.T) {
	t.Parallel()
	trial := trialtest.Invent(t, t.TempDir(), "t", recipe("", 6000, "a", "b"), func(step record.Step, o *record.Observation) {
		took(o, map[string]float64{"a": 2, "b": 1}[step.Role])
		if number(step)%4 == map[string]int{"a": 0, "b": 1}[step.Role] {
			timeOut(o)
		}
	})
	for _, by := range []string{"", "limit_s"} {
		c := compared(t, compare.Options{By: by, TimesOnly: true, MostListed: 1}, trial)
		same(t, compare.Solver{Name: "b", Solved: 4500, TimedOut: 1500, Unique: 1500, PAR2: new(5.75)}, c.Tasks[0].Sides[1])
		times, b := c.Timings[0], c.Timings[0].Sides[1]
		same(t, []any{3000, 3000, 1500, 1500, 2.0}, []any{times.Cases, times.LeftOut, b.Lost, b.Won, b.Ratio.Value})
	}
}

func TestScores(t *testing.T) {
	t.Parallel()
	const metrics = "[[metric]]\nname = \"right\"\npattern = 'right (\\d)'\n[[metric]]\nname = \"never\"\npattern = 'never (\\d)'\n"
	tries := map[string]int{}
	trial := trialtest.Invent(t, t.TempDir(), "t", recipe("repetitions = 4", 7, "small", "large")+metrics, func(step record.Step, o *record.Observation) {
		took(o, 1)
		tries[step.Role+step.Name]++
		right := map[string][]int{"small": {0, 1, 2, 0, 1, 2, 4}, "large": {2, 4, 4, 1, 3, 4, -1}}[step.Role][number(step)]
		if right >= 0 {
			o.Stdout = map[bool]record.Bytes{true: "right 1", false: "right 0"}[tries[step.Role+step.Name] <= right]
		}
	})
	c := compared(t, compare.Options{}, trial)
	// The differences are 2, 3, 2, 1, 2 and 2 quarters, and Student's t is 2.570582 at 5 degrees of freedom.
	reach := 2.570582 * math.Sqrt(0.4/6) / 4
	same(t, []compare.Scores{{Column: "metric.right", Baseline: "small", Over: "cases", Pairs: 6, Sides: []compare.Score{
		{Name: "small", Mean: new(0.25), StdErr: new(math.Sqrt(0.8/6) / 4), Runs: 28, LeftOut: 4, PassAt: []compare.PassAt{{K: 1, Value: 0.25}, {K: 2, Value: 4.0 / 9}, {K: 4, Value: 4.0 / 6}}},
		{
			Name: "large", Mean: new(0.75), StdErr: new(math.Sqrt(1.6/6) / 4), Runs: 28, Missing: 4, LeftOut: 4, PassAt: []compare.PassAt{{K: 1, Value: 0.75}, {K: 2, Value: 8.0 / 9}, {K: 4, Value: 1}},
			Difference: &compare.Estimate{Value: 0.5, Low: new(0.5 - reach), High: new(0.5 + reach)}, Verdict: compare.Higher, Lost: 4,
		},
	}}}, c.Scores)
	same(t, []string{"Left out of metric.never, since no run has a value: small, large."}, c.Notes)
	same(t, c.Scores, compared(t, compare.Options{Metric: "RIGHT"}, trial).Scores)
}

func TestAFewMoreRightAnswersAreNotBeyondNoise(t *testing.T) {
	t.Parallel()
	// Student's interval excludes 0 for both. The exact test gives 0.125 and 0.031.
	for more, want := range map[int]compare.Verdict{4: compare.TooFew, 6: compare.Higher} {
		trial := trialtest.Invent(t, t.TempDir(), "t", recipe("", 8, "small", "large")+"[[metric]]\nname = 'right'\npattern = '\\d'\n", func(step record.Step, o *record.Observation) {
			took(o, 1)
			o.Stdout = map[bool]record.Bytes{true: "1", false: "0"}[step.Role == "large" && number(step) < more]
		})
		large := compared(t, compare.Options{}, trial).Scores[0].Sides[1]
		same(t, []any{want, true}, []any{large.Verdict, *large.Difference.Low > 0})
	}
}

func TestARoleThatGivesUpNeverScoresBetter(t *testing.T) {
	t.Parallel()
	const metrics = "[[metric]]\nname = \"size\"\npattern = 'size (\\d+)'\n[[metric]]\nname = \"right\"\npattern = 'right (\\d)'\n"
	const want = 12
	for _, keys := range []string{"", "timing = true\nrepetitions = 3"} {
		trial := trialtest.Invent(t, t.TempDir(), "t", recipe(keys, 20, "steady", "silent", "better")+metrics, func(step record.Step, o *record.Observation) {
			took(o, 1)
			switch n := number(step); {
			case step.Role == "steady":
				o.Stdout = record.Bytes(fmt.Sprintf("size %d right 0", 100+n))
			case step.Role == "better" || n < 8:
				o.Stdout = record.Bytes(fmt.Sprintf("size %d right 1", 50+n))
			}
		})
		// With both options, no other column is loaded.
		c := compared(t, compare.Options{Metric: "size", By: "passed"}, trial)
		if len(c.Timings) > 0 {
			sides := c.Timings[0].Sides
			same(t, []any{compare.FailedMore, want, compare.Lower}, []any{sides[1].Verdict, sides[1].Lost, sides[2].Verdict})
			continue
		}
		sides := c.Scores[0].Sides
		same(t, []any{compare.FailedMore, want, compare.Lower}, []any{sides[1].Verdict, sides[1].Lost, sides[2].Verdict})
		same(t, compare.FailedMore, compared(t, compare.Options{Metric: "right"}, trial).Scores[0].Sides[1].Verdict)
		same(t, compare.BaselineFailedMore, compared(t, compare.Options{Metric: "size", Baseline: "silent"}, trial).Scores[0].Sides[0].Verdict)
	}
}

func TestSeveralTrialsAreComparedRoleByRole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	timed := func(trial string, cases int, seconds map[string]float64, roles ...string) *evidence.Verified {
		return trialtest.Invent(t, dir, trial, recipe("timing = true\nrepetitions = 5", cases, roles...), func(step record.Step, o *record.Observation) { took(o, seconds[step.Role]) })
	}
	before := timed("before", 2, map[string]float64{"a": 1, "b": 1}, "a", "b")
	after := timed("after", 3, map[string]float64{"a": 1.02, "b": 1.1}, "a", "b")
	outline := func(c *compare.Comparison) (lines []string) {
		for _, timings := range c.Timings {
			for _, side := range timings.Sides {
				lines = append(lines, fmt.Sprint(timings.Part, ":", side.Name, ":", side.Verdict, ":", timings.LeftOut))
			}
		}
		return lines
	}
	c := compared(t, compare.Options{}, before, after)
	same(t, []string{"a:before::1", "a:after:within_noise:1", "b:before::1", "b:after:slower:1"}, outline(c))
	if !slices.Contains(c.Notes, "The trials did not take turns.") {
		t.Errorf("the notes are %q", c.Notes)
	}
	other := timed("other", 2, map[string]float64{"c": 0.5}, "c")
	same(t, []string{":before/a:slower:0", ":before/b:slower:0", ":other/c::0"}, outline(compared(t, compare.Options{Baseline: "other"}, before, other)))
}

func TestJulietAgreesWithTheReceipt(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"../testdata/v1/juliet-sanitizer.custody", "../testdata/v1/juliet-arithmetic.custody"} {
		trial := trialtest.Verify(t, name)
		detections := compared(t, compare.Options{}, trial).Juliet
		if len(detections) < 2 {
			t.Fatalf("%s gives %v", name, detections)
		}
		for _, d := range detections {
			prefix := "tool." + d.Tool + "."
			if d.Weakness != "" {
				prefix += d.Weakness + "."
			}
			if trial.Summary.Metrics[prefix+"subjects"] == "" {
				prefix = d.Weakness + "." // with one tool
			}
			for metric, got := range map[string]int{"subjects": d.Testcases, "bad_flagged": d.Detected, "good_flagged": d.FalseAlarms} {
				same(t, trial.Summary.Metrics[prefix+metric], record.Int(got))
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	timing := []query.Evidence{{Source: trialtest.Verify(t, "../testdata/v1/timing.custody").Source}}
	for opts, want := range map[compare.Options]string{
		{Metric: "wal_s"}:   "the nearest is wall_s",
		{Metric: "status"}:  "is not a number",
		{Metric: "score"}:   "no output is an evaluation's log",
		{By: `role" from`}:  "--by: no such column",
		{Baseline: "x' or"}: "is none of",
	} {
		if _, err := compare.Compare(timing, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", opts, err, want)
		}
	}
	audit := []query.Evidence{{Source: trialtest.Verify(t, "../published/audit-sample").Source}}
	if _, err := compare.Compare(audit, compare.Options{}); !errors.Is(err, compare.ErrNoRuns) {
		t.Errorf("an audit gives %v", err)
	}
}
