package capture

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/replay"
)

func TestJobsNeverShowInResults(t *testing.T) {
	var words []string
	for i := range 40 {
		words = append(words, fmt.Sprint("w", i))
	}
	var running, most atomic.Int64
	shuffled := func(ctx context.Context, e replay.Effect, packet *store.PacketWriter) error {
		most.Store(max(most.Load(), running.Add(1)))
		defer running.Add(-1)
		time.Sleep(rand.N(3 * time.Millisecond))
		return echo(ctx, e, packet)
	}
	serial := mustRun(t, echoAll(words...), echoOptions(t.TempDir(), "t", echo))
	opts := echoOptions(t.TempDir(), "t", shuffled)
	opts.Jobs = 8
	if diff := cmp.Diff(serial.Summary, mustRun(t, echoAll(words...), opts).Summary); diff != "" {
		t.Error(diff)
	}
	if most.Load() > 8 {
		t.Errorf("%d units ran at once", most.Load())
	}
}

func TestRecordsAndRequestsMustMatch(t *testing.T) {
	dir := mustRun(t, echoAll("a", "b=old"), echoOptions(t.TempDir(), "t", echo)).Dir
	for want, workflow := range map[string]replay.Workflow{
		`no record of unit "c"`:                       echoAll("a", "b=old", "c"),
		`nothing in the plan asks for its unit "b"`:   echoAll("a"),
		`at "/say", recorded "b=old", asked "b=new"`:  echoAll("a", "b=new"),
		`two units named "a"`:                         echoAll("a", "a"),
		`receipt.json disagrees with the raw records`: echoAll("b=old", "a"),
	} {
		err := verifyDir(dir, workflow)
		wantError(t, err, want)
	}
}

func TestFirstStopFinishesRunningUnitsAndResumes(t *testing.T) {
	stop, workflow := make(chan struct{}), echoAll("a", "b", "c")
	opts := echoOptions(t.TempDir(), "t", func(ctx context.Context, e replay.Effect, packet *store.PacketWriter) error {
		if e.Unit == "b" {
			close(stop)
		}
		return echo(ctx, e, packet)
	})
	opts.Stop = stop
	if stopped := mustRun(t, workflow, opts); stopped.Trial.Status() != ledger.StatusOpen || stopped.Summary.Units[echoEffect] != (replay.Units{Performed: 2}) {
		t.Fatalf("stopped as %s with %+v", stopped.Trial.Status(), stopped.Summary.Units)
	}
	opts.Stop = nil
	for _, want := range []int{1, 0} {
		if resumed := mustRun(t, workflow, opts); resumed.Trial.Status() != ledger.StatusComplete || resumed.Executed != want {
			t.Fatalf("resumed as %s, executing %d", resumed.Trial.Status(), resumed.Executed)
		}
	}
}

func TestContinueAdoptsOnlyObservations(t *testing.T) {
	dir, workflow := t.TempDir(), echoAll("good", "declined", "failed", "killed")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opts := echoOptions(dir, "old", func(ctx context.Context, e replay.Effect, packet *store.PacketWriter) error {
		switch e.Unit {
		case "declined":
			packet.Decline("budget")
		case "failed":
			return errors.New("server down")
		case "killed":
			cancel()
			return ctx.Err()
		}
		return echo(ctx, e, packet)
	})
	_, err := Run(ctx, emptyDraft(t, "echo"), workflow, opts)
	must(t, err)
	old := mustRun(t, workflow, echoOptions(dir, "old", echo))
	want := []replay.Gap{
		{Subject: "declined", Reason: "declined: budget"}, {Subject: "failed", Reason: "failed: server down"}, {Subject: "killed", Reason: "interrupted"},
	}
	if diff := cmp.Diff(want, old.Summary.Unobserved); diff != "" || old.Executed != 0 || old.Trial.Status() != ledger.StatusIncomplete {
		t.Fatalf("resumed as %s, executing %d: %s", old.Trial.Status(), old.Executed, diff)
	}

	opts = echoOptions(dir, "new", echo)
	opts.ContinueFrom = old
	next := mustRun(t, workflow, opts)
	if next.Trial.Status() != ledger.StatusComplete || next.Summary.Units[echoEffect] != (replay.Units{Performed: 3, Adopted: 1}) {
		t.Errorf("continued as %s with %+v", next.Trial.Status(), next.Summary.Units)
	}
	if next.Trial.Unit("good").Path() != old.Trial.Unit("good").Path() || *next.Trial.Receipt.ContinuedFrom != old.Trial.Reference() {
		t.Error("the packet was not copied unchanged, or the receipt does not name its origin")
	}

	// A trial stands alone, however often its packets were handed on.
	opts.Trial, opts.ContinueFrom = "third", next
	third := mustRun(t, workflow, opts)
	must(t, errors.Join(os.RemoveAll(old.Dir), os.RemoveAll(next.Dir)))
	err = verifyDir(third.Dir, workflow)
	must(t, err)

	opts.Trial = "other"
	_, err = Run(t.Context(), emptyDraft(t, "another"), workflow, opts)
	wantError(t, err, "has another plan")
}

