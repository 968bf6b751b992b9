package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestDemoWhereNothingCanRun(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	var d demo
	if err := d.play(&app{ledgerDir: t.TempDir(), stdout: &out, stderr: &out}); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, want := range []string{"Running needs Linux", "refused: the forged copy", "1 of 1 claims supported"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the demo lacks %q:\n%s", want, &out)
		}
	}
	if figures, _ := filepath.Glob(d.path("times.svg")); len(figures) != 1 {
		t.Error("the figure that the demo names is missing")
	}
}
