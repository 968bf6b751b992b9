//go:build linux

package reproduce

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/custody/custody/evidence/diff"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

const recipe = "[[role]]\nname = 'r'\nrun = ['sh', '-c']\n[[case]]\nname = 'x'\nargs = ['echo 1']\n"

func options(t *testing.T) (opts Options) {
	dir := t.TempDir()
	opts.Ledger, opts.Cache, opts.Transport = ledger.At(filepath.Join(dir, "ledger")), filepath.Join(dir, "cache"), "process"
	return opts
}

// The original is given another machine's fingerprint as Run would find it in a stranger's plan.
func TestOtherHostToolsGetThisMachinesFingerprints(t *testing.T) {
	original := trialtest.Run(t, t.TempDir(), "t", recipe)
	here, elsewhere := original.Plan.Runtimes["main"].Tools["sh"], ledger.Sum([]byte("another shell"))
	original.Plan.Runtimes["main"].Tools["sh"] = elsewhere
	var err error
	original.Trial.Plan, err = ledger.Encode(original.Plan)
	trialtest.Check(t, err)
	result, err := Run(t.Context(), original, options(t))
	trialtest.Check(t, err)

	original.Trial.Plan = result.Trial.Plan // the bytes that its records belong to
	d, err := diff.Compare(original, trialtest.Verify(t, result.Dir), diff.Options{Limit: 9})
	trialtest.Check(t, err)
	if want := (diff.Change{Name: "main.tools.sh", A: string(elsewhere), B: string(here)}); !d.Same || d.Runtime.Count != 1 || d.Runtime.First[0] != want {
		t.Errorf("same: %t; runtime: %+v, want %+v", d.Same, d.Runtime, want)
	}
}

func TestAFingerprintCannotNameAHostFile(t *testing.T) {
	dir := t.TempDir()
	original := trialtest.Run(t, dir, "t", recipe)
	original.Plan.Runtimes["main"].Tools["/usr/.."+filepath.Join(dir, "t.toml")] = ledger.Sum(nil)
	var err error
	original.Trial.Plan, err = ledger.Encode(original.Plan)
	trialtest.Check(t, err)
	if _, err := Run(t.Context(), original, options(t)); err == nil || !strings.Contains(err.Error(), "is not in the host runtime") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestAnImageIsReplacedOnlyByTheOperator(t *testing.T) {
	original := trialtest.Run(t, t.TempDir(), "t", recipe)
	image := string(ledger.Sum([]byte("an image")))
	plan := &record.Plan{Runtimes: map[string]record.Runtime{"main": {Image: image}}}
	opts := options(t)
	trialtest.Check(t, refit(plan, "main", original, opts))
	if got := plan.Runtimes["main"].Image; got != image {
		t.Errorf("the image became %s unasked", got)
	}
	opts.Image = record.Host
	trialtest.Check(t, refit(plan, "main", original, opts))
	if got := plan.Runtimes["main"]; got.Image != record.Host || got.Tools["sh"] == "" || len(plan.Interventions) != 1 {
		t.Errorf("on the host: %+v, with the interventions %v", got, plan.Interventions)
	}
}
