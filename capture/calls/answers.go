package calls

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/model"
)

// Earlier is a log that may answer a case's calls.
type Earlier struct {
	Log *Log
	// Volatile is that of the plan under which it was recorded.
	Volatile *Matcher
	// Run stands for the run that wrote it, in every trial that holds that run.
	Run ledger.Digest
	// ReplayedFrom is its trial's receipt, unless that is a trial which the present one follows.
	ReplayedFrom string
}

// Answers gives each earlier answer out once: the nth of several equal requests gets the nth.
// It holds some 200 bytes of each call, and the rest in temporary files. It is not for concurrent use.
type Answers struct {
	text, rest spool
	entries    []*entry
	byValue    map[key][]*entry
	// byDigest holds the calls from whose requests a key was removed. A replay does not know the key.
	byDigest map[string][]*entry
	// byLoose is filled when it is first needed.
	byLoose map[*Matcher]map[key][]*entry
	earlier []Earlier
	misses  int
}

// entry is an earlier call. Its stored form, and then its reply's body, lie in Answers.rest.
type entry struct {
	from               *Earlier
	number, at         int64
	stored, body, size int32
	value              key
	used               bool
}

// stored is a call less its request and the reply's body.
type stored struct {
	Head    record.CallHead
	Details details
}

// newAnswers reads the logs, which are in order of preference. A replay gives back failures
// too. Otherwise a model is at hand, and only what it would be paid for again is kept.
func newAnswers(earlier []Earlier, replaying bool) (*Answers, error) {
	a := &Answers{earlier: earlier, byValue: map[key][]*entry{}, byDigest: map[string][]*entry{}, byLoose: map[*Matcher]map[key][]*entry{}}
	taken := map[string]bool{}
	for i := range earlier {
		if err := a.add(&earlier[i], replaying, taken); err != nil {
			a.Close()
			return nil, err
		}
	}
	return a, nil
}

// add leaves out the answers that another log has given already: a trial holds those that it adopted.
func (a *Answers) add(from *Earlier, replaying bool, taken map[string]bool) error {
	first, digests := len(a.entries), map[*entry]string{}
	var room []byte
	err := from.Log.walk(&a.text, func(call *model.Call, spans []int64) (err error) {
		call.First = cmp.Or(call.First, fmt.Sprint(from.Run, "#", call.Number))
		if taken[call.First] || call.Problem == model.Miss || !replaying && (!call.Answered() || call.Weights == "") {
			return nil
		}
		if len(a.earlier) > 1 {
			taken[call.First] = true
		}
		if room, err = a.text.request(call, spans, room); err != nil {
			return err
		}
		call.Request = room
		e, err := a.keep(from, call, spans)
		if call.Digest != "" {
			digests[e] = call.Digest
		}
		return err
	})
	added := a.entries[first:]
	slices.SortStableFunc(added, func(x, y *entry) int { return cmp.Compare(x.number, y.number) })
	for _, e := range added {
		a.byValue[e.value] = append(a.byValue[e.value], e)
		if digest := digests[e]; digest != "" {
			a.byDigest[digest] = append(a.byDigest[digest], e)
		}
	}
	return err
}

func (a *Answers) keep(from *Earlier, call *model.Call, spans []int64) (*entry, error) {
	var s stored
	s.Head, s.Details = split(call)
	s.Details.Request = spans
	encoded, err := line(s)
	if err != nil {
		return nil, err
	}
	e := &entry{
		from: from, number: call.Number, value: (*Matcher).key(nil, call),
		stored: int32(len(encoded)), body: int32(len(call.Body)), size: int32(len(call.Request)),
	}
	a.entries = append(a.entries, e)
	e.at, err = a.rest.add(append(encoded, call.Body...))
	return e, err
}

// load reads a call back, with its request or with its reply's body.
func (a *Answers) load(e *entry, request bool) (*model.Call, error) {
	size := e.stored + e.body
	if request {
		size = e.stored
	}
	data := make([]byte, size)
	if err := a.rest.read(data, e.at); err != nil {
		return nil, err
	}
	var s stored
	err := json.Unmarshal(data[:e.stored], &s)
	call := join(&s.Head, &s.Details)
	call.Body = data[e.stored:]
	if request && err == nil {
		call.Request, err = a.text.request(call, s.Details.Request, nil)
	}
	return call, err
}

// Wanted is a call that is looked for.
type Wanted struct {
	call     *model.Call
	matcher  *Matcher
	ownKey   key
	valueKey key
}

// Want does the part of looking for a call that may run concurrently. Volatile says which calls are of one Kind.
func Want(call *model.Call, volatile *Matcher, hasAnswers bool) *Wanted {
	w := &Wanted{call: call, matcher: volatile, ownKey: volatile.key(call)}
	w.valueKey = w.ownKey
	if volatile != nil && hasAnswers {
		w.valueKey = (*Matcher).key(nil, call)
	}
	return w
}

// Kind is the same for equal calls.
func (w *Wanted) Kind() string { return string(w.ownKey[:]) }

// Take gives the call an earlier answer, if there is one. An equal request is preferred to one that differs in volatile parts.
func (a *Answers) Take(w *Wanted) (found bool, _ error) {
	if e := next(a.byValue, w.valueKey); e != nil {
		return true, a.give(e, w.call, false)
	}
	if len(a.byDigest) > 0 {
		if e := next(a.byDigest, string(ledger.Sum(w.call.Request))); e != nil {
			masked, err := a.load(e, true)
			if err != nil {
				return false, err
			}
			w.call.Request, w.call.Path, w.call.Digest = masked.Request, masked.Path, masked.Digest
			return true, a.give(e, w.call, false)
		}
	}
	for _, from := range a.earlier {
		e, err := a.takeLoosely(from.Volatile, w)
		if err != nil {
			return false, err
		}
		if e != nil {
			return true, a.give(e, w.call, true)
		}
	}
	return false, nil
}

func (a *Answers) takeLoosely(m *Matcher, w *Wanted) (*entry, error) {
	if m == nil {
		return nil, nil
	}
	if a.byLoose[m] == nil {
		a.byLoose[m] = map[key][]*entry{}
		for _, e := range a.entries {
			if e.from.Volatile != m || e.used {
				continue
			}
			call, err := a.load(e, true)
			if err != nil {
				return nil, err
			}
			loose := m.key(call)
			a.byLoose[m][loose] = append(a.byLoose[m][loose], e)
		}
	}
	if m == w.matcher {
		return next(a.byLoose[m], w.ownKey), nil
	}
	return next(a.byLoose[m], m.key(w.call)), nil
}

// next takes the first entry under a key that is not yet used.
func next[K comparable](index map[K][]*entry, k K) *entry {
	for waiting := index[k]; len(waiting) > 0; waiting = waiting[1:] {
		if e := waiting[0]; !e.used {
			e.used, index[k] = true, waiting[1:]
			return e
		}
	}
	delete(index, k)
	return nil
}

func (a *Answers) give(e *entry, call *model.Call, loosely bool) error {
	old, err := a.load(e, false)
	if err != nil {
		return err
	}
	old.Masked = old.Masked || call.Masked
	call.Reply, call.Source = old.Reply, old.Source
	call.Loose = call.Loose || loosely
	call.ReplayedFrom = cmp.Or(e.from.ReplayedFrom, call.ReplayedFrom)
	return nil
}

// Close frees the temporary files.
func (a *Answers) Close() {
	a.text.close()
	a.rest.close()
}
