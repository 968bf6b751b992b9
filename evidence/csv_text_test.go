package evidence_test

import (
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"slices"
	"testing"

	"github.com/custody/custody/evidence/internal/trialtest"
)

func TestOutputStaysTextInCSV(t *testing.T) {
	tests := []struct{ printed, cell, encoded string }{
		{"=1+1", "'=1+1", ""},
		{" @SUM(A1)", "' @SUM(A1)", ""},
		{"-1+2", "'-1+2", ""},
		{"\t=1", "'\t=1", ""},
		{"-12.5", "-12.5", ""},
		{"a\",\n=1,b", "a\",\n=1,b", ""},
		{trialtest.Hostile, "", base64.StdEncoding.EncodeToString([]byte(trialtest.Hostile))},
	}
	recipe := "[[role]]\nname = 'r'\nrun = ['base64', '-d']\n"
	for i, test := range tests {
		recipe += fmt.Sprintf("[[case]]\nname = 'c%d'\nstdin = %q\n", i, base64.StdEncoding.EncodeToString([]byte(test.printed)))
	}
	var out bytes.Buffer
	trialtest.Check(t, trialtest.Run(t, t.TempDir(), "t", recipe).WriteCSV(&out))
	table, err := csv.NewReader(&out).ReadAll()
	trialtest.Check(t, err)
	for i, test := range tests {
		row := table[i+1]
		if cell, encoded := row[slices.Index(table[0], "stdout")], row[slices.Index(table[0], "stdout_base64")]; cell != test.cell || encoded != test.encoded {
			t.Errorf("%q became %q and %q, want %q and %q", test.printed, cell, encoded, test.cell, test.encoded)
		}
	}
}
