package evidence

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/custody/custody/evidence/internal/exposure"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
)

// Secret is a place in a trial that holds a secret, and the kind of secret.
type Secret = exposure.Finding

// SecretsError refuses to publish a trial. It holds no secret itself.
type SecretsError struct {
	Trial   string
	Secrets []Secret
}

func (e *SecretsError) Error() string {
	const most = 20
	var text strings.Builder
	fmt.Fprintf(&text, "nothing was written, since trial %s holds what may be secret:\n", e.Trial)
	for _, secret := range e.Secrets[:min(len(e.Secrets), most)] {
		fmt.Fprintf(&text, "  %s: %s\n", strings.Trim(strconv.Quote(secret.Place), `"`), secret.What)
	}
	if len(e.Secrets) > most {
		text.WriteString("  and more\n")
	}
	text.WriteString("Run it again without them: exclude a file, and pass a key by name, with `secrets` in [runtime] or with `run --secret`.\n" +
		"To publish one as it is, give its name, or a glob, to --allow-secret")
	return text.String()
}

// CheckExcerpts fails with a *SecretsError if a page that shows the plan, and so many bytes of
// each output, would hold a secret. Allowed is as ExportOptions.AllowSecrets.
func (v *Verified) CheckExcerpts(shown int64, allowed []string) error {
	return v.checkSecrets(exposure.Search{Allowed: allowed, Excerpt: shown}, nil)
}

// checkSecrets searches the trial, and those files of its inputs that go along.
func (v *Verified) checkSecrets(search exposure.Search, inputs []ledger.Member) error {
	search.Trial, search.Masked = v.Result, oracle.KindOf(v.Plan).HoldsSource
	search.Inputs = map[ledger.Digest]func() (io.ReadCloser, error){}
	for _, member := range inputs {
		search.Inputs[member.Digest] = member.Open
	}
	found, err := search.Run()
	if err == nil && len(found) > 0 {
		err = &SecretsError{v.Trial.Header.Trial, found}
	}
	return err
}
