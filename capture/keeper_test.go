//go:build linux

package capture

import (
	"slices"
	"testing"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// observeSteps runs the work on the host, and returns its observations as a judge gets them.
func observeSteps(t *testing.T, version record.Version, work replay.Work) (seen []*record.Observation) {
	t.Helper()
	draft, limits := emptyDraft(t, "steps"), DefaultLimits()
	limits.OutputBytes, work.Runtime = 2<<20, "main"
	draft.Plan.SetVersion(version)
	draft.Plan.Runtimes["main"] = record.Runtime{Image: record.Host, Limits: limits}
	_, err := Run(t.Context(), draft, func(w *replay.World) error {
		outcome, err := w.Observe("unit", &work, func(_ int, o *record.Observation) error {
			seen = append(seen, o)
			return nil
		})
		if outcome.Problem() != "" {
			t.Fatal(outcome.Problem())
		}
		return err
	}, Options{Ledger: ledger.At(t.TempDir()), Transport: "process"})
	must(t, err)
	return seen
}

func shellStep(kind, name, script string) record.Step {
	return record.Step{Kind: kind, Name: name, Argv: []string{"sh", "-c", script}}
}

func TestOnlyAStreamOfMoreThanAMebibyteIsABlob(t *testing.T) {
	steps := []record.Step{
		shellStep(record.KindCase, "fits", "printf x; sleep 0.1; head -c 1048575 /dev/zero"),
		shellStep(record.KindCase, "does not", "head -c 1048577 /dev/zero"),
	}
	for _, c := range []struct {
		version record.Version
		whole   bool
		inline  int
	}{{record.V1, false, 1048577}, {record.V2, false, 0}, {record.V2, true, 1048577}} {
		seen := observeSteps(t, c.version, replay.Work{Steps: steps, WholeStreams: c.whole})
		if fits := seen[0].Stdout; len(fits) != 1048576 || fits[0] != 'x' {
			t.Errorf("%+v: the record holds %d bytes of a stream that fits", c, len(fits))
		}
		text, err := seen[1].Head(record.Stdout, 1<<30)
		if err != nil || len(text) != 1048577 || len(seen[1].Stdout) != c.inline {
			t.Errorf("%+v: read %d bytes, of which the record holds %d: %v", c, len(text), len(seen[1].Stdout), err)
		}
	}
}

func TestAFactsWantIsMetBySlowOutputAndNeverByABlob(t *testing.T) {
	slow, long := shellStep(record.KindFact, "slow", "printf a; sleep 0.15; printf b"), shellStep(record.KindFact, "long", "head -c 1048577 /dev/zero")
	slow.Want, long.Want = new("ab"), new("")
	afterSlow, afterLong := shellStep(record.KindCase, "1", "true"), shellStep(record.KindCase, "2", "true")
	afterSlow.Needs, afterLong.Needs = []string{"slow"}, []string{"long"}
	seen := observeSteps(t, record.V2, replay.Work{Steps: []record.Step{slow, long, afterSlow, afterLong}})
	if seen[2].End != record.EndExit || seen[3].End != record.EndSkipped {
		t.Errorf("the cases ended with %s and %s", seen[2].End, seen[3].End)
	}
}

func TestSmallFilesStayInTheRecordWhileItHasRoom(t *testing.T) {
	step := shellStep(record.KindCase, "many", "head -c 65537 /dev/zero >a; for n in $(seq 10 75); do head -c 65536 /dev/zero >b$n; done")
	step.Outputs = []string{"*"}
	o := observeSteps(t, record.V2, replay.Work{Steps: []record.Step{step}})[0]
	var blobs []string
	for _, file := range o.Files {
		if text, err := o.Head(record.FilePrefix+file.Path, 1<<20); err != nil || string(ledger.Sum([]byte(text))) != file.Digest {
			t.Errorf("%s does not have its digest: %v", file.Path, err)
		}
		if file.Blob() != nil {
			blobs = append(blobs, file.Path)
		}
	}
	if want := []string{"a", "b74", "b75"}; len(o.Files) != 67 || !slices.Equal(blobs, want) {
		t.Errorf("of %d files, %v are blobs; want %v", len(o.Files), blobs, want)
	}
}
