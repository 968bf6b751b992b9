package report

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// The facets that the page adds to a query's columns, or treats apart.
const (
	lineKey       = "name"
	sideKey       = "side"
	outcomeKey    = "outcome"
	aloneKey      = "alone"
	supersededKey = "superseded"
	unreadableKey = "unreadable"
	yes           = "yes"
)

// filler turns one trial's rows into those of its group's sheets.
type filler struct {
	*Page
	*group
	trial    Trial
	outcomes map[[3]string]compare.Outcome
	// inputs holds the names of those that each unit sees.
	inputs map[string][]string
	guard  *guard
}

func (p *Page) fill(g *group) error {
	comparison, uncompared := g.compare()
	outcomes := map[[3]string]compare.Outcome{}
	for _, o := range comparison.Outcomes {
		outcomes[[3]string{o.Evidence, o.Role, o.Case}] = o
	}
	g.runs = p.addSheet(g.describeRuns(len(outcomes) > 0))
	for _, t := range g.trials {
		f := &filler{Page: p, group: g, trial: t, outcomes: outcomes, inputs: map[string][]string{}, guard: &guard{allowed: p.opts.AllowSecrets}}
		if err := f.read(); err != nil {
			return err
		}
	}
	for _, s := range []*sheet{g.runs, g.samples} {
		if s == nil {
			continue
		}
		s.close()
		if err := p.details.flush(&s.open); err != nil {
			return err
		}
	}
	g.answer = g.answerFrom(comparison, uncompared)
	return nil
}

// compare gives an empty comparison, and perhaps why, where there is none. The page then only counts verdicts.
func (g *group) compare() (_ *compare.Comparison, why error) {
	if g.stage || !g.trials[0].hasRuns() {
		return new(compare.Comparison), nil
	}
	comparison, err := compare.Compare(sources(g.trials), compare.Options{Trace: true, MostListed: 1})
	switch {
	case errors.Is(err, compare.ErrNoRuns):
		return new(compare.Comparison), nil
	case err != nil:
		return new(compare.Comparison), err
	}
	return comparison, nil
}

func sources(trials []Trial) (all []query.Evidence) {
	for _, t := range trials {
		all = append(all, query.Evidence{Name: t.Name, Source: t.Source})
	}
	return all
}

func (g *group) name() string {
	names := make([]string, len(g.trials))
	for i, t := range g.trials {
		names[i] = t.Name
	}
	return strings.Join(names, ", ")
}

func (g *group) describeRuns(hasOutcomes bool) *sheet {
	s := &sheet{Name: g.name(), Noun: "case", RowNoun: "run", Line: "case_name", Side: sideKey, Badge: "status", Measure: "wall_s", table: "runs"}
	switch g.trials[0].subject() {
	case auditFindings:
		s.Noun, s.RowNoun, s.Line, s.Badge = "finding", "finding", "id", outcomeKey
		s.Shows = []string{"severity", outcomeKey, "rule", "message"}
	case toolsOnFlaws, programsWithFlaws:
		s.Noun, s.Line = "test case", lineKey
		if hasOutcomes {
			s.Badge = outcomeKey
		}
	}
	s.Title = s.Name + ": " + s.Noun + "s"
	if g.stage {
		s.Title = "stage " + g.trials[0].Plan.Recipe + ", trial " + s.Title
	}
	return s
}

func (f *filler) read() error {
	if !f.opts.RowsOnly {
		if err := f.trial.CheckExcerpts(shownBytes, f.opts.AllowSecrets); err != nil {
			return err
		}
	}
	reader := replay.Reader{Row: f.addRow, Attempts: true}
	if len(f.trial.Trial.Header.Upstream) > 0 {
		reader.Effect = f.noteInputs
	}
	if _, err := oracle.Verify(f.trial.Trial, reader); err != nil {
		return fmt.Errorf("%s: %w", f.trial.Source.Path, err)
	}
	if len(f.guard.found) > 0 {
		return &evidence.SecretsError{Trial: f.trial.Trial.Header.Trial, Secrets: f.guard.found}
	}
	return nil
}

func (f *filler) noteInputs(e replay.Effect) {
	if work, runs := e.Request.(*replay.Work); runs {
		f.inputs[e.Unit] = work.Inputs
	}
}

func (f *filler) addRow(row *replay.Row) error {
	if f.trial.subject() == auditFindings {
		return f.addFinding(row)
	}
	s := f.runs
	unlisted := f.setRun(s, row)
	s.set(sideKey, f.sideOf(f.trial.Name, row.Role))
	s.set("status", row.Status)
	s.set("reason", row.Reason)
	s.set("class", row.Class)
	s.set(unreadableKey, strings.Join(row.Unreadable, ","))
	unlisted = append(unlisted, setMeasures(s, row)...)
	s.endRow(f.setOutcome(row))

	blocks := f.stageLinks(row)
	if !row.Superseded {
		unread, err := f.addSamples(row)
		if err != nil {
			return err
		}
		blocks = append(blocks, unread...)
	}
	if !f.opts.RowsOnly {
		shown, err := f.describeRun(row)
		if err != nil {
			return fmt.Errorf("%s on %.200q: %w", row.Role, row.Case, err)
		}
		blocks = append(blocks, shown...)
	}
	if len(unlisted) > 0 {
		blocks = append(blocks, block{Kind: factsBlock, Facts: unlisted})
	}
	return f.details.add(&s.open, row.Observation, content{Urgent: row.Status != check.Passed, Blocks: blocks})
}

