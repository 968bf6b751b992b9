package audit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// The files that an audit writes. The last exists only when the model has tools, and Version2 leaves the middle two to its readers.
const (
	ResultFile = "result.json"
	ReportFile = "report.md"
	SARIFFile  = "result.sarif"
	ToolsFile  = "tools.jsonl"
)

func (a *audit) writeOutputs() error {
	result, err := indented(&a.Result)
	if err != nil {
		return err
	}
	a.world.Return(&a.Result)
	if err := errors.Join(a.world.Output(ResultFile, result), a.writeToolUses()); err != nil || a.Config.second {
		return err
	}
	sarif, err := firstSARIF(&a.Result, a.Exported())
	if err != nil {
		return err
	}
	return errors.Join(a.world.Output(ReportFile, report(&a.Result)), a.world.Output(SARIFFile, sarif))
}

func (a *audit) writeToolUses() error {
	if a.Config.ToolSteps == 0 {
		return nil
	}
	var lines []byte
	for _, f := range a.Findings {
		for _, use := range f.ToolUses() {
			line, err := json.Marshal(use)
			if err != nil {
				return err
			}
			lines = append(append(lines, line...), '\n')
		}
	}
	return a.world.Output(ToolsFile, lines)
}

// ToolUses returns the reads and searches of all the finding's samples.
func (f *Finding) ToolUses() (uses []ToolUse) {
	for _, sample := range f.investigations() {
		uses = append(uses, sample.tools...)
	}
	return uses
}

func (f *Finding) investigations() []Sample {
	if f.Review == nil {
		return f.Samples
	}
	return append(slices.Clip(f.Samples), *f.Review)
}

// detail is what a row holds of a finding, for showing it.
type detail struct {
	Finding    *Finding `json:",embed"`
	Code       *code    `json:"code,omitzero"`
	Transcript []Call   `json:"transcript"`
}

// code is the flagged lines with a few around them.
type code struct {
	FirstLine int    `json:"first_line"`
	Text      string `json:"text"`
}

func (a *audit) emitRows() error {
	for _, f := range a.Findings {
		row := &replay.Row{
			Role: "audit", Case: fmt.Sprintf("%s:%d/%s/%s", f.File, f.Line, f.Rule, f.ID), Group: f.Rule,
			Status: string(f.Status), Reason: f.Reason, Proposed: f.DecidedBy == ByCode,
		}
		if a.world.ShowsRows() {
			row.Detail = a.detail(f)
		}
		if err := a.world.Emit(row); err != nil {
			return err
		}
	}
	return nil
}

func (a *audit) detail(f *Finding) detail {
	const before, after = 8, 3
	shown := detail{Finding: f}
	if stored := a.snapshot.sources[f.File]; stored != nil && stored.has(f.Line, f.EndLine) {
		first := max(1, f.Line-before)
		shown.Code = &code{first, clip(stored.lines(first, min(len(stored.starts), f.EndLine+after)), 4*maxQuoteBytes)}
	}
	for _, sample := range f.investigations() {
		shown.Transcript = append(shown.Transcript, sample.calls...)
	}
	return shown
}

func (a *audit) setMetrics() error {
	metrics := a.world.Metrics()
	for _, status := range Statuses {
		metrics[string(status)] = record.Int(a.Count(status))
	}
	metrics["findings"] = record.Int(len(a.Findings))
	metrics["reportable"] = record.Int(len(a.Reportable()))
	metrics["files"] = record.Int(a.Coverage.Files)
	metrics["errors"] = record.Int(len(a.Errors))
	metrics["model_calls"] = record.Int(a.Usage.ModelCalls)
	metrics["reused_calls"] = record.Int(a.Usage.ReusedCalls)
	metrics["input_tokens"] = record.Int(a.Usage.InputTokens)
	metrics["output_tokens"] = record.Int(a.Usage.OutputTokens)
	if a.Config.ToolSteps > 0 {
		metrics["tokens_saved"] = record.Int(a.Usage.TokensSaved)
	}
	return nil
}
