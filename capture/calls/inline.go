package calls

import (
	"cmp"
	"slices"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/model"
)

// Inline gives calls the form of version 1, which has one source for them all: their weights, if they agree.
func Inline(calls []*model.Call) *record.ModelCalls {
	slices.SortFunc(calls, func(a, b *model.Call) int { return cmp.Compare(a.Number, b.Number) })
	all := &record.ModelCalls{Calls: []record.ModelCall{}}
	for _, c := range calls {
		all.Weights = cmp.Or(all.Weights, c.Weights)
		if c.Weights != "" && c.Weights != all.Weights {
			all.Weights = model.Unpinned
		}
		all.Remote, all.ReplayedFrom = all.Remote || c.Remote, cmp.Or(all.ReplayedFrom, c.ReplayedFrom)
		all.Calls = append(all.Calls, record.ModelCall{
			Method: c.Method, Path: c.Path, Digest: cmp.Or(c.Digest, string(ledger.Sum(c.Request))), Request: record.Bytes(c.Request),
			Status: int64(c.Status), Header: c.Header, Body: record.Bytes(c.Body), Problem: c.Problem, Detail: c.Detail, Masked: c.Masked,
		})
	}
	all.Weights = cmp.Or(all.Weights, model.Unpinned)
	return all
}

// Load returns the first calls that take no more than so many bytes, and counts the others.
func (l *Log) Load(limit int64) (_ *record.ModelCalls, omitted int, _ error) {
	if l.inline != nil && limit >= MaxInlineBytes {
		return l.inline, 0, nil
	}
	var text spool
	defer text.close()
	var loaded []*model.Call
	err := l.walk(&text, func(call *model.Call, spans []int64) (err error) {
		const fields = 200
		limit -= fields + length(spans) + int64(len(call.Body))
		if limit < 0 {
			omitted++
			return nil
		}
		loaded = append(loaded, call)
		call.Request, err = text.request(call, spans, nil)
		return err
	})
	return Inline(loaded), omitted, err
}

// What an observation of version 1 may hold.
const (
	MaxInlineCalls = 10_000
	MaxInlineBytes = 32 << 20
)
