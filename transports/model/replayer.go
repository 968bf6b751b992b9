package model

import (
	"fmt"
	"net/http"
)

// The SDKs retry 408, 409, 429 and every 5xx, and programs often handle 400 themselves.
const missStatus = http.StatusPreconditionFailed

// Each miss is compared with every recorded request, so only the first few of a case show a difference.
const maxExplainedMisses = 20

type callKey struct{ method, path, digest string }

func (c *Call) key() callKey { return callKey{c.Method, c.Path, c.Digest} }

// Replay returns a Session that answers from one case's recorded calls. It
// has no endpoint and no key, and never waits. The nth of several identical
// requests gets the nth recorded reply; any other request is a Miss.
func Replay(recorded []Call) *Session {
	replies, asked, misses := map[callKey][]Call{}, map[callKey]int{}, 0
	for _, call := range recorded {
		// A miss on record was never a server's answer.
		if call.Problem != Miss {
			replies[call.key()] = append(replies[call.key()], call)
		}
	}
	s := &Session{}
	s.admit = func(call *Call) {
		key := call.key()
		known := replies[key]
		switch asked[key]++; {
		case asked[key] <= len(known):
			call.Reply = known[asked[key]-1].Reply
			s.spent.Add(int64(len(call.Body)))
		case len(known) > 0:
			call.Reply = refuse(missStatus, Miss, fmt.Sprintf("%s %s is asked for time %d with this body, and is on record %d time(s)", call.Method, call.Path, asked[key], len(known)))
		case misses < maxExplainedMisses:
			misses++
			call.Reply = refuse(missStatus, Miss, explainMiss(call, recorded))
		default:
			call.Reply = refuse(missStatus, Miss, "this request is not on record either")
		}
		// What held a key when it was recorded holds it again, and the key is not known here.
		if call.Masked {
			call.Request = known[0].Request
		}
	}
	s.answer = func(w http.ResponseWriter, _ *http.Request, call *Call) { write(w, call.Reply) }
	return s
}

// explainMiss shows where call departs from the recorded request that shares most with it.
func explainMiss(call *Call, recorded []Call) string {
	nearest, best := -1, -1
	for i := range recorded {
		prefix, suffix := shared(call.Request, recorded[i].Request)
		score := prefix + suffix
		if recorded[i].Method == call.Method && recorded[i].Path == call.Path {
			score += maxSessionBytes
		}
		if score > best && recorded[i].Problem != Miss {
			nearest, best = i, score
		}
	}
	if nearest < 0 {
		return fmt.Sprintf("%s %s is not on record: this case made no model call", call.Method, call.Path)
	}
	old := &recorded[nearest]
	if old.Method != call.Method || old.Path != call.Path {
		return fmt.Sprintf("%s %s is not on record; the nearest is call %d, %s %s", call.Method, call.Path, nearest+1, old.Method, old.Path)
	}
	prefix, suffix := shared(call.Request, old.Request)
	return fmt.Sprintf("%s %s is not on record with this body; it differs from call %d at byte %d: recorded %s, now %s",
		call.Method, call.Path, nearest+1, prefix, excerpt(old.Request, prefix, suffix), excerpt(call.Request, prefix, suffix))
}

// shared counts the bytes that a and b have in common at the start, and then at the end.
func shared(a, b []byte) (prefix, suffix int) {
	limit := min(len(a), len(b))
	for prefix < limit && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix < limit && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	return prefix, suffix
}

// excerpt quotes the part that differs with some text around it, safe for a terminal.
func excerpt(body []byte, prefix, suffix int) string {
	const around, longest = 40, 300
	start := max(prefix-around, 0)
	end := min(len(body)-suffix+around, len(body), start+longest)
	return fmt.Sprintf("%#q", body[start:end])
}
