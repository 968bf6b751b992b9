package calls

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"sync"

	"github.com/custody/custody/transports/model"
	"github.com/custody/custody/transports/secrets"
)

// Book is the model.Record of one run. Fill in its exported fields, and Close it after the run.
type Book struct {
	// Earlier holds the logs that answer first. Replaying says that nothing else does.
	Earlier   []Earlier
	Replaying bool
	Volatile  *Matcher
	// Hider, if set, takes the plan's secrets out of all that is kept.
	Hider *secrets.Hider
	// Keep stores a call. After it returns a FullError, it gets only the calls that were under way, and one refusal.
	Keep func(*model.Call) error

	loading sync.Once
	mu      sync.Mutex
	answers *Answers
	// broken is a failure of custody's own, and unserved the first call that got no answer.
	broken   error
	unserved *model.Call
}

// FullError says that a run's calls have reached their limit.
type FullError struct{ Limit string }

func (e *FullError) Error() string { return e.Limit }

// Identify implements model.Record.
func (b *Book) Identify(call *model.Call) (kind string, look func() bool) {
	b.loading.Do(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.answers, b.broken = newAnswers(b.Earlier, b.Replaying)
	})
	call.Request, call.Path = b.hide(call.Request, &call.Masked), string(b.hide([]byte(call.Path), &call.Masked))
	if len(b.Earlier) == 0 && b.Volatile == nil {
		// Nothing is looked for, and a program spells its equal requests alike.
		return fmt.Sprint(call.Path, maphash.Bytes(seeds[0], call.Request)), func() bool { return false }
	}
	wanted := Want(call, b.Volatile, len(b.Earlier) > 0)
	return wanted.Kind(), func() (found bool) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.broken == nil {
			found, b.broken = b.answers.Take(wanted)
		}
		if b.broken != nil {
			// To send it on could be to pay for it again.
			call.Reply = model.Refusal(model.GivenUp, "the earlier answers cannot be read: "+b.broken.Error())
		}
		return found || b.broken != nil
	}
}

func (b *Book) hide(text []byte, masked *bool) []byte {
	if b.Hider == nil {
		return text
	}
	hidden := []byte(b.Hider.Hide(string(text)))
	*masked = *masked || !bytes.Equal(hidden, text)
	return hidden
}

// Explain implements model.Record.
func (b *Book) Explain(call *model.Call) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	text, err := b.answers.Explain(call)
	if err != nil {
		return "this request is not on record, and the nearest cannot be read: " + err.Error()
	}
	return text
}

// Add implements model.Record.
func (b *Book) Add(call *model.Call) error {
	call.Body, call.Detail = b.hide(call.Body, &call.Masked), string(b.hide([]byte(call.Detail), &call.Masked))
	call.Header = maps.Clone(call.Header)
	for name, value := range call.Header {
		call.Header[name] = string(b.hide([]byte(value), &call.Masked))
	}
	if b.Hider != nil {
		call.Model = model.AskedModel(call.Request)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if call.Unserved() && (b.unserved == nil || call.Number < b.unserved.Number) {
		b.unserved = &model.Call{Number: call.Number, Reply: model.Reply{Detail: call.Detail}}
	}
	err := b.Keep(call)
	if _, full := errors.AsType[*FullError](err); err != nil && !full {
		b.broken = cmp.Or(b.broken, fmt.Errorf("keep a model call: %w", err))
	}
	return err
}

// Close returns why the first call that got no answer got none, or "".
func (b *Book) Close() (unserved string, _ error) {
	if b.answers != nil {
		b.answers.Close()
	}
	if b.unserved != nil {
		unserved = b.unserved.Detail
	}
	return unserved, b.broken
}
