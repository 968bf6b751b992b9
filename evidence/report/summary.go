package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/userfile"
)

// outcome is a status, class or severity as the report presents it.
type outcome struct {
	Name    string `json:"name"`
	Tone    string `json:"tone"`
	Meaning string `json:"meaning"`
}

// outcomes is in the order of charts and of the table: what asks for attention comes first.
var outcomes = []outcome{
	{check.Unexpected, "bad", "only the reference fails"},
	{check.Expected, "info", "only the suspect fails"},
	{check.BothFail, "odd", "suspect and reference fail"},
	{check.Unobserved, "warn", "breakage, never a detection"},
	{check.BothPass, "good", "neither role fails"},

	{check.AssertionFailed, "bad", "ended normally, wrong output"},
	{check.TestError, "odd", "an exit, a signal or a limit"},
	{check.Timeout, "warn", "stopped at the time limit"},
	{check.BuildFailed, "info", "never started"},
	{check.Interrupted, "plain", "has no record"},
	{check.Passed, "good", "did what was expected"},

	{"confirmed", "bad", "its evidence stands"},
	{"needs_review", "warn", "a person must decide"},
	{"invalid_evidence", "odd", "the model's quotes failed"},
	{"investigation_failed", "odd", "no usable answer came"},
	{"fixed_verified", "info", "a fix was checked"},
	{"accepted_risk", "plain", "accepted by the operator"},
	{"refuted", "good", "a guard was shown"},
	{"not_applicable", "plain", "does not apply here"},

	{"critical", "bad", ""}, {"high", "bad", ""}, {"medium", "warn", ""}, {"low", "info", ""},
	{"complete", "good", ""}, {"ok", "good", ""}, {"incomplete", "warn", ""}, {"open", "warn", ""}, {"partial", "warn", ""},
}

// outcomeOf also gives the rank. An unknown name comes last, with no colour.
func outcomeOf(name string) (outcome, int) {
	if rank := slices.IndexFunc(outcomes, func(o outcome) bool { return o.Name == name }); rank >= 0 {
		return outcomes[rank], rank
	}
	return outcome{Name: name, Tone: "plain"}, len(outcomes)
}

func toneOf(name string) string {
	o, _ := outcomeOf(name)
	return o.Tone
}

func byRank(a, b string) int {
	_, rankA := outcomeOf(a)
	_, rankB := outcomeOf(b)
	return cmp.Or(rankA-rankB, strings.Compare(a, b))
}

func words(name string) string { return strings.ReplaceAll(userfile.Visible(name, ""), "_", " ") }

func number(n any) string { return message.NewPrinter(language.English).Sprint(n) }

// tally counts by outcome.
type tally map[string]int

func (t tally) total() (sum int) {
	for _, count := range t {
		sum += count
	}
	return sum
}

// tallies has a tally for each role, group or severity.
type tallies map[string]tally

func (t tallies) count(key, outcome string) {
	if key == "" {
		return
	}
	if t[key] == nil {
		t[key] = tally{}
	}
	t[key][outcome]++
}

// counts is what the charts need of the rows.
type counts struct {
	statuses, classes                      tally
	byRole, byGroup, bySeverity, classesBy tallies
	// times counts rows by their step of elapsed time; see stepsPerDecade.
	times map[int]int
	// midCase says that the last row was a suspect's, whose reference comes next.
	midCase bool
}

const stepsPerDecade = 5

func newCounts() *counts {
	return &counts{statuses: tally{}, classes: tally{}, byRole: tallies{}, byGroup: tallies{}, bySeverity: tallies{}, classesBy: tallies{}, times: map[int]int{}}
}

func (c *counts) add(row *evidence.Row) {
	c.statuses[row.Status]++
	c.byRole.count(row.Role, row.Status)
	c.byGroup.count(row.Group, row.Status)
	if f := findingOf(row); f != nil {
		c.bySeverity.count(f.Severity, row.Status)
	}
	if row.ElapsedNS != nil {
		c.times[int(stepsPerDecade*math.Log10(float64(max(*row.ElapsedNS, 1000))))]++
	}
	if row.Class == "" {
		return
	}
	if c.midCase = !c.midCase; c.midCase {
		c.classes[row.Class]++
		c.classesBy.count(row.Group, row.Class)
	}
}

