//go:build linux

package juliet_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// byHand is a tool as its own manual has it run. It shares nothing with the presets.
type byHand struct {
	cc, cxx, flags string
	// analyser says that the command only reads; otherwise it builds a program, which is run after the wrapper.
	analyser bool
	wrapper  string
	// reports matches when the tool has found something.
	reports string
}

// An overflow can end Valgrind itself, before its summary.
const valgrindReports = `ERROR SUMMARY: [1-9]|Invalid write of size`

var toolsByHand = map[string]byHand{
	"asan":           {cc: "gcc", cxx: "g++", flags: "-fsanitize=address", reports: `ERROR: \w+Sanitizer`},
	"ubsan":          {cc: "gcc", cxx: "g++", flags: "-fsanitize=undefined", reports: `runtime error`},
	"msan":           {cc: "clang", cxx: "clang++", flags: "-fsanitize=memory", reports: `(WARNING|ERROR): MemorySanitizer`},
	"valgrind":       {cc: "gcc", cxx: "g++", wrapper: "valgrind --leak-check=full --errors-for-leak-kinds=definite", reports: valgrindReports},
	"gcc-analyzer":   {cc: "gcc", cxx: "g++", flags: "-fanalyzer -c", analyser: true, reports: `-Wanalyzer`},
	"clang-analyzer": {cc: "clang", cxx: "clang++", flags: "--analyze", analyser: true, reports: `warning: .*\[\w+\.`},
	"cppcheck":       {cc: "cppcheck", cxx: "cppcheck", flags: "--enable=warning --xml", analyser: true, reports: `<error id=`},
}

// TestPresetsAgreeWithTheToolsAlone takes some minutes. Its cases need no input and flip no coin, which the suite's own main would leave to chance.
func TestPresetsAgreeWithTheToolsAlone(t *testing.T) {
	dir := os.Getenv("JULIET_DIR")
	if dir == "" {
		t.Skip("JULIET_DIR does not name a copy of the suite")
	}
	const selection = `[select]
cwe = [121, 122, 124, 126, 190, 401, 415, 416, 476, 590]
exclude = ['fgets|fscanf|rand|CWE170|_12$']
sample_each = 5
`
	for preset, tool := range toolsByHand {
		t.Run(preset, func(t *testing.T) {
			t.Parallel()
			tr := run(t, sanitizer+"build = \"tuned\"\n"+patient+selection+"[[tool]]\npreset = \""+preset+"\"\n", dir, nil)
			tr.wantMetrics(t, "subjects 50")
			for name, row := range tr.rows {
				said := tool.try(t, dir, row.Role, row.Case)
				if regexp.MustCompile(tool.reports).MatchString(said) != (row.Status == "assertion_failed") {
					t.Errorf("%s is %s %s, and alone the tool says:\n%.1500s", name, row.Status, row.Reason, said)
				}
			}
			t.Logf("it reports %s flawed and %s fixed roles", tr.Summary.Metrics["bad_flagged"], tr.Summary.Metrics["good_flagged"])
		})
	}
}

// try returns what the tool prints of one role.
func (h byHand) try(t *testing.T, suite, role, name string) string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(suite, "testcases/*", name+"*.c*"))
	deeper, _ := filepath.Glob(filepath.Join(suite, "testcases/*/*", name+"*.c*"))
	other := map[string]string{"bad": "good", "good": "bad"}[role]
	files = slices.DeleteFunc(append(files, deeper...), func(file string) bool { return strings.Contains(file, name+"_"+other) })
	program, support, work := h.cc, filepath.Join(suite, "testcasesupport"), t.TempDir()
	if filepath.Ext(files[0]) == ".cpp" {
		program = h.cxx
	}
	execute := func(argv ...string) (string, error) {
		command := exec.Command(argv[0], argv[1:]...)
		command.Dir = work
		command.Env = append(os.Environ(), "LSAN_OPTIONS=use_stacks=0:use_registers=0", "ASAN_OPTIONS=symbolize=0", "MSAN_OPTIONS=symbolize=0")
		output, err := command.CombinedOutput()
		return string(output), err
	}
	argv := slices.Concat([]string{program, "-I" + support, "-DOMIT" + strings.ToUpper(other)}, strings.Fields(h.flags), files)
	if !h.analyser {
		argv = append(argv, "-DINCLUDEMAIN", "-x", "c", filepath.Join(support, "io.c"))
	}
	said, err := execute(argv...)
	if err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, said)
	}
	if !h.analyser {
		said, _ = execute(append(strings.Fields("setarch -R "+h.wrapper), "./a.out")...) // a report ends it with an error
	}
	return said
}
