package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/evidence/findings"
	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/phrase"
)

// finding is the detail of an audit's row.
type finding struct {
	Finding audit.Finding `json:",embed"`
	Code    *struct {
		FirstLine int    `json:"first_line"`
		Text      string `json:"text"`
	} `json:"code"`
	Transcript []audit.Call `json:"transcript"`
}

// tierNames are a finding's outcomes, in the order of their tiers.
var tierNames = [...]string{findings.Fault: fault, findings.Hardening: hardening, findings.Undecided: toReview, findings.Fixture: fixture, findings.Dismissed: dismissed}

// urgencyOf orders findings by tier, and then by severity.
func urgencyOf(f *audit.Finding) int {
	return int(findings.TierOf(f))*(len(outcomes)+1) + rankOf(f.Severity)
}

func placeOfFinding(f *audit.Finding) string { return fmt.Sprintf("%s:%d", f.File, f.Line) }

func (f *filler) addFinding(row *replay.Row) error {
	detail, err := recode[finding](row.Detail)
	if err != nil {
		return err
	}
	s, found := f.runs, &detail.Finding
	f.setRun(s, row)
	s.set("id", found.ID)
	s.set(lineKey, placeOfFinding(found))
	s.set(outcomeKey, tierNames[findings.TierOf(found)])
	s.set("severity", found.Severity)
	s.set("status", string(found.Status))
	s.set("rule", found.Rule)
	s.set("message", found.Message)
	s.set("file", found.File)
	s.set("proposer", found.Proposer)
	s.set("decided_by", found.DecidedBy)
	s.set("baseline_state", found.BaselineState)
	if found.CWE > 0 {
		s.set("cwe", strconv.Itoa(found.CWE))
	}
	s.endRow(urgencyOf(found))
	blocks := []block{{Kind: proseBlock, Title: explain(found)}}
	if found.Hardening {
		blocks = append(blocks, note("info", "This is a hardening note: a defence is missing. It is no proven exploit."))
	}
	if !f.opts.RowsOnly {
		blocks = append(blocks, detail.describe()...)
	}
	return f.details.add(&s.open, nil, content{Urgent: findings.TierOf(found) == findings.Fault, Blocks: blocks})
}

// explain leads with what code established, and then says what a model's answer did or did not add.
func explain(f *audit.Finding) string {
	switch {
	case f.Reportable && f.Status == audit.InvalidEvidence:
		return "It stands on what the scanner found. The model's answer was rejected, since it misquoted the code."
	case f.Reportable && f.Status == audit.InvestigationFailed:
		return "It stands on what the scanner found. No usable answer came from the model."
	case f.DecidedBy == audit.ByCode:
		return fmt.Sprintf("The scanner says %s: %s. Verification does not derive that again.", words(string(f.Status)), f.Reason)
	}
	return fmt.Sprintf("The %s says %s: %s.", f.DecidedBy, words(string(f.Status)), f.Reason)
}

// quoteTitles say whose word each kind of evidence is. Code checks that a model's quote exists, not that its label is right.
var quoteTitles = map[string]string{
	"flagged": "Flagged", "input_origin": "Where the value comes from",
	"vulnerable": "The model calls this vulnerable", "guard": "The model calls this a guard",
}

func (d *finding) describe() (blocks []block) {
	f := &d.Finding
	var code, steps []block
	if d.Code != nil {
		code = []block{{Kind: listingBlock, Title: f.File, Text: textOf(d.Code.Text), Lines: [3]int{d.Code.FirstLine, f.Line, f.EndLine}}}
	}
	for _, e := range f.Evidence {
		byModel := e.Kind == "vulnerable" || e.Kind == "guard" // the votes show these
		if !byModel && (e.Kind != "flagged" || d.Code == nil) {
			steps = append(steps, quoted(e, fmt.Sprint("Step ", len(steps)+1)))
		}
	}
	if len(steps) > 0 {
		code = append(code, block{Kind: cardBlock, Title: "What the scanner found", Blocks: steps})
	}
	blocks = append(blocks, block{Kind: besideBlock, Blocks: code})
	var votes []block
	for i, sample := range f.Samples {
		votes = append(votes, d.vote(fmt.Sprint("Sample ", i+1), sample))
	}
	if f.Review != nil {
		votes = append(votes, d.vote("Reviewer", *f.Review))
	}
	if len(votes) > 0 {
		blocks = append(blocks, block{Kind: besideBlock, Title: "What the model said", Blocks: votes})
	}
	for i, call := range d.Transcript {
		blocks = append(blocks, describeAuditCall(i+1, call))
	}
	return blocks
}

func quoted(e audit.Evidence, otherwise string) block {
	title := fmt.Sprintf("%s, %s:%d", cmp.Or(quoteTitles[e.Kind], otherwise), e.File, e.Line)
	return block{Kind: textBlock, Title: phrase.Join(": ", title, e.Note), Text: textOf(e.Quote)}
}

func (d *finding) vote(title string, sample audit.Sample) block {
	card := block{Kind: cardBlock, Title: title, Badge: string(sample.Status)}
	if misquote := describeMisquote(sample.Reason, d.Transcript); misquote != nil {
		card.Blocks = misquote
	} else {
		card.Blocks = []block{{Kind: proseBlock, Title: sample.Reason}}
	}
	if sample.Reasoning != "" {
		card.Blocks = append(card.Blocks, block{Kind: proseBlock, Title: "Its own words, unchecked: " + sample.Reasoning})
	}
	for _, e := range sample.Evidence {
		card.Blocks = append(card.Blocks, quoted(e, words(e.Kind)))
	}
	return card
}

