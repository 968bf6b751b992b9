//go:build linux

package juliet_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes"
)

const pairCounts = "observations 12 both_pass 5 expected 1"

func pairSuite() suite {
	s := newSuite()
	const read, add = `unsigned n; scanf("%u", &n); `, `printf("%u\n", n + 1);`
	s.c("CWE190_Overflow__add_01", "", read+add, read+"if (n < UINT_MAX) "+add+` else puts("data value is too large to perform arithmetic safely.");`)
	return s
}

// pairRecipe pins every file of the suite, and leaves its [pair] table open.
func pairRecipe(s suite, mirror string) string {
	text := head + "oracle = \"uint32-add\"\n" + patient + fmt.Sprintf("[suite]\nmirror = %q\n", mirror)
	for path, file := range s {
		text += fmt.Sprintf("[[suite.files]]\npath = %q\nsize = %d\nsha256 = \"%x\"\n", path, len(file.Data), sha256.Sum256(file.Data))
	}
	return text + "[pair]\npool = [\"0\", \"1\", \"2147483647\", \"2147483648\", \"4294967294\", \"4294967295\"]\n"
}

func TestPairFromFolderZipAndMirror(t *testing.T) {
	s := pairSuite()
	mirror := httptest.NewTLSServer(http.FileServerFS(fstest.MapFS(s)))
	defer mirror.Close()
	usual := http.DefaultTransport
	http.DefaultTransport = mirror.Client().Transport
	defer func() { http.DefaultTransport = usual }()

	recipe := pairRecipe(s, mirror.URL)
	if _, err := start(t, recipe, "", nil); err == nil || !strings.Contains(err.Error(), "--fetch") {
		t.Errorf("without --fetch: %v", err)
	}
	fetched := run(t, recipe, "", func(opts *recipes.Options) { opts.Fetch = true })
	fetched.wantMetrics(t, pairCounts)
	if !slices.Contains(fetched.Summary.Labels, "constructed") || *fetched.rows["bad 4294967295"].Stdout != "0\n" {
		t.Errorf("labels %v, row %+v", fetched.Summary.Labels, fetched.rows["bad 4294967295"])
	}
	for _, location := range []string{s.folder(t), s.zip(t)} {
		if run(t, recipe, location, planOnly).Trial.Header.Plan != fetched.Trial.Header.Plan {
			t.Errorf("%s gives another plan than the mirror", location)
		}
	}
}

func TestPairCountsNoCaseOnAnotherCompiler(t *testing.T) {
	t.Parallel()
	s := pairSuite()
	recipe := pairRecipe(s, "") + "gcc = \"0.1\"\n"
	tr := run(t, recipe, s.folder(t), nil)
	tr.wantMetrics(t, "passed 0 unobserved 6")
	if gaps := fmt.Sprint(tr.Summary.Unobserved); tr.Trial.Status() != ledger.StatusIncomplete || !strings.Contains(gaps, "gcc-version") {
		t.Errorf("the trial is %s: %s", tr.Trial.Status(), gaps)
	}
	replaced := run(t, recipe+"[runtime]\nimage = \"pinned\"\n", s.folder(t), func(opts *recipes.Options) { opts.Image = "host" })
	replaced.wantMetrics(t, pairCounts)
}

func TestPairRefusals(t *testing.T) {
	t.Parallel()
	s := pairSuite()
	recipe := pairRecipe(s, "")
	for _, input := range []string{"-1", "4294967296", "abc", "0"} {
		if _, err := start(t, strings.Replace(recipe, `"1"`, `"`+input+`"`, 1), s.folder(t), nil); err == nil || !strings.Contains(err.Error(), input) {
			t.Errorf("input %s: %v", input, err)
		}
	}
	io := s["testcasesupport/io.c"]
	io.Data = []byte(strings.ReplaceAll(string(io.Data), "\r", ""))
	if _, err := start(t, recipe, s.folder(t), nil); err == nil || !strings.Contains(err.Error(), "CRLF to LF") {
		t.Errorf("with converted line ends: %v", err)
	}
}

func TestBuiltinPair(t *testing.T) {
	dir := os.Getenv("JULIET_DIR")
	if dir == "" {
		t.Skip("JULIET_DIR does not name a copy of the suite")
	}
	builtin, err := recipes.Load("juliet-uint32-add-v1")
	must(t, err)
	run(t, builtin.Text(), dir, func(opts *recipes.Options) { opts.Image = "host" }).wantMetrics(t, pairCounts)
}
