package check

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/custody/custody/oracle/record"
)

// counts are those on which all runners agree: an error is a fault, as a failure is.
type counts struct{ passed, faults, skipped int64 }

// sum adds up what the pattern's groups match in the text.
func sum(text, pattern string) (total int64) {
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1) {
		for _, group := range match[1:] {
			n, _ := strconv.ParseInt(group, 10, 64)
			total += n
		}
	}
	return total
}

type runner struct {
	name, prepare, reports string
	// command takes the suite's selection.
	command string
	// suites gives the selections for a passing, a failing, a skipped, a crashed and an aborted suite, and then more that must not pass.
	suites  []string
	printed func(out string) counts
}

var runners = []runner{{
	name: "pytest", command: "/usr/bin/python3 -m pytest -q --color=no --tb=line --junitxml=report.xml %s", reports: "report.xml",
	suites: []string{
		"test_suite.py -k passing", "test_suite.py -k 'passing or failing or skipped'", "test_suite.py -k skipped",
		"test_suite.py -k crashed", "test_suite.py -k 'passing or aborted'", "test_unimportable.py",
	},
	printed: func(out string) counts {
		return counts{sum(out, `(\d+) passed`), sum(out, `(\d+) (?:failed|errors?)(?:,| in \d)`), sum(out, `(\d+) skipped`)}
	},
}, {
	name: "GoogleTest", prepare: "g++ suite.cc -lgtest -lgtest_main -pthread -o gtest",
	command: "./gtest --gtest_output=xml:report.xml --gtest_filter=%s", reports: "report.xml",
	suites: []string{"Passing.*", "Passing.*:Failing.*:Skipped.*", "Skipped.*", "Crashed.*", "Passing.*:Aborted.*"},
	printed: func(out string) counts {
		return counts{sum(out, `PASSED  \] (\d+) test`), sum(out, `^ (\d+) FAILED TESTS?$`), sum(out, `SKIPPED \] (\d+) test|HAVE (\d+) DISABLED`)}
	},
}, {
	name: "Surefire", prepare: "mvn -B -q test-compile", command: "mvn -B surefire:test -Dtest=%s", reports: "target/surefire-reports/TEST-*.xml",
	suites: []string{"Passing", "Passing,Failing,Skipped", "Skipped", "Crashed", "Passing,Aborted"},
	printed: func(out string) counts {
		faults, skipped := sum(out, `Failures: (\d+), Errors: (\d+), Skipped: \d+$`), sum(out, `Skipped: (\d+)$`)
		return counts{sum(out, `Tests run: (\d+),.*Skipped: \d+$`) - faults - skipped, faults, skipped}
	},
}, {
	name: "node", reports: "report.xml",
	command: "node --test --test-reporter=junit --test-reporter-destination=report.xml --test-reporter=tap --test-reporter-destination=stdout %s",
	suites:  []string{"passing.test.js", "passing.test.js failing.test.js skipped.test.js", "skipped.test.js", "crashed.test.js", "passing.test.js aborted.test.js"},
	printed: func(out string) counts {
		return counts{sum(out, `^# pass (\d+)`), sum(out, `^# (?:fail|cancelled) (\d+)`), sum(out, `^# (?:skipped|todo) (\d+)`)}
	},
}, {
	name: "gotestsum", command: "gotestsum --junitfile report.xml -- -count=1 -vet=off %s", reports: "report.xml",
	suites: []string{"./suite -run Passing", "./suite -run 'Passing|Failing|Skipped'", "./suite -run Skipped", "./suite -run 'Passing|Crashed'", "./aborted"},
	printed: func(out string) counts {
		faults, skipped := sum(out, `^DONE .* (\d+) failures?`), sum(out, `^DONE .* (\d+) skipped`)
		return counts{max(sum(out, `^DONE (\d+) tests`)-faults-skipped, 0), faults, skipped}
	},
}}

func TestRealRunnersReportsGiveTheCountsThatTheyPrint(t *testing.T) {
	if os.Getenv("CUSTODY_TEST_RUNNERS") == "" {
		t.Skip("set CUSTODY_TEST_RUNNERS once pytest, GoogleTest, Maven, Node and gotestsum are installed, as .ci/run does")
	}
	archive, err := txtar.ParseFile("testdata/runners.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range runners {
		t.Run(r.name, func(t *testing.T) {
			dir := t.TempDir()
			if err := txtar.Write(archive, dir); err != nil {
				t.Fatal(err)
			}
			if o := r.observe(t, dir, cmp.Or(r.prepare, "true")); *o.ExitCode != 0 {
				t.Fatal(o.Stdout)
			}
			for i, suite := range r.suites {
				o := r.observe(t, dir, fmt.Sprintf(r.command, suite))
				examiner := Examiner{Version: record.V2}
				f, err := examiner.Examine(new(record.Expect), []record.Check{{Of: record.FilePrefix + r.reports, JUnit: true}}, o)
				var got counts
				if f.Tests != nil {
					got = counts{f.Tests.Passed, f.Tests.Failed + f.Tests.Errors, f.Tests.Skipped}
				}
				if want := r.printed(string(o.Stdout)); err != nil || got != want || (f.Verdict.Status == Passed) != (i == 0) || i < 3 && got == (counts{}) {
					t.Errorf("%s: %+v, %v, %v; it printed %+v:\n%s\n%v", suite, got, f.Verdict, err, want, o.Stdout, o.Files)
				}
			}
		})
	}
}

// observe runs a shell's line, and takes the reports that it leaves.
func (r *runner) observe(t *testing.T, dir, line string) *record.Observation {
	command := exec.CommandContext(t.Context(), "sh", "-c", "set -f; "+line+"; exit")
	command.Dir = dir
	out, _ := command.CombinedOutput()
	o := printed(int64(command.ProcessState.ExitCode()), string(out))
	paths, _ := fs.Glob(os.DirFS(dir), r.reports)
	for _, name := range paths {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err := errors.Join(err, os.Remove(filepath.Join(dir, name))); err != nil {
			t.Fatal(err)
		}
		o.Files = append(o.Files, record.OutputFile{Path: name, Data: record.Bytes(data)})
	}
	return o
}
