//go:build linux

package juliet_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes"
)

func needProgram(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("needs " + program)
	}
}

// twiceAndLeak has a double free, and a case of overflow whose roles only leak.
func twiceAndLeak() suite {
	s := newSuite()
	s.c("CWE415_Twice__plain_01", "", "char *p = malloc(1); free(p); free(p);", "free(malloc(1));")
	const leak = "char *p = malloc(9); if (p) *p = 0;"
	s.c("CWE122_Heap__leaks_01", "", leak, leak)
	return s
}

const twiceOnTarget = `CWE415.bad_on_target 1 CWE415.good_flagged 0 good_on_target 0
	CWE122.bad_flagged 1 CWE122.bad_on_target 0 CWE122.bad_off_target 1 CWE122.good_off_target 1`

func TestPresetsCountALeakApartFromAnOverflow(t *testing.T) {
	for preset, program := range map[string]string{"asan": "gcc", "valgrind": "valgrind", "gcc-analyzer": "gcc", "clang-analyzer": "clang", "cppcheck": "cppcheck"} {
		t.Run(preset, func(t *testing.T) {
			t.Parallel()
			needProgram(t, program)
			tr := run(t, sanitizer+"build = \"tuned\"\n"+patient+"[[tool]]\npreset = \""+preset+"\"\n", twiceAndLeak().folder(t), nil)
			tr.wantMetrics(t, twiceOnTarget+" tool."+preset+".subjects 2")
			row := tr.rows["bad CWE415_Twice__plain_01"]
			if said := *row.Stdout + *row.Stderr; strings.Contains(said, "free(p)") {
				t.Errorf("the source is quoted: %s", said)
			}
			if !strings.Contains(strings.ToLower(row.Tags["version"]), program) || tr.Trial.Status() != ledger.StatusComplete {
				t.Errorf("the version is %q, and the gaps are %v", row.Tags["version"], tr.Summary.Unobserved)
			}
		})
	}
}

func TestACaseThatCppcheckCannotReadIsNotMissed(t *testing.T) {
	t.Parallel()
	needProgram(t, "cppcheck")
	s := twiceAndLeak()
	s.c("CWE416_Freed__unread_01", "", "\n#error no\n", "")
	run(t, sanitizer+patient+"[[tool]]\npreset = \"cppcheck\"\n", s.folder(t), nil).wantMetrics(t, "CWE416.test_error 1 CWE416.bad_flagged 0 CWE416.unobserved 1")
}

func TestTheOtherSanitizersPresets(t *testing.T) {
	t.Parallel()
	needSanitizer(t, "clang")
	s := newSuite()
	const overflow = "volatile int n = INT_MAX; n = n + 1;"
	s.c("CWE190_Overflow__max_01", "", overflow, "")
	s.c("CWE457_Unset__branch_01", "", overflow+" if (*(int *)malloc(4)) puts(\"\");", "")
	run(t, sanitizer+"build = \"tuned\"\n"+patient+"[[tool]]\npreset = \"ubsan\"\n[[tool]]\npreset = \"msan\"\n", s.folder(t), nil).wantMetrics(t,
		"tool.ubsan.CWE190.bad_on_target 1 tool.ubsan.CWE457.bad_off_target 1 tool.msan.CWE457.bad_on_target 1 tool.msan.bad_flagged 1 good_flagged 0")
}

func TestUndefinedBehaviourIsOnTargetOnlyForItsOwnWeakness(t *testing.T) {
	t.Parallel()
	needSanitizer(t, "gcc")
	s := newSuite()
	const shift = "volatile int n = 5; n = n << 30;"
	s.c("CWE121_Stack__shift_01", "", shift, shift)
	s.c("CWE190_Overflow__max_01", "", shift+" n = INT_MAX; n = n + 1;", shift)
	s.c("CWE476_Null__overflow_01", "", "volatile int n = INT_MAX; n = n + 1;", "")
	s.c("CWE590_Free__stack_01", "", "char c, *volatile p = &c; free(p);", "")
	tr := run(t, sanitizer+"build = \"tuned\"\n"+patient+`[[tool]]
name = "spelt"
flags = ["-w", "-fsanitize=undefined"]
[[tool]]
name = "both"
preset = "asan"
flags = ["-fsanitize=undefined"]
`, s.folder(t), nil)
	tr.wantMetrics(t, `CWE121.bad_off_target 2 CWE476.bad_off_target 2 CWE190.bad_on_target 2 good_flagged 4 good_on_target 0
		tool.both.CWE590.bad_on_target 1 tool.both.bad.bad_free 1`)
}

