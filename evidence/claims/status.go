package claims

import (
	"fmt"
	"slices"
	"strings"
)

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
		judged.Evidence = union(judged.Evidence, dependency.Evidence)
		if dependency.Status != Supported {
			judged.Reasons = append(judged.Reasons, fmt.Sprintf("it depends on %s, which is %s", dependency.ID, dependency.Status))
		}
	}
	judged.Notes = slices.Concat(judged.Notes, evidenceNotes(judged.Evidence), uncomparedNotes(judged.Evidence))
	switch {
	case refuted:
		judged.Status = Contradicted
	case len(judged.Reasons) > 0:
		judged.Status = Unsupported
	}
	return judged
}

func (j *judgement) fillIn(c *claim, judged *Claim) {
	quote := func(r reference) string {
		found := j.lookUp(r)
		judged.addWarning(found.warning)
		if found.err != nil {
			judged.addReason(found.err.Error())
			return unknown
		}
		judged.Typed = addRemarks(judged.Typed, found.marked...)
		j.keep(r.String(), found.text)
		return withNote(found.text, found.note())
	}
	typed, marked := c.text.numbers()
	judged.Typed = marked
	judged.Text, judged.Limits = c.text.fill(quote), c.limits.fill(quote)
	judged.Evidence = j.cites(append(c.text.references(), c.limits.references()...))
	if len(typed) > 0 {
		judged.addReason(typedError("its text", typed, "{=%s}").Error())
	}
	for _, r := range c.text.references() {
		if found := j.lookUp(r); found.err == nil && found.unquotable != nil {
			judged.addReason(found.unquotable.Error())
		}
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
	for _, partial := range got.partial {
		if !strings.Contains(judged.Text, partial) {
			judged.Notes = append(judged.Notes, "checked on values "+partial)
		}
	}
	holds, isTruth := got.value.(bool)
	switch {
	case got.err != nil:
		judged.addReason(got.err.Error())
	case !isTruth:
		judged.addReason(fmt.Sprintf("its check gives %.40q, not true or false", fmt.Sprint(got.value)))
	case !holds:
		judged.addReason("its check is false" + j.readings(c.check))
	case len(cites) > 0 && j.holdsRegardless(c.check):
		judged.addReason("its check is true whatever the evidence says")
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

// addRemarks passes over what is empty or said already, and never changes the list that it is given.
func addRemarks(remarks []string, more ...string) []string {
	for _, remark := range more {
		if remark != "" && len(remarks) < maxRemarks && !slices.Contains(remarks, remark) {
			remarks = append(slices.Clip(remarks), remark)
		}
	}
	return remarks
}

func (c *Claim) addReason(reason string)   { c.Reasons = addRemarks(c.Reasons, reason) }
func (c *Claim) addWarning(warning string) { c.Warnings = addRemarks(c.Warnings, warning) }
