package record

import (
	"strings"
	"testing"
)

func withModelCall(change func(*ModelCalls, *ModelCall)) *Observation {
	model := &ModelCalls{Weights: "unpinned", Calls: []ModelCall{{
		Method: "POST", Path: "/v1/messages", Request: "abc", Status: 200, Body: "\xff",
		Digest: "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
	}}}
	change(model, &model.Calls[0])
	return &Observation{End: EndExit, ExitCode: new(int64(0)), Started: new("2026-01-01T00:00:00Z"), ElapsedNS: new(int64(1)), Model: model}
}

func TestModelCallsMustAgreeWithThemselves(t *testing.T) {
	for _, test := range []struct {
		refusal string
		change  func(*ModelCalls, *ModelCall)
	}{
		{"", func(*ModelCalls, *ModelCall) {}},
		{"", func(_ *ModelCalls, c *ModelCall) { c.Request, c.Masked = "[key removed]", true }},
		{"", func(_ *ModelCalls, c *ModelCall) { c.Status, c.Problem = 0, "cut" }},
		{"its digest", func(_ *ModelCalls, c *ModelCall) { c.Request = "abd" }},
		{"status 0", func(_ *ModelCalls, c *ModelCall) { c.Status = 0 }},
		{"status 1000", func(_ *ModelCalls, c *ModelCall) { c.Status = 1000 }},
	} {
		var stored Observation
		if err := stored.ParseJSON(withModelCall(test.change).AppendJSON(nil)); err != nil {
			t.Fatal(err)
		}
		if err := stored.Consistent(); (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("got %v, want %q", err, test.refusal)
		}
	}
}
