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
)

// Evaluate verifies the file's evidence and judges every claim. Evidence that
// is missing or invalid is no error: it leaves its claims unsupported.
// With a signer, so does evidence that this signer has not signed.
func (f *File) Evaluate(signer *sign.Policy) (*Ledger, error) {
	found := make(map[string]*Evidence, len(f.doc.Evidence))
	for name, line := range f.doc.Evidence {
		found[name] = f.examine(name, line, signer)
	}
	return f.judge(found)
}

// judgement is the state of one evaluation.
type judgement struct {
	*File
	evidence map[string]*Evidence
	// facts and results hold what is worked out so far.
	facts   map[reference]*fact
	results map[*expression]result
	claims  []*Claim // by node
	cost    uint64
}

// fact is what a reference stands for.
type fact struct {
	result
	text  string
	cites []*Citation
}

func (f *File) judge(evidence map[string]*Evidence) (*Ledger, error) {
	j := &judgement{File: f, evidence: evidence, facts: map[reference]*fact{}, results: map[*expression]result{}, claims: make([]*Claim, len(f.sorted))}
	l := &Ledger{Schema: ledgerSchema, Title: cmp.Or(f.doc.Title, "Claim ledger"), Source: filepath.Base(f.toml.Name), Status: Supported, path: f.toml.Name}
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
		if l.Claims = append(l.Claims, j.claims[c.node]); j.claims[c.node].Status != Supported {
			l.Status = Unsupported
		}
	}
	for _, name := range slices.Sorted(maps.Keys(evidence)) {
		l.Evidence = append(l.Evidence, evidence[name])
	}
	l.Advisories = f.advisories(components)
	return l, nil
}

func (j *judgement) workOut(v *value) Value {
	worked := &fact{result: j.evaluate(v.expression), cites: j.cites(v.expression.references())}
	if worked.err == nil {
		worked.text, worked.err = v.text(worked.value)
	}
	shown := Value{Name: v.name, Expr: strings.TrimSpace(v.Expr), Text: worked.text}
	if worked.err != nil {
		shown.Problem = worked.err.Error()
	}
	j.facts[reference{name: v.name}] = worked
	return shown
}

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
		all := make(map[string]any, len(e.Metrics))
		for name, number := range e.Metrics {
			all[name] = celNumber(number)
		}
		found.value = all
	case has:
		found.value, found.text = celNumber(number), string(number)
	default:
		j.cost += uint64(len(e.Metrics)) // the search for a suggestion is work too
		if found.err = errFileCost; j.cost <= maxFileCost {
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
	variables, inherited := map[string]any{}, ""
	for _, r := range e.uses {
		found := j.lookUp(r)
		if found.err != nil {
			return result{err: found.err}
		}
		variables[r.variable()], inherited = found.value, cmp.Or(inherited, found.warning)
	}
	for _, r := range e.tests {
		if err := j.lookUp(reference{name: r.name}).err; err != nil {
			return result{err: err}
		}
		_, variables[r.testVariable()] = j.evidence[r.name].Metrics[r.metric]
	}
	got, cost := j.cel.evaluate(e, variables)
	got.warning, j.cost = cmp.Or(got.warning, inherited), j.cost+cost
	return got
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

// judgeClaim needs the claims that c depends on to be judged, unless it is circular.
func (j *judgement) judgeClaim(c *claim, circular bool) *Claim {
	judged := &Claim{ID: c.ID, Status: Supported, Check: c.Check, DependsOn: c.DependsOn}
	j.fillIn(c, judged)
	refuted, grounded := j.runCheck(c, judged)
	if circular {
		judged.Status, judged.Reasons = Circular, append(judged.Reasons, "it rests on itself, through the claims that it depends on")
		return judged
	}
	if !grounded && len(c.DependsOn) == 0 {
		judged.addReason("it rests on no evidence: it has no check that reads any, and depends on no claim")
	}
	for _, node := range j.graph[c.node] {
		dependency := j.claims[node]
		if judged.Evidence = union(judged.Evidence, dependency.Evidence); dependency.Status != Supported {
			judged.Reasons = append(judged.Reasons, fmt.Sprintf("it depends on %s, which is %s", dependency.ID, dependency.Status))
		}
	}
	switch {
	case refuted:
		judged.Status = Contradicted
	case len(judged.Reasons) > 0:
		judged.Status = Unsupported
	}
	return judged
}

func (j *judgement) fillIn(c *claim, judged *Claim) {
	lookUp := func(r reference) string {
		found := j.lookUp(r)
		if judged.addWarning(found.warning); found.err != nil {
			judged.addReason(found.err.Error())
			return unknown
		}
		return found.text
	}
	judged.Text, judged.Limits = c.text.fill(lookUp), c.limits.fill(lookUp)
	judged.Evidence = j.cites(append(c.text.references(), c.limits.references()...))
	if typed := c.text.typedNumbers(); len(typed) > 0 {
		judged.addWarning(fmt.Sprintf("its text has a typed number (%s) that no value supplies; use {evidence.metric} or a value, or write {=%s} if it is no result",
			abridge(typed, ", "), typed[0]))
	}
}

// runCheck reports whether the claim's check is false, and whether it reads any evidence.
func (j *judgement) runCheck(c *claim, judged *Claim) (refuted, grounded bool) {
	if c.check == nil {
		return false, false
	}
	cites, got := j.cites(c.check.references()), j.evaluate(c.check)
	judged.Evidence = union(judged.Evidence, cites)
	judged.addWarning(got.warning)
	holds, isTruth := got.value.(bool)
	switch {
	case got.err != nil:
		judged.addReason(got.err.Error())
	case !isTruth:
		judged.addReason(fmt.Sprintf("its check gives %.40q, not true or false", fmt.Sprint(got.value)))
	case !holds:
		judged.addReason("its check is false" + j.readings(c.check))
	}
	return isTruth && !holds, len(cites) > 0
}

// readings says what a check saw.
func (j *judgement) readings(e *expression) string {
	var seen []string
	for _, r := range e.uses {
		if text := j.lookUp(r).text; text != "" {
			seen = append(seen, r.String()+" is "+text)
		}
	}
	if slices.Sort(seen); len(seen) == 0 {
		return ""
	}
	return ": " + abridge(slices.Compact(seen), ", ")
}

// maxRemarks bounds what is said of one claim's text and check.
const maxRemarks = 10

func addRemark(remarks []string, remark string) []string {
	if remark == "" || len(remarks) >= maxRemarks || slices.Contains(remarks, remark) {
		return remarks
	}
	return append(remarks, remark)
}

func (c *Claim) addReason(reason string)   { c.Reasons = addRemark(c.Reasons, reason) }
func (c *Claim) addWarning(warning string) { c.Warnings = addRemark(c.Warnings, warning) }
