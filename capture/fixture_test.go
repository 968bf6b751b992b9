package capture

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/custody/custody/ledger"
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
func echoAll(words ...string) Workflow {
	return func(w *World) error {
		return Map(w, words, func(word string) (said string, err error) {
			unit, _, _ := strings.Cut(word, "=")
			outcome, err := w.Do(Effect{Unit: unit, Kind: echoEffect, Request: map[string]string{"say": word}}, func(line []byte) error {
				said = string(line)
				return nil
			})
			if err == nil && outcome.Problem() != "" {
				w.Unobserved(unit, outcome.Problem())
			}
			return said, err
		}, func(word, said string) error { return w.Emit(&Row{Case: word, Status: said}) })
	}
}

func echo(_ context.Context, e Effect, packet *ledger.PacketWriter) error { return packet.Add(e.Unit) }

// echoOptions runs trial in the ledger at dir with one performer.
func echoOptions(dir, trial string, performer Performer) Options {
	return Options{Ledger: ledger.At(dir), Trial: trial, Jobs: 1, Performers: map[string]Performer{echoEffect: performer}}
}

func emptyDraft(recipe string) *Draft {
	draft := NewDraft("")
	draft.Plan.Recipe = recipe
	return draft
}

func mustRun(t *testing.T, workflow Workflow, opts Options) *Result {
	t.Helper()
	result, err := Run(t.Context(), emptyDraft("echo"), workflow, opts)
	must(t, err)
	err = verifyDir(result.Dir, workflow)
	must(t, err)
	return result
}

func verifyDir(dir string, workflow Workflow) error {
	trial, err := ledger.Open(os.DirFS(dir))
	if err != nil {
		return err
	}
	_, err = Verify(trial, workflow, Reader{})
	return err
}
