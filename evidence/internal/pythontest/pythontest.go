// Package pythontest runs the Python that has NumPy, SciPy, statsmodels, pandas and DuckDB, for tests to compare with.
package pythontest

import (
	"bytes"
	"os"
	"os/exec"
	"testing"

	"github.com/go-json-experiment/json"
)

// Run gives a script its input as JSON, and decodes what it prints into output.
func Run(t testing.TB, script string, input, output any) {
	t.Helper()
	python := os.Getenv("CUSTODY_TEST_SCIPY")
	if python == "" && os.Getenv("CI") == "" {
		t.Skip("CUSTODY_TEST_SCIPY names no Python with SciPy; .ci/setup/60-statistics.sh makes one")
	}
	request, err := json.Marshal(input)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), python, script)
	command.Stdin, command.Stderr = bytes.NewReader(request), t.Output()
	reply, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(reply, output); err != nil {
		t.Fatal(err)
	}
}
