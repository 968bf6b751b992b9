package calls

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/model"
)

// Log is the calls of one run of a case.
type Log struct {
	// inline is set in version 1, whose observations hold their calls.
	inline *record.ModelCalls
	open   func() (io.ReadCloser, error)
	size   int64
	// unfinished says that the log may end anywhere.
	unfinished bool
}

// Of returns an observation's calls, or nil if its step was given no model. It keeps nothing else of o.
func Of(o *record.Observation) *Log {
	switch {
	case o == nil || o.Model == nil && o.Calls == nil:
		return nil
	case o.Model != nil:
		return &Log{inline: o.Model}
	}
	bare := *o
	bare.Stdout, bare.Stderr, bare.Files = "", "", nil
	return &Log{open: func() (io.ReadCloser, error) { return bare.Open(record.Calls) }, size: o.Size(record.Calls)}
}

// DraftPart names the file in which a run's log lies until its unit ends. The name stands for the run within that unit.
func DraftPart(name string) string { return name + ".calls" }

// LeftBy returns the logs that an interrupted unit left, by the names of their runs.
func LeftBy(trial *ledger.Trial, unit *ledger.Unit) map[string]*Log {
	const unpadded = 8 << 20 // such a log lacks the padding with which one that compresses very well ends
	logs, prefix := map[string]*Log{}, ledger.PrintedPath(unit.Owner.Key(), "")
	for _, file := range trial.Files() {
		if part, own := strings.CutPrefix(file.Path, prefix); own && strings.HasSuffix(part, DraftPart("")) {
			open := func() (io.ReadCloser, error) { return trial.FS().Open(file.Path) }
			logs[strings.TrimSuffix(part, DraftPart(""))] = &Log{open: open, size: file.Size + unpadded, unfinished: true}
		}
	}
	return logs
}

// Each passes every call to visit, in the order in which they ended, and holds one at a time.
// A conversation's requests take the square of its length to write out, so they are read only if wanted.
func (l *Log) Each(requests bool, visit func(*model.Call) error) error {
	var text *spool
	if requests {
		text = new(spool)
		defer text.close()
	}
	return l.walk(text, func(call *model.Call, spans []int64) (err error) {
		if requests {
			if call.Request, err = text.request(call, spans, nil); err != nil {
				return err
			}
		}
		return visit(call)
	})
}

// EachText passes visit each reply, and the text of the requests once, however often they repeat it. Each piece
// of that comes with up to so many bytes of its request on either side.
func (l *Log) EachText(around int64, visit func([]byte)) error {
	var text spool
	defer text.close()
	seen := int64(0)
	return l.walk(&text, func(call *model.Call, spans []int64) error {
		visit(call.Body)
		request, err := text.request(call, spans, nil)
		if err != nil {
			return err
		}
		at, shown := int64(0), int64(0)
		for span := range slices.Chunk(spans, 2) {
			if end := at + span[1]; span[0]+span[1] > seen && end > shown {
				shown = min(end+around, int64(len(request)))
				visit(request[max(at+max(seen-span[0], 0)-around, 0):shown])
				shown -= around
			}
			at += span[1]
		}
		seen = text.size
		return nil
	})
}

// walk gives each call without its request, but with that one's spans in text, if there is a text to add to.
func (l *Log) walk(text *spool, visit func(call *model.Call, spans []int64) error) error {
	if l.inline != nil {
		return l.walkInline(text, visit)
	}
	packed, err := l.open()
	if err != nil {
		return err
	}
	defer packed.Close()
	var base int64
	if text != nil {
		base = text.size
	}
	var stopped error
	err = replay.ReadCalls(packed, l.size, func(head *record.CallHead, content io.Reader) error {
		call, d, fresh, err := readEntry(head, content)
		if err != nil {
			return err
		}
		if text != nil {
			_, stopped = text.add(fresh)
			if stopped != nil {
				return stopped
			}
			if err := place(d.Request, base, text.size); err != nil {
				return err
			}
		}
		stopped = visit(call, d.Request)
		return stopped
	})
	if stopped != nil || l.unfinished {
		return stopped
	}
	return err
}

