package audit

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/custody/custody/recipes/audit/internal/eval"
	"github.com/custody/custody/recipes/audit/internal/judge"
)

// Evaluation compares an audit's findings with ground truth.
type Evaluation = eval.Evaluation

// Evaluate scores a result.json, or the one in a folder, against the truth in
// expected: a TOML file of faults, or a label table whose name ends in .csv, .tsv or .txt.
func Evaluate(resultPath, expected string) (*Evaluation, error) {
	if info, err := os.Stat(resultPath); err == nil && info.IsDir() {
		resultPath = filepath.Join(resultPath, judge.ResultFile)
	}
	data, err := readText(resultPath)
	if err != nil {
		return nil, fmt.Errorf("%w; name an audit's result.json or its --out folder, which `custody replay TRIAL --out DIR` writes again", err)
	}
	result, err := parseResult(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", resultPath, err)
	}
	truth, err := eval.ReadTruth(expected)
	if err != nil {
		return nil, err
	}
	return truth.Evaluate(result), nil
}
