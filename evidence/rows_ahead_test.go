package evidence_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/oracle/record"
)

func TestRowsComeInOrderAndStopWhenAsked(t *testing.T) {
	t.Parallel()
	const cases = 3000
	var recipe strings.Builder
	recipe.WriteString("[[role]]\nname = 'a'\nrun = ['true']\n")
	for n := range cases {
		fmt.Fprintf(&recipe, "[[case]]\nname = '%d'\n", n)
	}
	trial := trialtest.Invent(t, t.TempDir(), "t", recipe.String(), func(step record.Step, o *record.Observation) {
		o.ElapsedNS, o.Stdout = new(int64(1)), record.Bytes(step.Name)
	})

	var kept []*evidence.Row
	trialtest.Check(t, trial.Rows(func(row *evidence.Row) error {
		kept = append(kept, row)
		return nil
	}))
	if len(kept) != cases {
		t.Fatalf("there are %d rows", len(kept))
	}
	for n, row := range kept {
		if want := fmt.Sprint(n); row.Case != want || *row.Stdout != want {
			t.Fatalf("row %d is case %s, and printed %q", n, row.Case, *row.Stdout)
		}
	}

	enough, visits := errors.New("enough"), 0
	err := trial.Rows(func(*evidence.Row) error {
		visits++
		return enough
	})
	if !errors.Is(err, enough) || visits != 1 {
		t.Errorf("after %d visits: %v", visits, err)
	}

	trialtest.Check(t, os.RemoveAll(filepath.Join(trial.Source.Path, "packets")))
	if err := trial.Rows(func(*evidence.Row) error { return nil }); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("without its packets: %v", err)
	}
}
