package check

import (
	"github.com/custody/custody/oracle/internal/recordtest"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/oracle/record"
)

func TestUnansweredModelCallIsNeverADetection(t *testing.T) {
	for _, test := range []struct {
		problem string
		dropped int64
		reason  string
	}{
		{"", 0, ""}, {"cut", 0, ""}, {"forbidden", 0, ""},
		{"miss", 0, "model_miss"}, {"unreachable", 0, "model_unreachable"}, {"too_large", 0, "model_limit"}, {"", 1, "model_limit"},
	} {
		o := recordtest.Exited(0, "", "")
		o.Model = &record.ModelCalls{Calls: []record.ModelCall{{Status: 200, Problem: test.problem}}, Dropped: test.dropped}
		verdict, broken := Breakage(o)
		if verdict.Reason != test.reason || broken && Classify(verdict, Verdict{Status: Passed}) != Unobserved {
			t.Errorf("%+v: %+v", test, verdict)
		}
	}
}

func TestClassifyEveryPair(t *testing.T) {
	var verdicts []Verdict
	for _, o := range []*record.Observation{
		recordtest.Exited(0, "", ""), recordtest.Exited(1, "", ""), {End: record.EndTimeout}, {End: record.EndOutputLimit}, {End: record.EndStartFailed}, {End: record.EndSkipped}, nil,
	} {
		verdicts = append(verdicts, Exact(new(record.Expect), o))
	}
	letters := map[string]string{BothPass: "P", Expected: "E", Unexpected: "U", BothFail: "F", Unobserved: "."}
	var got []string
	for _, suspect := range verdicts {
		row := ""
		for _, reference := range verdicts {
			row += letters[Classify(suspect, reference)]
		}
		got = append(got, row)
	}
	want := []string{"PUUU...", "EFFF...", ".FFF...", ".FFF...", ".......", ".......", "......."}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