// setRun says whose run a row is. It returns the tags for which the sheet has no room.
func (f *filler) setRun(s *sheet, row *replay.Row) (unlisted []fact) {
	s.set("evidence", f.trial.Name)
	s.set("role", row.Role)
	s.set("case_name", row.Name)
	s.set("repetition", strconv.Itoa(row.Repetition))
	s.set("attempt", strconv.Itoa(row.Attempt))
	if row.Superseded {
		s.set(supersededKey, yes)
	}
	for _, name := range slices.Sorted(maps.Keys(row.Tags)) {
		if !s.set(tagPrefix+name, row.Tags[name]) {
			unlisted = append(unlisted, fact{name, row.Tags[name]})
		}
	}
	return unlisted
}

func setMeasures(s *sheet, row *replay.Row) (unlisted []fact) {
	if o := row.Observation; o != nil {
		set := func(key string, value *int64, unit float64) {
			if value != nil {
				s.setNumber(key, float64(*value)/unit)
			}
		}
		set("wall_s", o.ElapsedNS, 1e9)
		set("cpu_s", o.CPUNS, 1e9)
		set("peak_bytes", o.PeakBytes, 1)
	}
	for _, name := range slices.Sorted(maps.Keys(row.Values)) {
		value, err := strconv.ParseFloat(string(row.Values[name]), 64)
		if err != nil || math.IsInf(value, 0) || !s.setNumber(metricPrefix+name, value) {
			unlisted = append(unlisted, fact{name, string(row.Values[name])})
		}
	}
	return unlisted
}

// setOutcome says what the answer counted the row as, and returns its urgency.
func (f *filler) setOutcome(row *replay.Row) int {
	s, name := f.runs, row.Name
	if s.Line == lineKey {
		// A test case is one line, however many inputs it was given. A pair of functions is one test case.
		name = row.Tags["testcase"]
		if name != "" {
			s.set(lineKey, name)
		} else {
			s.set(lineKey, f.trial.Plan.Recipe)
		}
	}
	counted, known := f.outcomes[[3]string{f.trial.Name, row.Role, name}]
	if row.Superseded {
		return len(outcomes)
	}
	if !known {
		return rankOf(row.Status)
	}
	outcome := f.trial.subject().rename(counted.Name)
	s.set(outcomeKey, outcome)
	if counted.Alone {
		s.set(aloneKey, yes)
	}
	if s.Badge == outcomeKey {
		return rankOf(outcome)
	}
	return rankOf(row.Status)
}

// stageLinks lead to the trials that made the inputs which the row's unit saw.
func (f *filler) stageLinks(row *replay.Row) (links []block) {
	for _, name := range f.inputs[row.Unit] {
		if _, staged := f.trial.Trial.Header.Upstream[name]; staged {
			origin := f.origin(f.trial, name)
			links = append(links, block{Kind: linkBlock, Title: "Input " + name + ": " + origin.Text, Href: origin.Href})
		}
	}
	return links
}

// origin says which stage made a trial's input, and leads to its rows if it is at hand.
func (p *Page) origin(t Trial, input string) link {
	made, from := t.Trial.Header.Upstream[input], t.Plan.Inputs[input].From
	origin := link{Text: fmt.Sprintf("made by stage %s, trial %s", from.Recipe, made.Trial)}
	if from.Select != "." {
		origin.Text = from.Select + ", " + origin.Text
	}
	name := p.nameOf(made)
	if name == "" {
		return link{Text: origin.Text + ", which is not at hand"}
	}
	origin.Href = Href("", append([]Filter{{"evidence", name}}, selectedRun(from)...)...)
	return origin
}

// nameOf is "" for a trial that the page does not hold.
func (p *Page) nameOf(ref ledger.Reference) string {
	for _, t := range p.trials {
		if t.Trial.ReceiptDigest == ref.Receipt {
			return t.Name
		}
	}
	return ""
}

// selectedRun reads the role and the case off a path among a trial's outputs, which is ROLE/CASE/FILE.
func selectedRun(from record.From) (filters []Filter) {
	role, rest, inRole := strings.Cut(from.Select, "/")
	if !inRole || strings.HasPrefix(role, "_") {
		return nil // it may be a stream or a record, which is no role's folder
	}
	filters = []Filter{{"role", role}}
	// Other names are escaped or cut short, or end in a repetition.
	if name, _, _ := strings.Cut(rest, "/"); !strings.ContainsAny(name, "%~#") {
		filters = append(filters, Filter{"case_name", name})
	}
	return filters
}