// maxEntry leaves room for the spans of the largest call, and for masks that are longer than their keys.
const maxEntry = 2 * model.MaxCallBytes

var errDamaged = errors.New("its entry is not that of a call")

func readEntry(head *record.CallHead, content io.Reader) (call *model.Call, d details, fresh []byte, _ error) {
	if head.Length > maxEntry {
		return nil, d, nil, errDamaged
	}
	entry := make([]byte, head.Length)
	if _, err := io.ReadFull(content, entry); err != nil {
		return nil, d, nil, err
	}
	first, rest, _ := bytes.Cut(entry, []byte("\n"))
	if json.Unmarshal(first, &d) != nil || d.Text < 0 || d.Text >= int64(len(rest)) || d.Status != 0 && (d.Status < 200 || d.Status > 599) {
		return nil, d, nil, errDamaged
	}
	call = join(head, &d)
	call.Body = rest[d.Text : len(rest)-1]
	return call, d, rest[:d.Text], nil
}

// place moves a log's spans to where its text begins in a spool, and requires them to lie before the end.
func place(spans []int64, base, end int64) error {
	total := int64(0)
	for span := range slices.Chunk(spans, 2) {
		if len(span) < 2 || min(span[0], span[1]) < 0 || span[1] > end-base-span[0] {
			return errDamaged
		}
		total += span[1]
		if total > maxEntry {
			return errDamaged
		}
		span[0] += base
	}
	return nil
}

func (l *Log) walkInline(text *spool, visit func(*model.Call, []int64) error) error {
	for i, c := range l.inline.Calls {
		call := &model.Call{
			Number: int64(i + 1), Method: c.Method, Path: c.Path, Model: model.AskedModel([]byte(c.Request)),
			Reply:  model.Reply{Status: int(c.Status), Header: c.Header, Body: []byte(c.Body), Problem: c.Problem, Detail: c.Detail, Masked: c.Masked},
			Source: model.Source{Weights: l.inline.Weights, Remote: l.inline.Remote, ReplayedFrom: l.inline.ReplayedFrom},
		}
		if c.Masked {
			call.Digest = c.Digest
		}
		var spans []int64
		if text != nil {
			offset, err := text.add([]byte(c.Request))
			if err != nil {
				return err
			}
			spans = []int64{offset, int64(len(c.Request))}
		}
		if err := visit(call, spans); err != nil {
			return err
		}
	}
	return nil
}

// request writes a call's request out, in room if that is large enough, and holds it against the model that the call is counted for.
func (s *spool) request(call *model.Call, spans []int64, room []byte) ([]byte, error) {
	request := room[:0]
	request = slices.Grow(request, int(length(spans)))
	for span := range slices.Chunk(spans, 2) {
		start := len(request)
		request = request[:start+int(span[1])]
		if err := s.read(request[start:], span[0]); err != nil {
			return nil, err
		}
	}
	if asked := model.AskedModel(request); asked != call.Model {
		return nil, fmt.Errorf("model call %d asks for the model %q, and is on record for %q", call.Number, asked, call.Model)
	}
	return request, nil
}

func length(spans []int64) (total int64) {
	for span := range slices.Chunk(spans, 2) {
		total += span[1]
	}
	return total
}

// HasEqualRequests reports whether two of the calls asked the same and got different replies.
func (l *Log) HasEqualRequests() (found bool, _ error) {
	replies := map[key]ledger.Digest{}
	err := l.Each(true, func(call *model.Call) error {
		request, reply := (*Matcher).key(nil, call), ledger.Sum(call.Body)
		found = found || replies[request] != "" && replies[request] != reply
		replies[request] = reply
		return nil
	})
	return found, err
}
