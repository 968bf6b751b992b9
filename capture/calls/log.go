// Package calls keeps the model calls of a program: it writes a case's log, reads
// one, and answers new calls from earlier ones. It judges nothing. Verification reads
// only each entry's head, and binds the rest by digest; docs/spec/run.md has the format.
package calls

import (
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/model"
)

// details is the first line of an entry's content. New text follows it, and then the reply's body and a line end.
type details struct {
	Number int64  `json:"call"`
	Method string `json:"method"`
	Path   string `json:"path"`
	// Request gives the request's body as pairs of an offset and a length in all the log's text so far.
	Request []int64 `json:"request"`
	// Text is the length of the entry's new text.
	Text   int64  `json:"text"`
	Digest string `json:"digest,omitzero"`

	Status  int               `json:"status"`
	Header  map[string]string `json:"header,omitempty"`
	Detail  string            `json:"detail,omitzero"`
	Masked  bool              `json:"masked,omitzero"`
	Listed  string            `json:"listed,omitzero"`
	Renamed string            `json:"renamed,omitzero"`
	Remote  bool              `json:"remote,omitzero"`
}

func split(c *model.Call) (record.CallHead, details) {
	head := record.CallHead{Model: c.Model, Weights: c.Weights, Problem: c.Problem, ReplayedFrom: c.ReplayedFrom, First: c.First, Loose: c.Loose}
	return head, details{
		Number: c.Number, Method: c.Method, Path: c.Path, Digest: c.Digest,
		Status: c.Status, Header: c.Header, Detail: c.Detail, Masked: c.Masked, Listed: c.Listed, Renamed: c.Renamed, Remote: c.Remote,
	}
}

func join(head *record.CallHead, d *details) *model.Call {
	return &model.Call{
		Number: d.Number, Method: d.Method, Path: d.Path, Model: head.Model, Digest: d.Digest,
		Reply: model.Reply{Status: d.Status, Header: d.Header, Problem: head.Problem, Detail: d.Detail, Masked: d.Masked},
		Source: model.Source{
			Weights: head.Weights, Listed: d.Listed, Renamed: d.Renamed, Remote: d.Remote,
			ReplayedFrom: head.ReplayedFrom, First: head.First, Loose: head.Loose,
		},
	}
}
