package record

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// Calls is the source that holds an observation's log of model calls.
const Calls = "calls"

// CallHead is a line of that log, and all that is judged of a call. Length bytes of its content follow.
type CallHead struct {
	Model   string `json:"model"`
	Weights string `json:"weights,omitzero"`
	Problem string `json:"problem,omitzero"`
	// First names the earlier call that got this answer, and Loose says that their volatile parts differ.
	First        string `json:"first,omitzero"`
	Loose        bool   `json:"loose,omitzero"`
	ReplayedFrom string `json:"replayed_from,omitzero"`
	Length       int64  `json:"length"`
}

// ModelCalls is all that passed between one process and its model, in version 1.
type ModelCalls struct {
	// Weights is the operator's digest of the model that answered, or "unpinned".
	Weights string `json:"weights"`
	// Remote says that the model was on another machine.
	Remote bool `json:"remote"`
	// ReplayedFrom is the receipt of the trial whose answers were given instead of a model's.
	ReplayedFrom string `json:"replayed_from,omitzero"`
	// Calls are in order of arrival. Dropped counts those refused, and not kept, past a case's limit.
	Calls   []ModelCall `json:"calls"`
	Dropped int64       `json:"dropped,omitzero"`
}

// ModelCall is one request, and the reply as the process got it.
type ModelCall struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	// Digest is of the request's body before any masking.
	Digest  string `json:"digest"`
	Request Bytes  `json:"request"`

	// Status is 0 if the connection ended with no reply.
	Status int64             `json:"status"`
	Header map[string]string `json:"header"`
	Body   Bytes             `json:"body"`
	// Problem says why this is not a whole reply of the server, and Detail says more.
	Problem string `json:"problem,omitzero"`
	Detail  string `json:"detail,omitzero"`
	// Masked says that a key was replaced before the call was stored.
	Masked bool `json:"masked,omitzero"`
}

// Breakage is the reason for which the calls decide the verdict, or "". After a call that
// custody could put to neither a model nor a record, what the process did says nothing about it.
func (m *ModelCalls) Breakage() string {
	if m == nil {
		return ""
	}
	for i := range m.Calls {
		switch problem := m.Calls[i].Problem; problem {
		case "miss", "unreachable", "given_up", "low_memory", "redirect":
			return "model_" + problem
		}
	}
	if m.Dropped > 0 || slices.ContainsFunc(m.Calls, func(call ModelCall) bool { return call.Problem == "too_large" }) {
		return "model_limit"
	}
	return ""
}

func (m *ModelCalls) consistent() error {
	if m == nil {
		return nil
	}
	for i, call := range m.Calls {
		switch {
		case !call.Masked && call.Digest != fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(call.Request))):
			return fmt.Errorf("the request of model call %d does not have its digest", i+1)
		case (call.Status < 200 || call.Status > 599) && (call.Status != 0 || call.Problem == ""):
			return fmt.Errorf("model call %d has the status %d", i+1, call.Status)
		}
	}
	return nil
}
