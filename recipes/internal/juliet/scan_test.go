package juliet

import (
	"slices"
	"testing"
)

const scannedName = "CWE1_Own__case_01"

func TestScanFindsWhatAFileBringsAndDeclares(t *testing.T) {
	got := scan("#include \"std_testcase.h\"\r\n"+`
#ifdef _WIN32
# include <windows.h>
# define RUN system
#else
# include <sys/types.h> /* socket() */
# define SIZE \
	10
#endif
using namespace std;
static const int LIMIT = OTHER, more;
typedef struct _pair { int first; } pair;
static char *helper(char *text) { printLine("fopen( } \" {"); return text; } // popen(
namespace CWE1_Own__case_01 { int inner; void bad() {} }
void CWE1_Own__case_01_good() { static int local; }
#ifdef INCLUDEMAIN
int main() {}
#endif`, scannedName)
	if want := []string{`#include "std_testcase.h"`, "#include <sys/types.h>", "namespace std {} using namespace std;"}; !slices.Equal(got.context, want) {
		t.Errorf("context %q, want %q", got.context, want)
	}
	if want := []string{"LIMIT", "_pair", "pair", "helper"}; !slices.Equal(got.private, want) {
		t.Errorf("private %q, want %q", got.private, want)
	}
	// A second declarator after an initialiser is more than the scanner follows.
	if !slices.Equal(got.macros, []string{"SIZE"}) || got.traits != definesBad|definesGood|needsOwnUnit {
		t.Errorf("macros %q, traits %b", got.macros, got.traits)
	}
}

func TestScanTraits(t *testing.T) {
	for text, want := range map[string]trait{
		"static int x = 1; static void f() { int system = x; }": 0,
		"static void f() { socket (1, 2, 3); }":                 usesNetwork,
		"#define RUN popen":                                     runsCommands,
		"static void f() { stream.open(name); }":                usesFiles,
		"#if A\nstatic void f() { fopen(a, b); }\n#endif":       usesFiles | needsOwnUnit,
		"void *malloc(size_t n) { return 0; }":                  needsOwnUnit,
		"int shared;":                                           needsOwnUnit,
		"static void (*hook)(void);":                            needsOwnUnit,
		"#define _GNU_SOURCE":                                   needsOwnUnit,
		"#pragma pack(1)":                                       needsOwnUnit,
		"#include \"other.h\"":                                  needsOwnUnit,
		"using std::abs;":                                       needsOwnUnit,
		"static void f() { puts(__func__); }":                   needsOwnUnit,
		"static void f() {":                                     needsOwnUnit,
	} {
		if got := scan(text, scannedName).traits; got != want {
			t.Errorf("%q has the traits %b, want %b", text, got, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, text := range []string{"#else\n#endif\n#elif\n#define\n#", "}})]; /* \"", "static int a = '\\", "typedef struct { int a; } b;"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// Private names are written into generated source.
		for _, name := range scan(text, scannedName).private {
			if slices.ContainsFunc([]byte(name), func(c byte) bool { return !isWord(c) }) {
				t.Errorf("the private name %q is not a word", name)
			}
		}
	})
}
