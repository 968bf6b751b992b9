package report_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/evidence/report"
)

// The page shows the end of a long log too, so a secret there must stop it.
func TestASecretAtTheEndOfALongLogIsRefused(t *testing.T) {
	v := trialtest.Run(t, t.TempDir(), "t", `[[role]]
name = "r"
run = ["sh", "-c", 'seq 200000; printf "token: ghp_%s\n" $(echo x | sha256sum | head -c 36)']
[[case]]
name = "long"
`)
	refusal, refused := errors.AsType[*evidence.SecretsError](write(io.Discard, report.Options{}, v))
	if !refused || refusal.Secrets[0].Place != "r/long/stdout" {
		t.Fatalf("got %v", refusal)
	}
	trialtest.Check(t, write(io.Discard, report.Options{RowsOnly: true}, v))

	var first, second bytes.Buffer
	for _, out := range []*bytes.Buffer{&first, &second} {
		trialtest.Check(t, write(out, report.Options{AllowSecrets: []string{"long"}}, v))
	}
	if !bytes.Equal(first.Bytes(), second.Bytes()) {
		t.Error("the same trial gave two pages")
	}
	contains(t, strings.SplitN(first.String(), `id="left-out"`, 2)[1], "all the output of 1 row", "custody replay t --out DIR")
}
