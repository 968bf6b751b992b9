package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/custody/custody/capture/calls"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/model"
	"github.com/custody/custody/transports/secrets"
)

// unitCalls serves the model calls of one unit's steps. Its methods are called from the unit's own goroutine.
type unitCalls struct {
	source  *modelSource
	work    *replay.Work
	packet  *store.PacketWriter
	hider   *secrets.Hider
	runs    []ledger.Digest
	earlier map[ledger.Digest][]calls.Earlier
	// failure is about the first call that was not served. The other cases still run.
	failure error

	// All that follows is the running step's. Its log is in draft, where a kill leaves it.
	session *model.Session
	book    *calls.Book
	draft   *os.File
	log     *calls.Writer
	// inline and its size take their place in version 1.
	inline     []*model.Call
	inlineSize int
}

func (m *modelSource) begin(work *replay.Work, packet *store.PacketWriter, hider *secrets.Hider) (u *unitCalls, err error) {
	u = &unitCalls{source: m, work: work, packet: packet, hider: hider}
	given := func(step record.Step) bool { return step.Relay }
	switch {
	case !slices.ContainsFunc(work.Steps, given) && !slices.ContainsFunc(work.Each, given):
		return u, nil
	case !m.opened:
		return nil, errors.New("a step calls a model, and the plan does not say so")
	}
	u.runs = calls.Runs(work)
	u.earlier, err = m.answersFor(u.runs)
	return u, err
}

// accept takes the running step's next connection.
func (u *unitCalls) accept(ctx context.Context, step int, conn model.Conn) (serve func()) {
	if u.session == nil {
		u.beginStep(step)
	}
	answer := u.session.Accept(conn)
	return func() { answer(ctx) }
}

func (u *unitCalls) beginStep(step int) {
	m, run := u.source, u.runs[step]
	u.book = &calls.Book{Earlier: u.earlier[run], Replaying: m.recorder == nil, Volatile: m.volatile[u.work.Step(step).Role], Hider: u.hider}
	u.session = &model.Session{Record: u.book, Recorder: m.recorder}
	if m.plan.Version() == record.V1 {
		u.book.Keep = u.keepInline
		return
	}
	draft, err := u.packet.NewDraft(calls.DraftPart(run.Encoded()))
	if err != nil {
		u.book.Keep = func(*model.Call) error { return err }
		return
	}
	u.draft, u.log, u.book.Keep = draft, calls.NewWriter(draft), u.keep
}

func (u *unitCalls) keep(call *model.Call) error {
	if err := u.log.Add(call); err != nil {
		return err
	}
	if limit := u.source.plan.Runtimes[u.work.Runtime].Limits.OutputBytes; u.log.Size() > max(limit, calls.MaxInlineBytes) {
		return &calls.FullError{Limit: fmt.Sprintf("this case's model calls take %d bytes as they are stored; limits.output allows more", u.log.Size())}
	}
	return nil
}

var errInlineFull = &calls.FullError{Limit: fmt.Sprintf("in the first format one case may make %d model calls, of %d MiB in all; run the recipe afresh", calls.MaxInlineCalls, calls.MaxInlineBytes>>20)}

func (u *unitCalls) keepInline(call *model.Call) error {
	u.inlineSize += len(call.Request) + len(call.Body)
	if u.inlineSize > calls.MaxInlineBytes || len(u.inline) >= calls.MaxInlineCalls {
		cut := &model.Call{Number: call.Number, Method: call.Method, Path: call.Path, Reply: model.Refusal(model.TooLarge, errInlineFull.Limit)}
		u.inline = append(u.inline, cut)
		return errInlineFull
	}
	if slices.Contains([]string{model.OverBudget, model.Undeclared, model.OtherModel}, call.Problem) {
		call.Problem = model.GivenUp // its judge knows none of those
	}
	u.inline = append(u.inline, call)
	return nil
}

// attach puts the step's calls into its observation. They come from this side of the relay, never from the observer.
func (u *unitCalls) attach(step int, o *record.Observation) (err error) {
	defer u.abandon()
	o.Model, o.Calls = nil, nil
	if step >= len(u.runs) || u.runs[step] == "" || !record.Executed(o) {
		return nil
	}
	if book := u.book; book != nil {
		u.book = nil
		unserved, err := book.Close()
		if err != nil {
			return err
		}
		if unserved != "" {
			u.failure = cmp.Or(u.failure, fmt.Errorf("a model call of case %q got no answer: %s", o.Name, unserved))
		}
	}
	if m := u.source; m.plan.Version() == record.V1 {
		o.Model = calls.Inline(u.inline)
		if m.recorder == nil {
			o.Model.ReplayedFrom = string(m.replay.Trial.ReceiptDigest)
		}
		return nil
	}
	o.Calls, err = u.storeLog()
	return err
}

// storeLog keeps the log as it would an output file.
func (u *unitCalls) storeLog() (*record.OutputFile, error) {
	in := &intake{room: maxInlineFile, newBlob: u.packet.NewBlob}
	if u.log != nil {
		if err := u.log.Close(); err != nil {
			return nil, err
		}
		if _, err := io.Copy(in, io.NewSectionReader(u.draft, 0, u.log.Size())); err != nil {
			return nil, err
		}
	}
	return in.file(record.Calls)
}

// abandon ends the running step. The ledger keeps its draft if the unit is interrupted.
func (u *unitCalls) abandon() {
	if u.book != nil {
		_, _ = u.book.Close() // the step has no record to fail
	}
	if u.draft != nil {
		u.draft.Close()
	}
	u.session, u.book, u.draft, u.log, u.inline, u.inlineSize = nil, nil, nil, nil, nil, 0
}
