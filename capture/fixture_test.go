package capture

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/replay"
)

const echoEffect = "echo/v1"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// echoAll asks for one effect for each word, and emits what came back.
func echoAll(words ...string) replay.Workflow {
	return func(w *replay.World) error {
		return replay.Map(w, words, func(word string) (said string, err error) {
			unit, _, _ := strings.Cut(word, "=")
			outcome, err := w.Do(replay.Effect{Unit: unit, Kind: echoEffect, Request: map[string]string{"say": word}}, func(line []byte) error {
				said = string(line)
				return nil
			})
			if err == nil && outcome.Problem() != "" {
				w.Unobserved(unit, outcome.Problem())
			}
			return said, err
		}, func(word, said string) error { return w.Emit(&replay.Row{Case: word, Status: said}) })
	}
}

func echo(_ context.Context, e replay.Effect, packet *store.PacketWriter) error {
	return packet.Add(e.Unit, 1<<20)
}

// echoOptions runs trial in the ledger at dir with one performer.
func echoOptions(dir, trial string, performer Performer) Options {
	return Options{Ledger: ledger.At(dir), Trial: trial, Jobs: 1, Performers: map[string]Performer{echoEffect: performer}}
}

func emptyDraft(t *testing.T, recipe string) *Draft {
	draft := NewDraft(t.TempDir())
	draft.Plan.Recipe = recipe
	return draft
}

func mustRun(t *testing.T, workflow replay.Workflow, opts Options) *replay.Result {
	t.Helper()
	result, err := Run(t.Context(), emptyDraft(t, "echo"), workflow, opts)
	must(t, err)
	err = verifyDir(result.Dir, workflow)
	must(t, err)
	return result
}

func verifyDir(dir string, workflow replay.Workflow) error {
	trial, err := ledger.Open(os.DirFS(dir))
	if err != nil {
		return err
	}
	_, err = replay.Verify(trial, workflow, replay.Reader{})
	return err
}