func TestToolsSpeltOutInFullAreRead(t *testing.T) {
	t.Parallel()
	needProgram(t, "valgrind")
	s := newSuite()
	s.c("CWE415_Twice__plain_01", "", "char *p = malloc(1); free(p); free(p);", "")
	run(t, sanitizer+patient+`[[tool]]
name = "valgrind"
wrapper = ["valgrind", "-q"]
control = true # spares the test a self-test
[[tool]]
name = "gcc"
flags = ["-fanalyzer"]
detect = '\[-Wanalyzer-([a-z-]+)\]'
`, s.folder(t), nil).wantMetrics(t, "tool.valgrind.bad_on_target 1 tool.gcc.bad.double_free 1 good_flagged 0")
}

func TestAPatternForEveryReportOfAKnownToolCountsALeakApart(t *testing.T) {
	t.Parallel()
	needSanitizer(t, "gcc")
	dir := twiceAndLeak().folder(t)
	const analyser = "flags = [\"-fanalyzer\"]\n"
	for keys, want := range map[string]string{
		analyser + `detect = '\[-Wanalyzer-([a-z-]+)\]'`:                    twiceOnTarget,
		analyser + `detect = '-Wanalyzer'`:                                  twiceOnTarget,
		"flags = [\"-fsanitize=address\"]\ndetect = 'ERROR: \\w+Sanitizer'": twiceOnTarget,
		analyser + `detect = 'analyzer-double-free'`:                        "bad_flagged 1 bad.report 1 good_flagged 0",
		analyser + "detect = '-Wanalyzer'\nkinds = { report = [122] }":      "CWE122.bad_on_target 1 CWE415.bad_off_target 1",
	} {
		run(t, sanitizer+patient+"[[tool]]\nname = \"mine\"\n"+keys, dir, nil).wantMetrics(t, want)
	}
}

func TestAHostScriptIsPinnedWithWhatItStarts(t *testing.T) {
	t.Parallel()
	needProgram(t, "valgrind.bin")
	result, err := start(t, sanitizer+"[[tool]]\npreset = \"valgrind\"\n", twiceAndLeak().folder(t), planOnly)
	must(t, err)
	if tools := result.Plan.Runtimes["main"].Tools; tools["valgrind"] == "" || tools["/usr/bin/valgrind.bin"] == "" {
		t.Errorf("the plan pins %v", tools)
	}
}

func TestASilentToolNeverScoresZeroInSilence(t *testing.T) {
	t.Parallel()
	s := newSuite()
	s.c("CWE122_Heap__unseen_01", "", "", "")
	dir := s.folder(t)
	for keys, complete := range map[string]bool{
		"flags = [\"-Wall\"]\ndetect = 'warning: (.*)'": false,
		"analyse = [\"true\"]\ndetect = 'found'":        false,
		"control = true":                                true,
		"preset = \"gcc-analyzer\"":                     true, // it finds nothing here, but it can
	} {
		tr := run(t, sanitizer+patient+"[[tool]]\nname = \"mine\"\n"+keys, dir, nil)
		gaps := fmt.Sprint(tr.Summary.Unobserved)
		if (tr.Trial.Status() == ledger.StatusComplete) != complete || strings.Contains(gaps, "flawed programs") == complete {
			t.Errorf("with %s the trial is %s: %s", keys, tr.Trial.Status(), gaps)
		}
	}
}

func TestSARIFOfCasesInSeveralFilesOfCXX(t *testing.T) {
	t.Parallel()
	needProgram(t, "clang")
	s := newSuite()
	s.file("CWE476_Null__two_51", "a.cpp", "namespace ID {\n"+roles("void sink(); void bad() { sink(); }", "void good() {}")+"}")
	s.file("CWE476_Null__two_51", "b.cpp", "namespace ID {\n"+roles("void sink() { int *p = nullptr; *p = 1; }", "")+"}")
	s.c("CWE476_Null__syntax_01", "", "int n = ;", "")
	run(t, sanitizer+patient+`[[tool]]
name = "mine"
analyse = ["clang", "--analyze", "--analyzer-output", "sarif"]
report = "*.plist" # clang's name for any report
kinds = { "core.NullDereference" = [476] }
`, s.folder(t), nil).wantMetrics(t, "bad_on_target 1 bad.core_nulldereference 1 role.bad.test_error 1 role.good.passed 2")
}

