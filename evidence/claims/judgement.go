package claims

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/evidence/sign"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/userfile"
)

// Evaluate verifies the file's evidence and judges every claim. Evidence that
// is missing or invalid is no error: it leaves its claims unsupported.
// With a signer, so does evidence that this signer has not signed.
func (f *File) Evaluate(signer *sign.Policy) (*Ledger, error) {
	found := make(map[string]*Evidence, len(f.doc.Evidence))
	for name, line := range f.doc.Evidence {
		found[name] = f.examine(name, line, signer)
	}
	l, err := f.judge(found, f.verifyAll().db.Run)
	if err == nil && f.paper != nil {
		l.Stale = f.paper.differences(f.toml.Text, l)
	}
	return l, err
}

// judgement is the state of one evaluation.
type judgement struct {
	*File
	evidence map[string]*Evidence
	run      runner
	// facts and results hold what is worked out so far.
	facts   map[reference]*fact
	results map[*expression]result
	vacuous map[*expression]bool
	answers map[selection]*answer
	claims  []*Claim // by node
	// numbers holds the text of each value, and of each metric that a claim quotes.
	numbers map[string]string
	cost    uint64
}

// fact is what a reference stands for.
type fact struct {
	result
	text  string
	cites []*Citation
	// typed says that it does not follow from the evidence. It may still be a check's threshold,
	// but unless it is marked or holds no number, unquotable says why no text may quote it.
	typed      bool
	unquotable error
	marked     []string
}

// note stands beside the fact's text wherever that is shown.
func (f *fact) note() string { return strings.Join(f.partial, "; ") }

func withNote(text, note string) string {
	if note == "" {
		return text
	}
	return text + " (" + note + ")"
}

func (f *File) judge(evidence map[string]*Evidence, run runner) (*Ledger, error) {
	j := &judgement{
		File: f, evidence: evidence, run: run.withinLimits(), claims: make([]*Claim, len(f.sorted)),
		facts: map[reference]*fact{}, results: map[*expression]result{}, vacuous: map[*expression]bool{}, numbers: map[string]string{},
		answers: map[selection]*answer{},
	}
	l := &Ledger{Schema: ledgerSchema, Title: cmp.Or(f.doc.Title, "Claim ledger"), Source: filepath.Base(f.path), file: f, numbers: j.numbers, judgement: j}
	for _, v := range f.values {
		l.Values = append(l.Values, j.workOut(v))
	}
	slices.SortFunc(l.Values, func(a, b Value) int { return strings.Compare(a.Name, b.Name) })
	components := f.graph.components()
	for _, component := range components {
		for _, node := range component {
			j.claims[node] = j.judgeClaim(f.sorted[node], f.graph.isCyclic(component))
		}
	}
	if j.cost > maxFileCost {
		return nil, fmt.Errorf("%s: %w", f.toml.Name, errFileCost)
	}
	for _, c := range f.doc.Claims {
		l.Claims = append(l.Claims, j.claims[c.node])
	}
	for _, name := range slices.Sorted(maps.Keys(f.doc.Tables)) {
		l.Tables = append(l.Tables, j.table(name, f.doc.Tables[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(f.doc.Figures)) {
		l.Figures = append(l.Figures, j.figure(name, f.doc.Figures[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(evidence)) {
		l.Evidence = append(l.Evidence, evidence[name])
	}
	l.Advisories, l.Status = f.advisories(components), l.status()
	return l, nil
}

// keep notes a number's text for a paper's bundle, whose JSON takes nothing but UTF-8.
func (j *judgement) keep(name, text string) { j.numbers[name] = userfile.Visible(text, "") }

// lookUp resolves a metric, or a value that is already worked out.
func (j *judgement) lookUp(r reference) *fact {
	if known := j.facts[r]; known != nil {
		return known
	}
	e := j.evidence[r.name]
	found := &fact{cites: []*Citation{&e.Citation}}
	switch number, has := e.Metrics[r.metric]; {
	case e.Problem != "":
		found.err = fmt.Errorf("evidence %s: %s", e.Name, e.Problem)
	case r.metric == "":
		found.value = j.metricMap(e)
	case has:
		found.value, found.text = celNumber(number), string(number)
		found.partial = addRemarks(nil, e.coverage(r.metric))
	default:
		j.cost += uint64(len(e.Metrics)) // the search for a suggestion is work too
		found.err = errFileCost
		if j.cost <= maxFileCost {
			found.err = fmt.Errorf("evidence %s has no metric %.100q; did you mean %q?", e.Name, r.metric, nearest(r.metric, e.Metrics))
		}
	}
	j.facts[r] = found
	return found
}

// celNumber is an int if the metric is whole and fits, and otherwise a double.
func celNumber(number record.Number) any {
	if whole, err := strconv.ParseInt(string(number), 10, 64); err == nil {
		return whole
	}
	fraction, _ := strconv.ParseFloat(string(number), 64) // out of range is infinite, which still compares rightly
	return fraction
}

func (j *judgement) evaluate(e *expression) result {
	got, known := j.results[e]
	if !known {
		got = j.evaluateOnce(e)
		j.results[e] = got
	}
	return got
}

func (j *judgement) evaluateOnce(e *expression) result {
	if j.cost > maxFileCost {
		return result{err: errFileCost}
	}
	if e.fault != nil {
		return result{err: e.fault}
	}
	variables := map[string]any{}
	var inherited result
	for _, r := range e.uses {
		found := j.lookUp(r)
		if found.err != nil {
			return result{err: found.err}
		}
		variables[r.variable()] = found.value
		inherited.warning = cmp.Or(inherited.warning, found.warning)
		inherited.partial = addRemarks(inherited.partial, found.partial...)
	}
	for _, r := range e.tests {
		has, err := j.has(r)
		if err != nil {
			return result{err: err}
		}
		variables[r.testVariable()] = has
	}
	got, cost := j.cel.evaluate(e, variables)
	j.cost += cost
	got.warning, got.partial = cmp.Or(got.warning, inherited.warning), addRemarks(inherited.partial, got.partial...)
	return got
}

// holdsRegardless reports whether a check comes out true with all the evidence withheld.
func (j *judgement) holdsRegardless(e *expression) bool {
	holds, known := j.vacuous[e]
	if known {
		return holds
	}
	constants := map[string]any{}
	for _, r := range e.uses {
		if found := j.lookUp(r); len(found.cites) == 0 {
			constants[r.variable()] = found.value
		}
	}
	got, cost := j.cel.evaluate(e, constants)
	j.cost += cost
	j.vacuous[e] = got.value == true
	return j.vacuous[e]
}

// cites returns the evidence behind the references.
func (j *judgement) cites(references []reference) (all []*Citation) {
	for _, r := range references {
		all = union(all, j.lookUp(reference{name: r.name}).cites)
	}
	return all
}

// union merges lists that are sorted by name, and changes neither.
func union(a, b []*Citation) []*Citation {
	if len(a) == 0 || slices.Equal(a, b) {
		return b
	}
	merged := slices.Concat(a, b)
	slices.SortFunc(merged, func(x, y *Citation) int { return strings.Compare(x.Name, y.Name) })
	return slices.Compact(merged)
}
