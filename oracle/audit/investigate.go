package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/custody/custody/oracle/chat"
	"github.com/custody/custody/oracle/replay"
)

// inquiry is one sample of one finding.
type inquiry struct {
	finding *Finding
	role    string // ByModel or ByReviewer
	model   Model
	number  int
}

// investigate has the model try to refute each finding that code left standing or open.
func (a *audit) investigate() error {
	var inquiries []inquiry
	for _, f := range a.Findings {
		if a.Config.Model != nil && len(f.lead.Context) > 0 && f.lead.Subject == "" && (f.Status == Confirmed || f.Status == NeedsReview) {
			for number := 1; number <= a.Config.Samples; number++ {
				inquiries = append(inquiries, inquiry{f, ByModel, *a.Config.Model, number})
			}
		}
	}
	var samples []Sample
	return replay.Map(a.world, inquiries, a.inquire, func(q inquiry, sample Sample) error {
		a.account(sample)
		if samples = append(samples, sample); q.number == a.Config.Samples {
			q.finding.vote(samples)
			samples = nil
		}
		return nil
	})
}

// review puts each of the model's verdicts to the reviewer, which is not told the verdict.
func (a *audit) review() error {
	var inquiries []inquiry
	for _, f := range a.Findings {
		if a.Config.Reviewer != nil && f.DecidedBy == ByModel && (f.Status == Confirmed || f.Status == Refuted) {
			inquiries = append(inquiries, inquiry{f, ByReviewer, *a.Config.Reviewer, 1})
		}
	}
	return replay.Map(a.world, inquiries, a.inquire, func(q inquiry, sample Sample) error {
		a.account(sample)
		q.finding.review(sample)
		return nil
	})
}

func (a *audit) account(sample Sample) {
	a.Usage.add(sample.usage)
	if sample.problem != nil {
		a.Errors = append(a.Errors, *sample.problem)
	}
}

// inquire holds one conversation: any uses of tools, then an answer.
func (a *audit) inquire(q inquiry) (Sample, error) {
	var sample Sample
	messages := a.opening(q.finding)
	withheld := 0
	for step := 0; ; step++ {
		request, err := a.Config.request(q.model, messages, step < a.Config.ToolSteps)
		if err != nil {
			return sample, err
		}
		got, err := a.ask(&sample, fmt.Sprintf("%s/%s/sample%d/step%d", q.finding.ID, q.role, q.number, step+1), *request)
		if err != nil {
			return sample, err
		}
		sample.usage.TokensSaved += tokensFor(withheld, messages, got.PromptTokens)
		if got.Failure != "" || got.PromptCut || !got.said.usesTool() {
			a.settle(&sample, q, got)
			return sample, nil
		}
		use, unseen := a.snapshot.useTool(got.said)
		use.Unit, withheld = got.unit, withheld+unseen
		sample.tools = append(sample.tools, use)
		if a.world.ShowsRows() {
			sample.calls[len(sample.calls)-1].Tool = &use
		}
		sample.usage.add(Usage{ToolSteps: 1, ToolRawBytes: int64(len(use.Raw)), ToolShownBytes: int64(len(use.Raw) - unseen)})
		messages = append(slices.Clip(messages),
			chat.Message{Role: chat.Assistant, Content: got.Text},
			chat.Message{Role: chat.User, Content: use.Shown + stepsLeft(a.Config.ToolSteps-step-1)})
	}
}

func (a *audit) opening(f *Finding) []chat.Message {
	system, question := a.Config.worded(instructions), a.snapshot.question(f, a.Config.ContextBytes)
	if a.Config.ToolSteps > 0 {
		system, question = system+toolInstructions, question+stepsLeft(a.Config.ToolSteps)
	}
	return []chat.Message{{Role: chat.System, Content: system}, {Role: chat.User, Content: question}}
}

func stepsLeft(steps int) string {
	if steps == 0 {
		return "You may read and search no more. Answer now."
	}
	return fmt.Sprintf("Reads and searches left: %d.", steps)
}

// tokensFor converts bytes to tokens at the rate that the server counted for these messages.
func tokensFor(bytes int, messages []chat.Message, counted *int64) int64 {
	if counted == nil {
		return 0
	}
	size := 0
	for _, message := range messages {
		size += len(message.Content)
	}
	return int64(bytes) * *counted / int64(size)
}

// settle gives a sample its vote from the conversation's last call.
func (a *audit) settle(sample *Sample, q inquiry, got reading) {
	f := q.finding
	switch {
	case got.Failure != "":
		sample.Status, sample.Reason = InvestigationFailed, got.failure()
		sample.problem = &Problem{Source: q.role, Stage: got.Failure, Message: cmp.Or(got.Detail, got.Failure), File: f.File, Finding: f.ID, Unit: got.unit}
		if got.Text != "" {
			sample.problem.Diagnostic = &Diagnostic{Text: clip(got.Text, maxQuoteBytes), OutputTokens: got.CompletionTokens}
		}
	case got.PromptCut:
		sample.Status = NeedsReview
		sample.Reason = fmt.Sprintf("the server counted %d tokens, too few for the whole prompt; give it a larger context or lower --context-bytes", *got.PromptTokens)
	default:
		vote := a.snapshot.weigh(f, got.said, func(file string) bool {
			return a.Config.ToolSteps > 0 || slices.ContainsFunc(f.Evidence, func(e Evidence) bool { return e.File == file }) ||
				slices.ContainsFunc(f.lead.Context, func(e Excerpt) bool { return e.File == file })
		})
		sample.Status, sample.Reason, sample.Reasoning, sample.Evidence = vote.Status, vote.Reason, vote.Reasoning, vote.Evidence
	}
}
