package audit

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
)

// Result is the content of result.json.
type Result = judge.Result

// ResultOf returns the result of a verified audit.
func ResultOf(trial *replay.Result) (*Result, error) {
	if trial.Plan.Workflow != WorkflowName {
		return nil, fmt.Errorf("trial %s is no audit; its kind is %q", trial.Trial.Header.Trial, trial.Plan.Kind)
	}
	return parseResult(trial.Outputs[judge.ResultFile])
}

func parseResult(data []byte) (*Result, error) {
	result := new(Result)
	if err := json.Unmarshal(data, result); err != nil {
		return nil, fmt.Errorf("not an audit's result.json: %w", err)
	}
	if result.Schema != judge.ResultSchema || slices.Contains(result.Findings, nil) {
		return nil, fmt.Errorf("not an audit's result.json: it does not follow %s", judge.ResultSchema)
	}
	return result, nil
}
