// Package trialtest records small real trials for the tests of what presents them.
package trialtest

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes"
)

// Hostile is text that would act in a page, a document, a spreadsheet or a terminal if it did not stay text.
const Hostile = `=1+1 </script><script>document.title='owned'</script><img src=x onerror="document.title='owned'"><!-- ` +
	"[link](javascript:alert(1)) ![i](x.png) www.example.test http://example.test a@example.test **b** _i_ `c` | # $x$ :smile: &lt; " +
	`\input{secret} ^^5cinput{secret} % ~ }` + "\x1b[2J\a\u202e"

// Run runs a command recipe on the host in the ledger dir/.custody. Body follows the recipe's [runtime], unless it has that line itself.
func Run(t testing.TB, dir, trial, body string) *evidence.Verified {
	t.Helper()
	recipe, opts := prepare(t, dir, trial, body)
	result, err := recipe.Run(t.Context(), opts)
	Check(t, err)
	return Verify(t, result.Dir)
}

func prepare(t testing.TB, dir, trial, body string) (*recipes.Recipe, recipes.Options) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("trials are recorded on Linux only")
	}
	path := filepath.Join(dir, trial+".toml")
	head := "schema = \"custody/recipe/v1\"\nname = \"test\"\nkind = \"command\"\nlabels = [\"constructed\"]\n[runtime]\nimage = \"host\"\n"
	if keys, rest, split := strings.Cut(body, "[runtime]\n"); split {
		head, body = strings.Replace(head, "[runtime]", keys+"[runtime]", 1), rest
	}
	Check(t, os.WriteFile(path, []byte(head+body), 0o644))
	recipe, err := recipes.Load(path)
	Check(t, err)
	return recipe, Options(dir, trial)
}

// Options are those with which Run records a trial.
func Options(dir, trial string) recipes.Options {
	opts := recipes.Options{Cache: filepath.Join(dir, "cache")}
	opts.Ledger, opts.Trial, opts.Transport = ledger.At(filepath.Join(dir, ".custody")), trial, "process"
	return opts
}

// Verify opens and verifies the trial at path.
func Verify(t testing.TB, path string) *evidence.Verified {
	t.Helper()
	source, err := evidence.Open(path, "")
	Check(t, err)
	verified, err := source.Verify()
	Check(t, err)
	return verified
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
