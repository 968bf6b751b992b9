package audit

import "github.com/custody/custody/recipes/audit/internal/eval"

// Evaluation compares an audit's findings with ground truth.
type Evaluation = eval.Evaluation

// Evaluate scores a result against the truth in expected: a TOML file of
// faults, or a label table whose name ends in .csv, .tsv or .txt.
func Evaluate(result *Result, expected string) (*Evaluation, error) {
	truth, err := eval.ReadTruth(expected)
	if err != nil {
		return nil, err
	}
	return truth.Evaluate(result), nil
}
