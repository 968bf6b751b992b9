package juliet

import (
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// SelfTest is a unit that asks a tool for its version, and tries it on flaws of custody's own.
type SelfTest struct {
	Version record.Step   `json:"version"`
	Builds  []record.Step `json:"builds,omitzero"`
	// Flawed are the steps that the tool should report. A control, which is not meant to report anything, has none.
	Flawed []record.Step            `json:"flawed,omitzero"`
	Parts  map[string]ledger.Digest `json:"parts"`
}

// selfTest notes the tool's version, and whether it was silent. The other units say why a tool cannot be prepared.
func (b *bench) selfTest(w *replay.World) error {
	test := b.SelfTest
	steps := slices.Concat([]record.Step{test.Version}, b.Prepare, test.Builds, test.Flawed)
	tried, reported := false, false
	_, err := w.Observe(b.Name+"/self-test", b.work(steps, test.Parts), func(i int, o *record.Observation) error {
		switch {
		case o == nil:
		case i == 0 && o.Succeeded():
			line, _, _ := strings.Cut(strings.TrimSpace(string(o.Stdout+o.Stderr)), "\n")
			b.version = strings.ToValidUTF8(line[:min(len(line), 200)], "")
		case i >= len(steps)-len(test.Flawed):
			tried = true
			reported = reported || failedByItself(b.detector.Judge(o))
		}
		return nil
	})
	b.failedSelfTest = tried && !reported
	return err
}
