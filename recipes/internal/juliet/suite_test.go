//go:build linux

package juliet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes"
)

const (
	sanitizer = head + "oracle = \"sanitizer\"\n"
	patient   = "[limits]\ntimeout = \"5m\"\n"
	asanEnv   = "env = { ASAN_OPTIONS = \"detect_leaks=0:symbolize=0\" }\n"
)

// selfTests is the units that a tool has beside those of its cases.
const selfTests = 1

// overflows has cases that collide in every way a shared build must undo.
func overflows() suite {
	s := newSuite()
	for i, size := range []string{"4", "64"} {
		s.c(fmt.Sprintf("CWE122_Heap__sized_0%d", i+1), "#define SIZE "+size+"\ntypedef struct box { char bytes[SIZE]; } box;\nstatic int last = SIZE - 1;",
			"box *b = malloc(sizeof *b); b->bytes[last + 1] = 0;", `box *b = malloc(sizeof *b); b->bytes[last] = 0; printf("%d", SIZE);`)
	}
	s.c("CWE122_Heap__coin_12", "", "char *p = malloc(1); p[globalReturnsTrueOrFalse()] = 0;", "")
	s.c("CWE122_Heap__CWE129_fscanf_01", "", `int i = 0; scanf("%d", &i); ((char *)malloc(10))[i] = 0;`, "")
	s.file("CWE416_Freed__two_51", "a.c", "void ID_sink(char *);\n"+roles("void ID_bad() { char *p = malloc(1); free(p); ID_sink(p); }", "void ID_good() { ID_sink(malloc(1)); }"))
	s.file("CWE416_Freed__two_51", "b.c", "void ID_sink(char *p) { *p = 0; }")
	return s
}

func addCXX(s suite) {
	for _, name := range []string{"CWE416_Freed__class_81", "CWE416_Freed__class_82"} {
		s.file(name, ".h", "namespace ID { struct User { static void use(int *); }; }")
		s.file(name, "a.cpp", "#include \"ID.h\"\nstatic int one = 1;\nnamespace ID {\n"+
			roles("void bad() { int *p = new int; delete p; User::use(p); }", "void good() { User::use(&one); }")+"}")
		s.file(name, "b.cpp", "#include \"ID.h\"\nnamespace ID { void User::use(int *p) { *p = 0; } }")
	}
	// Linked together, one of these two definitions would serve both roles.
	s.file("CWE415_Twice__pair_01", "_bad.cpp", "namespace ID { inline void end(int *p) { delete p; delete p; } void bad() { end(new int); } }")
	s.file("CWE415_Twice__pair_01", "_good1.cpp", "namespace ID { inline void end(int *p) { delete p; } void good() { end(new int); } }")
}

func TestTunedAndSeparateBuildsAgree(t *testing.T) {
	for _, compilers := range [][2]string{{"gcc", "g++"}, {"clang", "clang++"}} {
		t.Run(compilers[0], func(t *testing.T) {
			t.Parallel()
			needSanitizer(t, compilers[1])
			s := overflows()
			addCXX(s)
			for i := range 6 { // enough files of one case to precompile their header
				s.file("CWE416_Freed__two_51", fmt.Sprintf("_part%d.c", i), "")
			}
			dir := s.folder(t)
			recipe := sanitizer + patient + "[[tool]]\nname = \"asan\"\nflags = [\"-fsanitize=address\"]\n" + asanEnv + "cc = \"" + compilers[0] + "\"\n"
			separate, tuned := run(t, recipe, dir, nil), run(t, recipe+"build = \"tuned\"\n", dir, nil)

			if separate.Summary.Verdicts != tuned.Summary.Verdicts {
				t.Errorf("verdicts differ: %v and %v", separate.Summary.Metrics, tuned.Summary.Metrics)
			}
			tuned.wantMetrics(t, `subjects 8 expected 8 good_flagged 0 CWE122.expected 4 CWE122.bad.heap_buffer_overflow 4
				CWE416.bad.heap_use_after_free 3 CWE415.bad.double_free 1 tool.asan.bad_flagged 8 role.good.passed 8`)
			if row := tuned.rows["good CWE122_Heap__sized_02"]; !strings.Contains(*row.Stdout, "\n64") || row.Group != "CWE122" {
				t.Errorf("a case saw another's macro, or has no group: %+v", row)
			}
			if tuned.Executed != selfTests+2 { // one for each language
				t.Errorf("the shared build needed %d rounds", tuned.Executed)
			}
			for _, name := range []string{"dispatcher", "precompiled-headers", "shared-translation-units"} {
				if !slices.Contains(tuned.interventions(), name) || slices.Contains(separate.interventions(), name) {
					t.Errorf("intervention %s: tuned has %v, separate %v", name, tuned.interventions(), separate.interventions())
				}
			}
		})
	}
}