func TestAContinuationThatWasCutShortLosesNoPacket(t *testing.T) {
	dir, workflow := t.TempDir(), echoAll("hard", "easy")
	first := mustRun(t, workflow, echoOptions(dir, "first", func(ctx context.Context, e replay.Effect, packet *store.PacketWriter) error {
		if e.Unit == "hard" {
			return errors.New("server down")
		}
		return echo(ctx, e, packet)
	}))
	last := first
	for _, id := range []string{"second", "third"} { // each dies before it has adopted "easy"
		ctx, kill := context.WithCancel(t.Context())
		opts := echoOptions(dir, id, func(context.Context, replay.Effect, *store.PacketWriter) error {
			kill()
			return ctx.Err()
		})
		opts.ContinueFrom = last
		var err error
		last, err = Run(ctx, emptyDraft(t, "echo"), workflow, opts)
		must(t, err)
	}
	opts := echoOptions(dir, "fourth", echo)
	opts.ContinueFrom = last
	fourth := mustRun(t, workflow, opts)
	if want := []ledger.Reference{first.Trial.Reference()}; fourth.Executed != 1 || !cmp.Equal(fourth.Summary.AdoptedFrom, want) {
		t.Errorf("executed %d units, and adopted from %v", fourth.Executed, fourth.Summary.AdoptedFrom)
	}

	// Another trial under the same ID is no ancestor.
	must(t, os.RemoveAll(first.Dir))
	mustRun(t, workflow, echoOptions(dir, "first", echo))
	opts.Trial = "fifth"
	if fifth := mustRun(t, workflow, opts); fifth.Executed != 2 {
		t.Errorf("executed %d units", fifth.Executed)
	}
}

func TestReuseTakesOnlyUnchangedRequests(t *testing.T) {
	dir := t.TempDir()
	old := mustRun(t, echoAll("same", "changed=1", "refused"), echoOptions(dir, "old", echo))
	opts := echoOptions(dir, "new", echo)
	opts.Reuse = []Reuse{{From: old, Accept: func(u *ledger.Unit) bool { return u.Owner.Unit != "refused" }}}
	result, err := Run(t.Context(), emptyDraft(t, "another"), echoAll("same", "changed=2", "refused"), opts)
	must(t, err)
	if result.Executed != 2 || result.Trial.Unit("same").Owner.Origin == nil || !cmp.Equal(result.Summary.Labels, []string{"reused"}) {
		t.Errorf("executed %d, labels %v", result.Executed, result.Summary.Labels)
	}
}

func TestPreregistrationComesFirstAndIsBound(t *testing.T) {
	dir, workflow := t.TempDir(), echoAll("a")
	opts := echoOptions(dir, "late", echo)
	plan, signature := mustRun(t, workflow, opts).Trial.Header.Plan, []byte("signature")
	late, err := store.Acquire(opts.Ledger, "late")
	if err != nil {
		t.Fatal(err)
	}
	defer late.Close()
	wantError(t, late.Preregister(signature), "no pre-registration")
	if _, err := store.AddSignature(opts.Ledger, plan, signature); err != nil {
		t.Fatal(err)
	}

	opts.Trial = "early"
	result := mustRun(t, workflow, opts)
	if got := result.Trial.Unit("a").Owner.Preregistration; got != ledger.Sum(signature) {
		t.Errorf("the owner record binds %q", got)
	}
}
