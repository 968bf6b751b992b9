package model

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Problems that only a Session's calls have.
const (
	Forbidden  = "forbidden"   // not a model call, so it was not sent
	Miss       = "miss"        // not on record; Detail shows the difference
	OverBudget = "budget"      // not sent, since the run's budget is spent
	Undeclared = "undeclared"  // not sent, since no server is declared for its model
	OtherModel = "other_model" // its model is not the one that gave the earlier answers
)

// Call is one request of another program, with the reply exactly as that
// program got it. So, unlike in Send, a stream that was cut keeps its status,
// and a refusal by the Session itself has a status and a body.
type Call struct {
	// Number counts a case's calls from 1, in the order in which the program began them.
	Number int64
	Method string
	Path   string
	// Model is the one that the request names.
	Model string
	// Request is the body less any key. If it had one, Digest is of the body as it was sent.
	Request []byte
	Digest  string
	Reply
	Source
}

// Source says who gave a reply. It is empty for a refusal by the Session.
type Source struct {
	// Weights is the operator's digest of the model, or "unpinned".
	Weights string
	// Listed is a digest of what the server's list says of an unpinned model.
	Listed string
	// Renamed is the provider's name under which an unpinned model was asked, if that is not the program's.
	Renamed string
	Remote  bool

	// ReplayedFrom is the receipt of the trial whose record answered in place of a model.
	ReplayedFrom string
	// First names the call that first got the answer, if that is an earlier one.
	First string
	// Loose says that the answer was given to a request that differs in its volatile parts.
	Loose bool
}

// Unserved reports whether custody could put the call to neither a model nor a record.
func (c *Call) Unserved() bool { return c.Problem != "" && c.Problem != Forbidden && !c.broken() }

func (r *Reply) broken() bool {
	return slices.Contains([]string{Cut, Timeout, Cancelled, TooLarge}, r.Problem)
}

// refuse words an error so that both vendors' SDKs show its message and do not retry.
func refuse(status int, problem, detail string) Reply {
	detail = strings.ToValidUTF8(detail, "\uFFFD")
	return ownReply(status, problem, detail, map[string]any{
		"type":  "error",
		"error": map[string]string{"type": "custody_" + problem, "message": "custody: " + detail},
	})
}

// Refusal is the reply to a call that custody does not serve. The SDKs retry
// 408, 409, 429 and every 5xx, and programs often handle 400 themselves.
func Refusal(problem, detail string) Reply {
	return refuse(http.StatusPreconditionFailed, problem, detail)
}

func ownReply(status int, problem, detail string, document any) Reply {
	body, _ := json.Marshal(document, json.Deterministic(true)) // strings of valid UTF-8 always encode
	header := map[string]string{"content-type": "application/json", "x-should-retry": "false"}
	return Reply{Status: status, Header: header, Body: body, Problem: problem, Detail: detail}
}