func TestAddingAToolRunsOnlyItAndCompareTellsThemApart(t *testing.T) {
	t.Parallel()
	needProgram(t, "cppcheck")
	s := twiceAndLeak()
	s.c("CWE122_Heap__past_01", "", "char *p = malloc(1); if (p) p[1] = 0; free(p);", "")
	dir := s.folder(t)
	recipe := sanitizer + patient + "[[tool]]\nname = \"gcc\"\npreset = \"gcc-analyzer\"\nkinds = { out-of-bounds = [] }\n"
	first := run(t, recipe, dir, nil)
	both := run(t, recipe+"[[tool]]\npreset = \"cppcheck\"\n", dir, func(opts *recipes.Options) { opts.Earlier = first.Result })
	if both.Executed != selfTests+1 || slices.Contains(both.Summary.Labels, "rejudged") {
		t.Errorf("%d units ran, and the labels are %v", both.Executed, both.Summary.Labels)
	}

	source, err := evidence.Open(both.Dir, "")
	must(t, err)
	compared, err := compare.Compare([]query.Evidence{{Name: "both", Source: source}}, compare.Options{})
	must(t, err)
	var got []string
	for _, d := range compared.Juliet {
		got = append(got, fmt.Sprintf("%s %s: %d of %d, missed %d, alarms %d, off %d/%d, only %d",
			d.Tool, d.Weakness, d.Detected, d.Testcases, d.Missed, d.FalseAlarms, d.FlawedOffTarget, d.FixedOffTarget, d.Only))
	}
	want := []string{
		"cppcheck CWE122: 1 of 2, missed 1, alarms 0, off 1/1, only 1",
		"cppcheck CWE415: 1 of 1, missed 0, alarms 0, off 0/0, only 0",
		"cppcheck : 2 of 3, missed 1, alarms 0, off 1/1, only 1",
	}
	if len(got) != 6 || !slices.Equal(got[3:], want) {
		t.Fatalf("compare gives\n%s", strings.Join(got, "\n"))
	}
	total := compared.Juliet[5]
	if interval := fmt.Sprintf("%.4f %.4f", *total.DetectionRate.Low, *total.DetectionRate.High); interval != "0.2077 0.9385" || *total.RunCPU <= 0 || *total.BuildCPU <= 0 {
		t.Errorf("the interval is %s, and the costs are %v and %v", interval, *total.RunCPU, *total.BuildCPU)
	}
}

func TestSampleEachTakesSoManyOfEveryWeakness(t *testing.T) {
	t.Parallel()
	s := newSuite()
	for i := range 20 {
		s.c(fmt.Sprintf("CWE122_Heap__many_%02d", i+1), "", "", "")
	}
	s.c("CWE415_Twice__few_01", "", "", "")
	s.c("CWE415_Twice__few_02", "", "", "")
	run(t, sanitizer+"[select]\nsample_each = 3\n"+byExit, s.folder(t), planOnly).wantMetrics(t, "CWE122.subjects 3 CWE415.subjects 2 left_out.not_sampled 17")
}

func TestMistakesInAToolAreNamed(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "never-opened")
	for keys, want := range map[string]string{
		`preset = "cpcheck"`:                                 "the presets are asan, clang-analyzer, cppcheck,",
		`analyse = ["scan"]`:                                 "say how the analyser reports",
		`report = "r.sarif"`:                                 "needs analyse",
		"analyse = [\"scan\"]\nreport = \"../r\"":            "in the folder where the analyser starts",
		"analyse = [\"scan\"]\nreport = \"r\"\ndetect = 'x'": "either report or detect",
		"preset = \"cppcheck\"\nwrapper = [\"env\"]":         "takes no wrapper",
		`kinds = { a-b = [1], "a b" = [2] }`:                 "are both the kind a_b",
		`kinds = { leak = [0] }`:                             "numbers such as 415",
		"[select]\nsample = 1\nsample_each = 1":              "either sample or sample_each",
	} {
		if _, err := start(t, sanitizer+"[[tool]]\nname = \"mine\"\n"+keys, dir, planOnly); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", keys, err)
		}
	}
}
