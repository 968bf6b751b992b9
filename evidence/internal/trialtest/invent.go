package trialtest

import (
	"testing"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/synthetic"
)

// Invent is Run with observations that the test makes up, so that their times are known.
func Invent(t testing.TB, dir, trial, body string, invent synthetic.Invent) *evidence.Verified {
	t.Helper()
	recipe, opts := prepare(t, dir, trial, body)
	opts.Mode = capture.Plan
	_, err := recipe.Run(t.Context(), opts)
	Check(t, err)
	Check(t, synthetic.Record(opts.Ledger, trial, invent))
	opts.Mode = capture.Run
	result, err := recipe.Run(t.Context(), opts)
	Check(t, err)
	return Verify(t, result.Dir)
}
