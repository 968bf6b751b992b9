//go:build linux

package juliet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestAToolTakesAnotherRecipesOutputs(t *testing.T) {
	t.Parallel()
	upstream := filepath.Join(t.TempDir(), "configure.toml")
	must(t, os.WriteFile(upstream, []byte(`schema = "custody/recipe/v1"
name = "configure"
kind = "command"
role = [{ name = "sh", run = ["sh", "-c", "echo '#define CODE 7' > config.h"] }]
case = [{ name = "once", outputs = ["config.h"] }]
`), 0o644))
	s := newSuite()
	s.c("CWE122_Heap__configured_01", "", "exit(CODE);", "")
	recipe := sanitizer + byExit + "flags = ['-include', '/inputs/made/config.h']\n" + fmt.Sprintf("[inputs]\nmade = { from = %q, select = 'sh/once' }\n", upstream)
	result := run(t, recipe, s.folder(t), nil)
	if code := result.rows["bad CWE122_Heap__configured_01"].ExitCode; code == nil || *code != 7 || result.Trial.Header.Upstream["made"].Receipt == "" {
		t.Errorf("the case did not see the header, or the trial names no upstream: %v", result.Summary.Metrics)
	}
}