const byExit = patient + "[[tool]]\nname = \"plain\"\ndetect_exit = true\n"

func TestABrokenCaseCostsItsBatchNothing(t *testing.T) {
	t.Parallel()
	s := newSuite()
	s.c("CWE617_Abort__sound_01", "", "abort();", "")
	s.c("CWE617_Abort__sound_02", "", "abort();", "")
	s.c("CWE617_Abort__syntax_01", "", "int words_of_the_case = ;", "")
	s.c("CWE617_Abort__header_01", "#include <missing.h>", "", "")
	s.c("CWE617_Abort__link_01", "", "abort();", "void missing(void); missing();")
	dir := s.folder(t)
	separate, tuned := run(t, sanitizer+byExit, dir, nil), run(t, sanitizer+"build = \"tuned\"\n"+byExit, dir, nil)

	tuned.wantMetrics(t, "expected 2 unobserved 3 role.bad.build_failed 2 role.good.build_failed 2")
	if separate.Summary.Verdicts != tuned.Summary.Verdicts || tuned.Trial.Status() != ledger.StatusComplete || tuned.Executed != selfTests+3 {
		t.Errorf("after %d rounds the trial is %s, with %v beside %v", tuned.Executed, tuned.Trial.Status(), tuned.Summary.Metrics, separate.Summary.Metrics)
	}
	said := string(tuned.rows["bad CWE617_Abort__syntax_01"].BlockedBy().Stderr)
	if !strings.Contains(said, "error") || strings.Contains(said, "words_of_the_case = ;") {
		t.Errorf("the diagnostic must tell of the error without quoting the source: %q", said)
	}
}

func TestAnInitialiserTaintsNoOtherCase(t *testing.T) {
	t.Parallel()
	needSanitizer(t, "g++")
	s := newSuite()
	for name, early := range map[string]string{"CWE617_Abort__early_01": "(abort(), 0)", "CWE617_Abort__sound_01": "0"} {
		s.file(name, ".cpp", "namespace ID { int early = "+early+"; void bad() { abort(); } void good() {} }")
	}
	run(t, sanitizer+byExit+"build = \"tuned\"\n", s.folder(t), nil).wantMetrics(t, "expected 1 both_fail 1")
}

func TestOptimisedCasesShareNoTranslationUnit(t *testing.T) {
	t.Parallel()
	result, err := start(t, sanitizer+byExit+"build = \"tuned\"\nflags = [\"-O2\"]\n", overflows().folder(t), planOnly)
	must(t, err)
	if names := (trial{Result: result}).interventions(); !slices.Contains(names, "dispatcher") || slices.Contains(names, "shared-translation-units") {
		t.Errorf("the interventions are %v", names)
	}
}

func TestThreeToolsGetTheirOwnMetrics(t *testing.T) {
	t.Parallel()
	needSanitizer(t, "gcc")
	s := newSuite()
	s.c("CWE190_Overflow__max_01", "", "volatile int n = INT_MAX; n = n + 1;", "")
	s.c("CWE401_Leak__lost_01", "", "*(char *)malloc(9) = 0;", "")
	s.c("CWE416_Freed__read_01", "", "char *p = malloc(1); free(p); putchar(*p);", "*(char *)malloc(9) = 0;")
	s.c("CWE617_Abort__plain_01", "", "if (MINE) abort();", "")
	own := t.TempDir()
	must(t, os.WriteFile(filepath.Join(own, "compile"), []byte("#!/bin/sh\nexec gcc \"$@\" -UMINE -DMINE=1\n"), 0o755))
	must(t, os.WriteFile(filepath.Join(own, "watch"), []byte("#!/bin/sh\n\"$@\" || echo \"$WORD: Sudden end\"\n"), 0o755))

	tr := run(t, sanitizer+patient+fmt.Sprintf(`[inputs]
mine = { path = %q }
[[tool]]
name = "asan"
flags = ["-DMINE=0", "-fsanitize=address"]
build = "tuned"
cwe_env.CWE401.ASAN_OPTIONS = "detect_leaks=1:symbolize=0"
cwe_env.CWE401.LSAN_OPTIONS = "use_stacks=0:use_registers=0"
%s
[[tool]]
name = "ubsan"
flags = ["-DMINE=0", "-fsanitize=undefined"]
[[tool]]
name = "mine"
cc = "/inputs/mine/compile"
wrapper = ["/inputs/mine/watch"]
env = { WORD = "FOUND" }
detect = 'FOUND: (.*)'
`, own, asanEnv), s.zip(t), nil)
	tr.wantMetrics(t, `cases 12 good_flagged 0 tool.asan.expected 2 tool.asan.CWE401.bad.memory_leak 1 tool.asan.CWE190.expected 0
		tool.ubsan.expected 1 tool.ubsan.CWE190.expected 1 tool.mine.expected 1 tool.mine.CWE617.expected 1`)
	tr.wantReason(t, "mine.bad CWE617_Abort__plain_01", "sudden_end")
}

