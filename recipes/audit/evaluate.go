package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/audit/internal/eval"
	"github.com/custody/custody/transports/userfile"
)

// Evaluation compares an audit's findings with ground truth.
type Evaluation = eval.Evaluation

// Evaluate scores a verified audit against the truth in expected: a TOML file of faults,
// a label table whose name ends in .csv, .tsv or .txt, or RealVuln's labels in a .json file.
func Evaluate(trial *replay.Result, expected string) (*Evaluation, error) {
	result, err := ResultOf(trial)
	if err != nil {
		return nil, err
	}
	manifest, err := manifestOf(trial)
	if err != nil {
		return nil, err
	}
	truth, err := eval.ReadTruth(expected)
	if err != nil {
		return nil, fmt.Errorf("--expected: %w", err)
	}
	evaluation := truth.Evaluate(result)
	evaluation.Absent = truth.Absent(manifest.Files)
	return evaluation, nil
}

// EvaluateOutput is Evaluate for a result.json, or the one in a folder. Nothing vouches for it.
func EvaluateOutput(name, expected string) (*Evaluation, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		name = filepath.Join(name, judge.ResultFile)
	}
	data, err := userfile.Read(name, maxToolFile)
	if err != nil {
		return nil, err
	}
	result, err := parseResult(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	truth, err := eval.ReadTruth(expected)
	if err != nil {
		return nil, fmt.Errorf("--expected: %w", err)
	}
	return truth.Evaluate(result), nil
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
