package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/custody/custody/recipes/audit/internal/eval"
	"github.com/custody/custody/recipes/audit/internal/judge"
)

// Evaluation compares an audit's findings with ground truth.
type Evaluation = eval.Evaluation

// Evaluate scores a result.json, or the one in a folder, against the truth in
// expected: a TOML file of faults, or a label table whose name ends in .csv.
func Evaluate(resultPath, expected string) (*Evaluation, error) {
	if info, err := os.Stat(resultPath); err == nil && info.IsDir() {
		resultPath = filepath.Join(resultPath, judge.ResultFile)
	}
	result, err := parseFile(resultPath, parseResult)
	if err != nil {
		return nil, err
	}
	parse := eval.ParseExpected
	if strings.EqualFold(filepath.Ext(expected), ".csv") {
		parse = eval.ParseTable
	}
	truth, err := parseFile(expected, parse)
	if err != nil {
		return nil, err
	}
	return truth.Evaluate(result), nil
}

func parseFile[T any](path string, parse func([]byte) (*T, error)) (*T, error) {
	data, err := readText(path)
	if err != nil {
		return nil, err
	}
	parsed, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, nil
}