func TestAToolThatCannotWorkDetectsNothing(t *testing.T) {
	t.Parallel()
	s := newSuite()
	s.c("CWE617_Abort__sound_01", "", "abort();", "")
	for key, want := range map[string]string{
		`flags = ["-fno-such-flag"]`: "-fno-such-flag",
		`wrapper = ["false"]`:        "fact probe-run failed",
		`wrapper = ["sh", "-c", "echo always"]` + "\ndetect = 'always'": "flags a harmless program",
	} {
		tr := run(t, sanitizer+byExit+"build = \"tuned\"\n"+key, s.folder(t), nil)
		if tr.Trial.Status() != ledger.StatusIncomplete || tr.Executed != selfTests+1 || !strings.Contains(fmt.Sprint(tr.Summary.Unobserved), want) {
			t.Errorf("with %s the trial is %s after %d units: %v", key, tr.Trial.Status(), tr.Executed, tr.Summary.Unobserved)
		}
	}
}

// sums has a sound case of char addition, and one of squares whose good role is wrong.
func sums() suite {
	s := newSuite()
	const refuse = ` else puts("data value is too large to perform arithmetic safely.");`
	s.c("CWE190_Overflow__char_fscanf_add_01", `static void add(char n) { printf("%02x\n", (char)(n + 1)); }`,
		"add(getchar());", "char n = getchar(); add(2); if (n < CHAR_MAX) add(n);"+refuse)
	s.c("CWE190_Overflow__unsigned_int_fscanf_square_12", `static void square(unsigned n) { printf("%u\n", n * n); }`,
		`unsigned n; scanf("%u", &n); square(n);`, `unsigned n; scanf("%u", &n); if (abs((int)n) < 65535) square(n);`+refuse+" square(2);")
	s.c("CWE369_Zero__int_fgets_divide_21", `static int next() { int n; scanf("%d", &n); return n; }
		static void safe(int n) { if (n) printf("%d\n", 100 / n); else puts("This would result in a divide by zero"); }`,
		`printf("%d\n", 100 / next());`, "safe(next()); safe(next()); safe(7);")
	s.c("CWE190_Overflow__int_rand_add_01", "", "", "")
	return s
}

func TestArithmeticReportsWrongGoodRoles(t *testing.T) {
	t.Parallel()
	recipe, dir := head+"oracle = \"arithmetic\"\n"+patient+"[[tool]]\nname = \"gcc\"\nbuild = \"tuned\"\n", sums().folder(t)
	for flag, greatest := range map[string]string{"-fsigned-char": "127", "-funsigned-char": "255"} {
		tr := run(t, recipe+"flags = [\""+flag+"\"]\n", dir, nil)
		tr.wantMetrics(t, "subjects 3 cases 11 bad_flagged 3 good_flagged 1 CWE369.expected 1 CWE369.both_pass 2 left_out.no_oracle 1")
		tr.wantReason(t, "bad CWE190_Overflow__char_fscanf_add_01:"+greatest, "unchecked_result")
		tr.wantReason(t, "good CWE190_Overflow__unsigned_int_fscanf_square_12:4294967295", "unchecked_result")
		tr.wantReason(t, "good CWE190_Overflow__unsigned_int_fscanf_square_12:65535", "needless_refusal")
	}
	wrong := run(t, recipe+"flags = [\"-funsigned-char\"]\nchar = \"signed\"\n", dir, nil)
	wrong.wantMetrics(t, "passed 0 bad_flagged 0")
	if gaps := fmt.Sprint(wrong.Summary.Unobserved); !strings.Contains(gaps, "char: unsigned") {
		t.Errorf("another ABI than the plan's gave %s", gaps)
	}
}

// TestBuiltinsSelectThePublishedTotals only plans, so it needs the suite and little time.
func TestBuiltinsSelectThePublishedTotals(t *testing.T) {
	dir := os.Getenv("JULIET_DIR")
	if dir == "" {
		t.Skip("JULIET_DIR does not name a copy of the suite")
	}
	needSanitizer(t, "clang++")
	for name, want := range map[string]string{
		"juliet-asan-rezzan-v1": "CWE121.subjects 2860 CWE122.subjects 3246 CWE124.subjects 928 CWE126.subjects 630 CWE127.subjects 928 CWE416.subjects 392",
		"juliet-arithmetic-v1":  "CWE190.subjects 1320 CWE191.subjects 984 CWE369.subjects 288",
		"juliet-memory-v1":      "subjects 25797 left_out.total 38302",
	} {
		builtin, err := recipes.Load(name)
		must(t, err)
		run(t, builtin.Text(), dir, func(opts *recipes.Options) { opts.Mode, opts.Image = capture.Plan, "host" }).wantMetrics(t, want)
	}
}
