package diff

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/internal/trialtest"
)

// recorded runs one case for each "name=script".
func recorded(t *testing.T, head string, cases ...string) *evidence.Verified {
	t.Helper()
	body := head + "\n[[role]]\nname = 'r'\nrun = ['sh', '-c']\n"
	for _, c := range cases {
		name, script, _ := strings.Cut(c, "=")
		body += fmt.Sprintf("[[case]]\nname = %q\nargs = [%q]\n", name, script)
	}
	return trialtest.Run(t, t.TempDir(), "t", body)
}

func diffOf(t *testing.T, a, b *evidence.Verified, opts Options) *Diff {
	t.Helper()
	d, err := Compare(a, b, opts)
	trialtest.Check(t, err)
	return d
}

func listed(changes RowChanges) (lines []string) {
	for _, c := range changes.First {
		lines = append(lines, fmt.Sprintf("%s %s %q %q", c.Case, c.Name, c.A, c.B))
	}
	return lines
}

func equal(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

const took = "[[metric]]\nname = 'took'\npattern = '([0-9.]+) ms'\nmeasured = true\n"

func TestRowsArePairedInAnyOrder(t *testing.T) {
	a := recorded(t, took, "gone=true", "same=echo 1", "fails=true", "prints=echo at 10 ms is 1", "warns=echo a >&2", "moves=echo 10 ms")
	cases := []string{"same=echo 1", "fails=false", "prints=echo at 20 ms is 2", "warns=echo b >&2", "moves=echo 20 ms", "new=true"}
	for range 2 {
		d := diffOf(t, a, recorded(t, took, cases...), Options{Limit: 5})
		equal(t, false, d.Same)
		equal(t, 1, d.Rows.Identical)
		equal(t, []string{`fails verdict "passed" "test_error (exit_code)"`}, listed(d.Rows.Verdict))
		equal(t, []string{`gone verdict "passed" ""`}, listed(d.Rows.OnlyA))
		equal(t, []string{`new verdict "" "passed"`}, listed(d.Rows.OnlyB))
		equal(t, []string{`prints stdout "at <took> is 1\n" "at <took> is 2\n"`}, listed(d.Rows.Output))
		equal(t, []string{`warns stderr "a\n" "b\n"`}, listed(d.Rows.Stderr))
		equal(t, []string{`moves stdout "10 ms\n" "20 ms\n"`}, listed(d.Rows.Noise))
		equal(t, Change{"passed", "6", "5"}, d.Metrics.First[0])
		slices.Reverse(cases)
	}
}

func TestWhatCountsAsAnOutcome(t *testing.T) {
	base := recorded(t, took, "x=echo 1 in 0.12 ms")
	equal(t, true, diffOf(t, base, recorded(t, took, "x=echo 1 in 3.50 ms; echo note >&2"), Options{}).Same)
	other := recorded(t, took, "x=echo 2 in 0.12 ms")
	d := diffOf(t, base, other, Options{})
	equal(t, false, d.Same)
	equal(t, RowChanges{Count: 1}, d.Rows.Output)
	equal(t, true, diffOf(t, base, other, Options{VerdictsOnly: true}).Same)
}

func TestPlanAndRuntime(t *testing.T) {
	withInput := func(timeout, content string) *evidence.Verified {
		dir := t.TempDir()
		trialtest.Check(t, os.WriteFile(filepath.Join(dir, "kept"), nil, 0o644))
		trialtest.Check(t, os.WriteFile(filepath.Join(dir, "edited"), []byte(content), 0o644))
		return recorded(t, fmt.Sprintf("[limits]\ntimeout = %q\nunit_timeout = '1h'\n[inputs]\nsrc = { path = %q }", timeout, dir), "x=true")
	}
	d := diffOf(t, withInput("5s", "a"), withInput("6s", "b"), Options{Limit: 9})
	equal(t, []Change{{"main.limits.timeout_ns", "5000000000", "6000000000"}}, d.Runtime.First)
	var names []string
	for _, change := range d.Plan.First {
		names = append(names, change.Name)
	}
	equal(t, []string{"inputs.src/edited"}, names)
	equal(t, true, d.Same)
}

func TestExcerptsShowWhereTextsPart(t *testing.T) {
	common := strings.Repeat("€", 1000)
	a, b := excerpts(common+"A"+common, common)
	equal(t, "…"+strings.Repeat("€", 14)+"A"+strings.Repeat("€", 39)+"…", a)
	equal(t, "…"+strings.Repeat("€", 14), b)
}

func TestACaseNamedLikeACostStillHasOutcomes(t *testing.T) {
	const head = "[[metric]]\nname = 'score'\nfrom = 'stderr'\npattern = '.+'"
	d := diffOf(t, recorded(t, head, "time-series=echo 1 >&2", "b=true"), recorded(t, head, "time-series=echo 2 >&2", "b=true"), Options{})
	equal(t, 0, d.Costs.Count)
}
