package audit

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
)

func TestReplayGivesTheSameBytesWhateverTheJobs(t *testing.T) {
	l := newLab(t, service, func(w http.ResponseWriter, request string) {
		time.Sleep(rand.N(5 * time.Millisecond)) // shuffles the arrivals
		if strings.Contains(request, "at app.py:") {
			says(upholds)(w, request)
		} else {
			says(refutes("security.py", guard))(w, request)
		}
	})
	for i := range 3 {
		l.write(map[string]string{fmt.Sprintf("view%d.py", i): service["app.py"]})
	}
	l.options.Samples, l.calls.NoReuse = 3, true
	serial, _ := l.audit()
	l.run.Jobs = 8
	parallel, result := l.audit()
	equal(t, serial.Trial.Header.Plan, parallel.Trial.Header.Plan)
	equal(t, []int{1, 3}, []int{result.Count(judge.Confirmed), result.Count(judge.Refuted)})

	l.server.Close()
	check(t, os.RemoveAll(l.repo))
	for i := range 100 {
		reader := replay.Reader{}
		if i%2 == 0 {
			reader.Row = func(*replay.Row) error { return nil } // which replays one call at a time
		}
		equal(t, serial.Outputs, must(replay.Verify(parallel.Trial, judge.Run, reader)).Outputs)
	}
}

// forge builds a trial again through the ledger, so that every digest is
// right, with one text replaced in its blobs, its requests or its records.
func forge(t *testing.T, from *replay.Result, where, old, forged string) string {
	t.Helper()
	edit := func(part string, data []byte) []byte {
		if part != where {
			return data
		}
		return bytes.ReplaceAll(data, []byte(old), []byte(forged))
	}
	plan, blobs := must(replay.PlanOf(from.Trial)), map[ledger.Digest][]byte{}
	for i, name := range plan.Blobs {
		data := edit("blobs", must(from.Trial.Blob(name)))
		plan.Blobs[i], blobs[ledger.Sum(data)] = ledger.Sum(data), data
		plan.Spec = bytes.ReplaceAll(plan.Spec, []byte(name), []byte(plan.Blobs[i]))
	}
	slices.Sort(plan.Blobs)
	producer := must(store.Acquire(ledger.At(t.TempDir()), "forged"))
	defer producer.Close()
	check(t, producer.Begin(store.Beginning{
		Recipe: Kind, Plan: must(ledger.Encode(plan)), Blobs: plan.Blobs, Inputs: capture.InputsDigest(plan),
		ReadBlob: func(name ledger.Digest) ([]byte, error) { return blobs[name], nil },
	}))
	for _, unit := range from.Trial.Units() {
		must(producer.Record(unit.Owner, edit("requests", must(unit.Request())), func(packet *store.PacketWriter) error {
			return unit.Records(func(line []byte) error { return packet.Line(edit("records", line)) })
		}))
	}
	check(t, producer.Seal(ledger.StatusComplete, from.Summary, capture.InputsDigest(plan)))
	return producer.Dir()
}

func TestAForgeryWithItsDigestsRepairedIsRefused(t *testing.T) {
	trial, _ := newLab(t, service, says(refutes("security.py", guard))).audit()
	_, err := verify(forge(t, trial, "nowhere", "", ""))
	check(t, err)
	for _, test := range []struct{ where, old, forged, want string }{
		{"requests", "Try to refute it", "Try to uphold it", "recorded for another request"},
		{"records", `is_refuted\\\":true`, `is_refuted\\\":false`, "disagrees with the raw records"},
		{"records", "It is guarded", "It is perfect", "disagrees with the raw records"},
		{"blobs", "raise ValueError", "print", "differs from the snapshot's manifest"},
	} {
		_, err := verify(forge(t, trial, test.where, test.old, test.forged))
		holds(t, fmt.Append(nil, err), true, test.want)
	}
}

func TestTheFirstVersionRefusesALaterField(t *testing.T) {
	trial, _ := newLab(t, map[string]string{"tests/app.py": service["app.py"]}).audit()
	plan := *must(replay.PlanOf(trial.Trial))
	plan.Workflow = judge.Version
	trial.Trial.Plan = must(ledger.Encode(plan))
	_, err := verify(forge(t, trial, "nowhere", "", ""))
	holds(t, fmt.Append(nil, err), true, "a field of audit/v2")
}

func TestARowHoldsWhatAReaderNeeds(t *testing.T) {
	trial, _ := newLab(t, service, says(refutes("security.py", guard))).audit()
	var details []byte
	must(replay.Verify(trial.Trial, judge.Run, replay.Reader{Row: func(row *replay.Row) error {
		details = append(details, must(ledger.Encode(row.Detail))...)
		return nil
	}}))
	holds(t, details, true, `"first_line":1`, `"kind":"trace"`, `"kind":"guard"`, `"sample_statuses":["refuted"]`, `"role":"system"`, `"answer":"{`)
}