func describeAuditCall(n int, call audit.Call) block {
	title := fmt.Sprintf("Call %d: %s", n, call.Model)
	if call.InputTokens != nil && call.OutputTokens != nil {
		title += fmt.Sprintf(", %s tokens in and %s out", number(*call.InputTokens), number(*call.OutputTokens))
	}
	if call.ReusedFrom != "" {
		title += ", reused from " + call.ReusedFrom
	}
	if call.Failure != "" {
		title += ", failed: " + call.Failure
	}
	fold := block{Kind: foldBlock, Title: title}
	for _, message := range call.Messages {
		fold.Blocks = append(fold.Blocks, block{Kind: textBlock, Title: message.Role, Text: textOf(message.Content)})
	}
	fold.Blocks = append(fold.Blocks, block{Kind: textBlock, Title: "Answer", Tone: "info", Text: textOf(call.Answer)})
	if call.Tool != nil {
		fold.Blocks = append(fold.Blocks, block{Kind: textBlock, Title: "Whole result of the tool", Text: textOf(call.Tool.Raw)})
	}
	return fold
}

func auditOf(t Trial) *audit.Result {
	result, _ := t.Value.(*audit.Result)
	return cmp.Or(result, new(audit.Result))
}

// findings says which findings matter, and what was audited.
func (a answerer) findings() *section {
	const mostListed = 6
	result, s := auditOf(a.trials[0]), a.runs
	groups := findings.Rank(result.Findings)
	out := &section{Question: "Which findings matter?", Headline: findingsHeadline(s, groups), Subject: audited(result)}
	for _, g := range groups[:min(len(groups), mostListed)] {
		if g.Tier > findings.Undecided || g.Tier != groups[0].Tier {
			break
		}
		var repeats []Filter
		for _, f := range g.Findings {
			repeats = append(repeats, Filter{"id", f.ID})
		}
		lead, badge := g.Findings[0], tierNames[g.Tier]
		if g.Tier == findings.Fault {
			badge = lead.Severity
		}
		out.Items = append(out.Items, item{badge, link{placeOfFinding(lead), s.href(repeats...)}, g.Remark(), lead.Message})
	}
	bySeverity, longest := s.tally("severity", outcomeKey), 0
	for _, tiers := range bySeverity {
		longest = max(longest, sum(tiers))
	}
	all := panel{Title: "All findings, by severity"}
	for _, severity := range slices.SortedFunc(maps.Keys(bySeverity), byRank) {
		own := Filter{"severity", severity}
		var parts []part
		for _, tier := range tierNames {
			label, n := words(tier), bySeverity[severity][tier]
			if n > 1 && (tier == fault || tier == hardening) {
				label += "s"
			}
			parts = append(parts, part{tier, label, n, s.href(own, Filter{outcomeKey, tier})})
		}
		all.Bars = append(all.Bars, stacked(link{severity, s.href(own)}, longest, parts...))
	}
	if len(all.Bars) > 0 {
		out.Panels = []panel{all}
	}
	return out
}

func findingsHeadline(s *sheet, groups []findings.Group) string {
	faults := s.tally(outcomeKey, "severity")[fault]
	var counts []string
	for _, severity := range slices.SortedFunc(maps.Keys(faults), byRank) {
		counts = append(counts, number(faults[severity])+" "+severity)
	}
	headline := "No fault was found in what was covered."
	if len(faults) > 0 {
		headline = counted(sum(faults), "fault") + " to mend: " + listed(counts) + "."
	}
	// A tally begins with the faults.
	if _, rest, more := strings.Cut(findings.Tally(groups), "; "); more {
		headline += " Also " + rest
	}
	return headline
}

// audited names the repository, its commit and the model.
func audited(result *audit.Result) string {
	r := result.Repository
	text := "Audited: " + cmp.Or(r.ID, r.Name, "a folder") + ", as it was on disk"
	if r.Commit != "" {
		text = "Audited: " + cmp.Or(r.ID, r.Name, "a repository") + " at commit " + r.Commit
	}
	if r.ID == "" && r.Name == "" {
		text += " (no --repo-id named it)"
	}
	if r.Prefix != "" {
		text += ", in " + r.Prefix
	}
	text += "; " + counted(result.Coverage.Files, "file") + "."
	if result.Config.Model == nil {
		return text + " No model was asked."
	}
	name, _, _ := strings.Cut(result.Config.Model.String(), " (")
	return text + " Model: " + name + "."
}

func auditCaveats(t Trial) (all []caveat) {
	const mostProblems = 3
	result := auditOf(t)
	add := func(tone, text string) { all = append(all, caveat{tone, link{Text: text}}) }
	for _, warning := range result.Warnings() {
		add("warn", "Warning: "+warning+".")
	}
	if len(result.Errors) > 0 {
		add("warn", fmt.Sprintf("The audit met %s, so findings may be missing or undecided.", counted(len(result.Errors), "error")))
	}
	for _, problem := range result.Errors[:min(len(result.Errors), mostProblems)] {
		add("warn", problem.String())
	}
	if n := result.Count(audit.InvalidEvidence); n > 0 {
		text := fmt.Sprintf("The model misquoted the code for %s. Those answers were rejected, and dismiss nothing.", counted(n, "finding"))
		all = append(all, caveat{"plain", link{text, Href("", Filter{"evidence", t.Name}, Filter{"status", string(audit.InvalidEvidence)})}})
	}
	if excluded := excludedBy(t); excluded != "" {
		add("plain", "Not audited: "+excluded+".")
	}
	return all
}

func excludedBy(t Trial) string {
	var counts []string
	excluded := t.Excluded()
	for _, reason := range slices.Sorted(maps.Keys(excluded)) {
		counts = append(counts, string(excluded[reason])+" "+words(reason))
	}
	return strings.Join(counts, ", ")
}