// summary is the top of the page.
type summary struct {
	// Noun is what a row is, and Tiles count Total of Unit by Facet.
	Noun, Unit, Facet string
	Total             int
	Tiles             []segment
	Charts            []*chart
	Times             []column
}

// chart has a stacked bar for each value of Facet, split by the outcomes of Split.
type chart struct {
	Title, Facet, Split string
	Legend              []outcome
	Bars                []bar
	Omitted             int
}

type bar struct {
	Name     string
	Total    int
	Segments []segment
}

// segment is an outcome's count, with its place in a bar in per cent.
type segment struct {
	outcome
	Count    int
	X, Width string
}

// column is a step of the histogram of times. Tick is set at each power of ten.
type column struct {
	Title, Tick, Y, Height string
}

func (c *counts) summary(kind replay.Kind, repeated bool) *summary {
	s := &summary{Noun: "Verdicts", Unit: "verdicts", Facet: "status", Times: c.histogram()}
	tiles, byGroup, group := c.statuses, c.byGroup, cmp.Or(kind.GroupNoun, "group")
	if len(c.classes) > 0 {
		s.Unit, s.Facet, tiles, byGroup = "cases", "class", c.classes, c.classesBy
		if repeated {
			s.Unit = "pairs of runs"
		}
	}
	second := newChart("Verdicts by role", "role", "status", c.byRole)
	if kind.Findings {
		s.Noun, s.Unit, second = "Findings", "findings", newChart("Findings by severity", "severity", "status", c.bySeverity)
	}
	s.Total, s.Tiles = tiles.total(), segments(tiles, tiles.total())
	first := newChart(strings.ToUpper(s.Unit[:1])+s.Unit[1:]+" by "+group, "group", s.Facet, byGroup)
	s.Charts = slices.DeleteFunc([]*chart{first, second}, func(c *chart) bool { return len(c.Bars) == 0 })
	return s
}

func newChart(title, facet, split string, of tallies) *chart {
	const mostBars = 120
	names := slices.SortedFunc(maps.Keys(of), byRank)
	c := &chart{Title: title, Facet: facet, Split: split, Omitted: max(len(names)-mostBars, 0)}
	names = names[:len(names)-c.Omitted]
	longest, present := 0, map[string]bool{}
	for _, name := range names {
		longest = max(longest, of[name].total())
		for outcome := range of[name] {
			present[outcome] = true
		}
	}
	for _, name := range names {
		c.Bars = append(c.Bars, bar{name, of[name].total(), segments(of[name], longest)})
	}
	for _, name := range slices.SortedFunc(maps.Keys(present), byRank) {
		o, _ := outcomeOf(name)
		c.Legend = append(c.Legend, o)
	}
	return c
}

// segments lays a tally out on a scale on which full is the whole width.
func segments(t tally, full int) (all []segment) {
	before := 0
	for _, name := range slices.SortedFunc(maps.Keys(t), byRank) {
		o, _ := outcomeOf(name)
		all, before = append(all, segment{o, t[name], percent(before, full), percent(t[name], full)}), before+t[name]
	}
	return all
}

func percent(part, whole int) string { return fmt.Sprintf("%.3f%%", 100*float64(part)/float64(whole)) }

func (c *counts) histogram() (columns []column) {
	steps := slices.Sorted(maps.Keys(c.times))
	if len(steps) == 0 {
		return nil
	}
	edge := func(step int) string {
		ns := math.Pow(10, float64(step)/stepsPerDecade)
		return time.Duration(math.Round(ns)).Round(time.Duration(math.Pow10(step/stepsPerDecade - 1))).String()
	}
	tallest := slices.Max(slices.Collect(maps.Values(c.times)))
	last := steps[len(steps)-1] / stepsPerDecade * stepsPerDecade
	for step := steps[0] / stepsPerDecade * stepsPerDecade; step < last+stepsPerDecade; step++ {
		count := c.times[step]
		height := min(count, 1) * max(100*count, 2*tallest) // one row among a million still shows
		col := column{
			Title: fmt.Sprintf("%s from %s to %s", number(count), edge(step), edge(step+1)),
			Y:     percent(100*tallest-height, 100*tallest), Height: percent(height, 100*tallest),
		}
		if step%stepsPerDecade == 0 {
			col.Tick = edge(step)
		}
		columns = append(columns, col)
	}
	return columns
}
