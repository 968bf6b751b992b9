//go:build linux

package reuse_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// forgery is a trial as a forger would have it. Custody's own ledger writes it, so every digest is right.
type forgery struct {
	plan    record.Plan
	summary replay.Summary
	units   []*ledger.Unit
	// add, if set, adds units as though they had run.
	add func(*store.Producer)
}

func (l lab) objection(from *replay.Result, change func(*forgery)) string {
	l.Helper()
	f := &forgery{plan: *from.Plan, summary: from.Summary, units: from.Trial.Units()}
	change(f)
	plan, err := ledger.Encode(f.plan)
	l.must(err)
	producer, err := store.Acquire(ledger.At(filepath.Join(l.dir, "forged")), store.NewID())
	l.must(err)
	defer producer.Close()
	l.must(producer.Begin(store.Beginning{Recipe: f.plan.Recipe, Plan: plan, Blobs: f.plan.Blobs, ReadBlob: from.Trial.Blob, Inputs: capture.InputsDigest(&f.plan)}))
	for _, unit := range f.units {
		_, err := producer.Adopt(from.Trial, unit, "forger")
		l.must(err)
	}
	if f.add != nil {
		f.add(producer)
	}
	f.summary.AdoptedFrom = []ledger.Reference{from.Trial.Reference()}
	f.summary.Units = map[string]replay.Units{"run/v2": {Adopted: len(f.units)}}
	l.must(producer.Seal(ledger.StatusComplete, f.summary, capture.InputsDigest(&f.plan)))
	trial, err := ledger.Open(os.DirFS(producer.Dir()))
	if err == nil {
		_, err = oracle.Verify(trial, replay.Reader{})
	}
	return fmt.Sprint(err)
}

// drop removes the first unit that fits, and returns it.
func (f *forgery) drop(fits func(*ledger.Unit) bool) *ledger.Unit {
	at := slices.IndexFunc(f.units, fits)
	unit := f.units[at]
	f.units = slices.Delete(f.units, at, at+1)
	return unit
}

// restage records source's request and records as those of the unit with this name.
func (l lab) restage(name string, source *ledger.Unit) func(*store.Producer) {
	return func(p *store.Producer) {
		request, err := source.Request()
		l.must(err)
		owner := ledger.Owner{Unit: name, Effect: source.Owner.Effect, Context: source.Owner.Context}
		_, err = p.Record(owner, request, func(packet *store.PacketWriter) error { return source.Records(packet.Line) })
		l.must(err)
	}
}

func TestLuckCannotBeLaundered(t *testing.T) {
	t.Parallel()
	l := lab{t, t.TempDir()}
	retried := l.retry(l.run(slow, nil))
	edited := l.run(strings.Replace(slow, `"c", args = ["0.4"]`, `"c", args = ["0"]`, 1), retried)
	rejudged := l.run(strings.Replace(slow, `name = "a",`, `name = "a", expect.exit = [0, 1],`, 1), retried)
	isRetry := func(u *ledger.Unit) bool { return strings.Contains(u.Owner.Unit, "/retry-") }
	// Only case c is in its batch, and the edit superseded it.
	isSuperseded := func(u *ledger.Unit) bool { return u.Packet.Records == 1 && !isRetry(u) && u.Owner.Origin != nil }
	shed := func(label string) func(*forgery) {
		return func(f *forgery) {
			f.summary.Labels = slices.DeleteFunc(slices.Clone(f.summary.Labels), func(l string) bool { return l == label })
		}
	}
	for _, c := range []struct {
		what   string
		from   *replay.Result
		change func(*forgery)
		want   string
	}{
		{"an honest copy", edited, func(*forgery) {}, "<nil>"},
		{"a dropped attempt", edited, func(f *forgery) { f.drop(isSuperseded) }, "every attempt must stay"},
		{"an attempt made again", edited, func(f *forgery) {
			unit := f.drop(isSuperseded)
			f.add = l.restage(unit.Owner.Unit, unit)
		}, "every attempt must stay"},
		{"a dropped history", rejudged, func(f *forgery) { f.plan.Earlier = nil }, "under another plan"},
		{"a retry of only some rows", retried, func(f *forgery) { f.drop(isRetry) }, "has no record of unit"},
		{"a packet of another request", retried, func(f *forgery) {
			unit := f.drop(isRetry)
			f.add = l.restage(unit.Owner.Unit, f.units[slices.IndexFunc(f.units, isRetry)])
		}, "recorded for another request"},
		{"a shed retry", retried, shed("retried"), `"/labels`},
		{"a shed rejudgement", rejudged, shed("rejudged"), `"/labels`},
		{"a hidden count", edited, func(f *forgery) {
			f.summary.Metrics = maps.Clone(f.summary.Metrics)
			f.summary.Metrics["superseded"] = "0"
		}, "/metrics/superseded"},
	} {
		if got := l.objection(c.from, c.change); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %q", c.what, got, c.want)
		}
	}
}
