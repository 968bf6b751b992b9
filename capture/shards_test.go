package capture

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// cluster performs the units of trial "t" in shards of this process, and notes each that runs.
type cluster struct {
	*testing.T
	dir      string
	workflow replay.Workflow
	serial   bool

	mu  sync.Mutex
	ran []string
}

func newCluster(t *testing.T, units int) *cluster {
	t.Parallel()
	var words []string
	for i := range units {
		words = append(words, "w"+strconv.Itoa(i))
	}
	return &cluster{T: t, dir: t.TempDir(), workflow: echoAll(words...)}
}

func (c *cluster) draft() *Draft {
	draft := emptyDraft(c.T, "echo")
	draft.Plan.Serial = c.serial
	return draft
}

// shard calls during, if given, inside each unit.
func (c *cluster) shard(ctx context.Context, jobs int, during func()) (int, error) {
	opts := echoOptions(c.dir, "t", func(ctx context.Context, e replay.Effect, packet *store.PacketWriter) error {
		c.mu.Lock()
		c.ran = append(c.ran, e.Unit)
		c.mu.Unlock()
		if during != nil {
			during()
		}
		return echo(ctx, e, packet)
	})
	opts.Jobs = jobs
	return RunShard(ctx, c.draft(), c.workflow, opts)
}

func (c *cluster) run(stop <-chan struct{}, shards func(most int) error) *replay.Result {
	c.Helper()
	opts := echoOptions(c.dir, "t", nil)
	opts.Stop = stop
	result, err := Delegate(func(_ context.Context, _ string, _ *record.Plan, most int) error { return shards(most) })(c.Context(), c.draft(), c.workflow, opts)
	must(c.T, err)
	err = verifyDir(result.Dir, c.workflow)
	must(c.T, err)
	if ran := slices.Sorted(slices.Values(c.ran)); len(slices.Compact(ran)) != len(c.ran) {
		c.Errorf("a unit ran twice: %q", c.ran)
	}
	return result
}

func (c *cluster) want(result *replay.Result, status string, units replay.Units) {
	c.Helper()
	if got := result.Summary.Units[echoEffect]; result.Trial.Status() != status || got != units {
		c.Errorf("the trial is %s with %+v, want %s with %+v", result.Trial.Status(), got, status, units)
	}
}

func TestCompetingShardsGiveTheVerdictsOfALocalRun(t *testing.T) {
	c := newCluster(t, 40)
	result := c.run(nil, func(most int) error {
		if most != 40 {
			t.Errorf("at most %d shards, want 40", most)
		}
		var shards sync.WaitGroup
		errs := make([]error, 8)
		for i := range errs {
			shards.Go(func() { _, errs[i] = c.shard(t.Context(), 3, nil) })
		}
		shards.Wait()
		return errors.Join(errs...)
	})
	c.want(result, ledger.StatusComplete, replay.Units{Performed: 40})
	if local := mustRun(t, c.workflow, echoOptions(c.dir, "local", echo)); local.Summary.Verdicts != result.Summary.Verdicts || result.Executed != 40 {
		t.Errorf("%d units gave %+v, and a local run %+v", result.Executed, result.Summary.Verdicts, local.Summary.Verdicts)
	}
}

func TestASignalledShardKeepsNothingThatWasRunning(t *testing.T) {
	c := newCluster(t, 3)
	result := c.run(nil, func(int) error {
		ctx, signal := context.WithCancel(t.Context())
		_, first := c.shard(ctx, 1, signal) // its unit goes on to end without an error
		_, requeued := c.shard(t.Context(), 2, nil)
		return errors.Join(first, requeued)
	})
	c.want(result, ledger.StatusIncomplete, replay.Units{Performed: 2, Interrupted: 1})
}

func TestALateShardStaysOutside(t *testing.T) {
	c := newCluster(t, 3)
	running, sealed, late := make(chan struct{}), make(chan struct{}), make(chan error)
	result := c.run(nil, func(int) error {
		go func() {
			_, err := c.shard(t.Context(), 1, func() { close(running); <-sealed })
			late <- err
		}()
		<-running
		return nil
	})
	c.want(result, ledger.StatusOpen, replay.Units{Interrupted: 1})
	// It wakes while the trial admits shards again.
	result = c.run(nil, func(int) error {
		if close(sealed); <-late == nil {
			t.Error("the late shard was not told")
		}
		_, err := c.shard(t.Context(), 2, nil)
		return err
	})
	c.want(result, ledger.StatusIncomplete, replay.Units{Performed: 2, Interrupted: 1})
	_, err := c.shard(t.Context(), 1, nil)
	wantError(t, err, "not waiting for shards")
}

func TestStopDismissesTheShards(t *testing.T) {
	c, stop := newCluster(t, 3), make(chan struct{})
	result := c.run(stop, func(int) error {
		_, err := c.shard(t.Context(), 1, func() {
			close(stop)
			for err := os.ErrNotExist; err != nil; {
				_, err = os.Stat(filepath.Join(c.dir, "shards/t/open/dismissed"))
			}
		})
		return err
	})
	c.want(result, ledger.StatusOpen, replay.Units{Performed: 1})
}

func TestASerialPlanHasOneShard(t *testing.T) {
	c := newCluster(t, 2)
	c.serial = true
	result := c.run(nil, func(most int) error {
		_, err := c.shard(t.Context(), 4, func() {
			if n, err := c.shard(t.Context(), 1, nil); n != 0 || err != nil || most != 1 {
				t.Errorf("a second shard, of at most %d, began %d units: %v", most, n, err)
			}
		})
		return err
	})
	c.want(result, ledger.StatusComplete, replay.Units{Performed: 2})
}
