package calls

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/transports/model"
	"github.com/custody/custody/transports/secrets"
)

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func asking(request string) *model.Call {
	return &model.Call{Method: "POST", Path: "/v1/chat/completions", Request: []byte(request), Model: model.AskedModel([]byte(request))}
}

func answered(request, body string) *model.Call {
	call := asking(request)
	call.Status, call.Body, call.Weights = 200, []byte(body), model.Unpinned
	return call
}

func logOf(packed []byte) *Log {
	return &Log{open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed)), nil }, size: int64(len(packed))}
}

// pack numbers the calls that have no number.
func pack(t testing.TB, calls ...*model.Call) []byte {
	t.Helper()
	var packed bytes.Buffer
	w := NewWriter(&packed)
	for i, call := range calls {
		if call.Number == 0 {
			call.Number = int64(i + 1)
		}
		noError(t, w.Add(call))
	}
	noError(t, w.Close())
	return packed.Bytes()
}

func unpack(t testing.TB, log *Log) (calls []*model.Call) {
	t.Helper()
	noError(t, log.Each(true, func(call *model.Call) error {
		calls = append(calls, call)
		return nil
	}))
	return calls
}

func noise(random *rand.Rand, size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+ "[random.IntN(64)]
	}
	return string(text)
}

func TestHistoryIsStoredOnce(t *testing.T) {
	const conversations, turns, each = 6, 40, 4000
	for name, request := range map[string]func(turn int, history []string) string{
		"growing":               func(_ int, history []string) string { return strings.Join(history, `","`) },
		"after a changing time": func(turn int, history []string) string { return fmt.Sprint(turn, strings.Join(history, `","`)) },
		"in a sliding window":   func(_ int, history []string) string { return strings.Join(history[max(len(history)-25, 0):], `","`) },
	} {
		random, histories := rand.New(rand.NewPCG(1, 2)), [conversations][]string{}
		var calls []*model.Call
		for turn := range turns {
			for i := range histories {
				histories[i] = append(histories[i], noise(random, each))
				calls = append(calls, answered(`{"messages":["`+request(turn, histories[i])+`"],"model":"m"}`, "\xff\n"))
			}
		}
		packed, distinct := pack(t, calls...), conversations*turns*each
		var index textIndex
		for _, call := range calls {
			index.add(call.Request)
		}
		if index.size > int64(distinct)*3/2 || len(packed) > distinct {
			t.Errorf("%s: %d distinct bytes take %d of text, and %d as stored", name, distinct, index.size, len(packed))
		}
		for i, got := range unpack(t, logOf(packed)) {
			if !bytes.Equal(got.Request, calls[i].Request) || !bytes.Equal(got.Body, calls[i].Body) {
				t.Fatalf("%s: call %d came back changed", name, i+1)
			}
		}
		var searched []byte
		noError(t, logOf(packed).EachText(100, func(text []byte) { searched = append(searched, text...) }))
		if len(searched) > 2*distinct || !bytes.Contains(searched, []byte(histories[1][turns-1][each/2:][:100])) {
			t.Errorf("%s: a search reads %d bytes, or misses some", name, len(searched))
		}
	}
}

func TestEveryFieldComesBack(t *testing.T) {
	call := answered(`{"model":"m"}`+strings.Repeat(" ", 5<<20), "body") // which compresses past what a reader allows unpadded
	call.Digest, call.Header, call.Problem, call.Detail, call.Masked = "d", map[string]string{"a": "b"}, "p", "why", true
	call.Source = model.Source{Weights: "w", Listed: "l", Renamed: "org/m:7b", Remote: true, ReplayedFrom: "r", First: "f", Loose: true}
	call.Body = bytes.Repeat([]byte{0}, 5<<20)
	packed := pack(t, call)
	got := unpack(t, logOf(packed))[0]
	if !bytes.Equal(got.Request, call.Request) || !bytes.Equal(got.Body, call.Body) {
		t.Error("the request or the body came back changed")
	}
	got.Request, got.Body, call.Request, call.Body = nil, nil, nil, nil
	if diff := cmp.Diff(call, got); diff != "" {
		t.Error(diff)
	}
}

func TestALogCutAnywhereGivesWholeCalls(t *testing.T) {
	var packed bytes.Buffer
	var ends []int
	w := NewWriter(&packed)
	for i := range 4 {
		noError(t, w.Add(answered(fmt.Sprint("question ", i), "answer")))
		ends = append(ends, packed.Len())
	}
	for size, whole := 0, 0; size <= packed.Len(); size++ {
		if size == ends[whole] {
			whole++
		}
		log := logOf(packed.Bytes()[:size])
		log.unfinished = true
		if got := len(unpack(t, log)); got != whole {
			t.Fatalf("%d bytes give %d calls, want %d", size, got, whole)
		}
	}
}

func TestACallOnRecordForAnotherModelIsRefused(t *testing.T) {
	call := answered(`{"model":"small"}`, "")
	call.Model = "big"
	_, err := newAnswers([]Earlier{{Log: logOf(pack(t, call))}}, true)
	if err == nil || !strings.Contains(err.Error(), `asks for the model "small", and is on record for "big"`) {
		t.Error(err)
	}
}

func TestWhichRequestsAreEqual(t *testing.T) {
	volatile, err := NewMatcher([]string{`\d{4}-\d\d-\d\d`, `id=\w+`})
	noError(t, err)
	long := strings.Repeat("x", 300)
	for _, test := range []struct {
		a, b           string
		equal, loosely bool
	}{
		{`{"a":1,"b":{"c":[],"d":null}}`, ` { "b": {"d": null, "c": [ ]}, "a": 1 }`, true, true},
		{`["é/😀"]`, `["\u00e9\/\ud83d\ude00"]`, true, true},
		{`[1,0,120,0.5]`, `[1.0,-0.0,1.2E+2,5e-1]`, true, true},
		{`[9007199254740993]`, `[9007199254740992]`, false, false},
		{`[1,2]`, `[2,1]`, false, false},
		{`[10]`, `[1]`, false, false},
		{`[-1]`, `[1]`, false, false},
		{`["1"]`, `[1]`, false, false},
		{`[[1],2]`, `[[1,2]]`, false, false},
		{`{"a":null}`, `{}`, false, false},
		{`{"a":1,"a":2}`, `{"a":2,"a":1}`, false, false},
		{`{} x`, `{} y`, false, false},
		{`[1,`, `[1`, false, false},
		{`["on 2030-01-01` + long + `"]`, `["on 2031-02-02` + long + `"]`, false, true},
		{`on 2030-01-01`, `on 2031-02-02`, false, true},
		{`["on 2030-01-01"]`, `["on "]`, false, false},
		{`{"model":"m-2030-01-01"}`, `{"model":"m-2031-02-02"}`, false, false},
		{`["id=` + long[:60] + `a"]`, `["id=` + long[:60] + `b"]`, false, true},
		{`["id=` + long[:61] + `a"]`, `["id=` + long[:61] + `b"]`, false, false},
	} {
		a, b := asking(test.a), asking(test.b)
		if equal, loosely := (*Matcher).key(nil, a) == (*Matcher).key(nil, b), volatile.key(a) == volatile.key(b); equal != test.equal || loosely != test.loosely {
			t.Errorf("%.60s and %.60s: equal %t, loosely %t", test.a, test.b, equal, loosely)
		}
	}
	for pattern, want := range map[string]string{`(`: "missing closing", `\d*`: "matches the empty text", "\b\\d": "single quotes", `(?<=x)y`: "error parsing"} {
		if _, err := NewMatcher([]string{pattern}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", pattern, err)
		}
	}
}

// ask returns the answers that a book gives, with ~ before a loose one and - for none.
func ask(book *Book, requests ...string) string {
	var got []string
	for _, request := range requests {
		call := asking(request)
		if _, look := book.Identify(call); !look() {
			call.Body = []byte("-")
		}
		got = append(got, map[bool]string{true: "~"}[call.Loose]+string(call.Body))
	}
	return strings.Join(got, " ")
}

func TestEachAnswerIsGivenOnceAndInOrder(t *testing.T) {
	volatile, err := NewMatcher([]string{`\d+`})
	noError(t, err)
	late, early, failed := answered("same", "second"), answered("same", "first"), answered("busy", "429")
	late.Number, early.Number, failed.Status = 9, 8, 429
	hidden := answered("gateway", `{"error":{"code":502}}`)
	log := logOf(pack(t, late, early, failed, hidden, answered("2+2", "4"), answered("3+3", "6")))
	earlier := []Earlier{{Log: log, Volatile: volatile}}
	if got := ask(&Book{Earlier: earlier, Replaying: true}, "same", "same", "same", "busy", "3+3", "1+1", "2+2"); got != "first second - 429 6 ~4 -" {
		t.Errorf("a replay gives %s", got)
	}
	if got := ask(&Book{Earlier: earlier}, "busy", "gateway", "same"); got != "- - first" {
		t.Errorf("with a model at hand, it gives %s", got)
	}
	if got := ask(&Book{Earlier: []Earlier{{Log: log}}, Volatile: volatile, Replaying: true}, "1+1"); got != "-" {
		t.Errorf("a pattern that the recording lacks gives %s", got)
	}
}

// A continuation that was killed in turn holds copies of some earlier answers. They must not pass for further samples.
func TestAnAdoptedAnswerIsNotCountedTwice(t *testing.T) {
	first := Earlier{Log: logOf(pack(t, answered("q", "a"), answered("q", "b"))), Run: "one"}
	copied := asking("q")
	if _, look := (&Book{Earlier: []Earlier{first}}).Identify(copied); !look() {
		t.Fatal("nothing was adopted")
	}
	second := Earlier{Log: logOf(pack(t, copied)), Run: "two"}
	if got := ask(&Book{Earlier: []Earlier{second, first}}, "q", "q", "q"); got != "a b -" {
		t.Error(got)
	}
}

func TestRequestsWithSecretsReplay(t *testing.T) {
	withKey := answered("use [key removed]", "keyed")
	withKey.Digest, withKey.Masked = string(ledger.Sum([]byte("use the-operators-key"))), true
	var kept []*model.Call
	recording := &Book{Hider: secrets.NewHider(map[string]string{"TOKEN": "the-authors-token"}), Keep: func(call *model.Call) error {
		kept = append(kept, call)
		return nil
	}}
	withSecret := answered("use the-authors-token", "got the-authors-token")
	recording.Identify(withSecret)
	noError(t, recording.Add(withSecret))
	log := logOf(pack(t, withKey, kept[0]))
	replay := &Book{Earlier: []Earlier{{Log: log}}, Replaying: true, Hider: secrets.NewHider(map[string]string{"TOKEN": "a-strangers-token"})}
	again := asking("use the-operators-key")
	if _, look := replay.Identify(again); !look() || string(again.Request) != "use [key removed]" {
		t.Errorf("the key would be stored: %+v", again)
	}
	if got := ask(replay, "use a-strangers-token"); !strings.HasPrefix(got, "got ") || strings.Contains(got+string(kept[0].Request), "authors") {
		t.Errorf("%s, for %s", got, kept[0].Request)
	}
}

func TestAMissShowsTheDifferenceAndWhatWouldHelp(t *testing.T) {
	chat := func(text string) string { return `{"model":"m","messages":[{"role":"user","content":"` + text + `"}]}` }
	graded := func(nonce, answer string) string {
		return chat(`Grade it.\n[BEGIN (` + nonce + `)]\n` + answer + `\n[END (` + nonce + `)] Be brief.`)
	}
	log := logOf(pack(t,
		answered(graded("0a1b2c3d", "Rome, surely"), ""), answered(graded("99887766", "Oslo, I say!"), ""),
		answered(chat("Today is 2030-01-01, in /tmp/tmpab_12xyz."), ""), answered(chat("the colour red"), ""),
		answered(chat("job 123e4567-e89b-42d3-a456-426614174000"), ""), answered(chat("It is Monday, January 7, at 09:15:00."), ""),
	))
	for request, want := range map[string]string{
		graded("deadbeef", "Oslo, I say!"):                                `call 2 at messages[0].content: recorded .* volatile = ['\b[0-9a-f]{8}\b'] `,
		chat("Today is 2030-01-02, in /tmp/tmpzz_99aaa."):                 `call 3 .* volatile = ['\d{4}-\d\d-\d\d', '/tmp/tmp\w+'] `,
		chat("job 00000000-1111-4222-8333-444444444444"):                  `call 5 .* volatile = ['[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}'] `,
		chat("It is Tuesday, January 8, at 10:16:01."):                    `call 6 .* volatile = [`,
		chat("the colour blue"):                                           "call 4 at messages[0].content: recorded `the colour red`, now `the colour blue`$",
		`{"seed":1,` + chat("the colour red")[1:]:                         "call 4 at seed: recorded nothing, now `1`$",
		strings.Replace(chat("the colour red"), `"m"`, `"2030-01-01"`, 1): "at model: recorded `m`, now `2030-01-01`$",
	} {
		book, call := &Book{Earlier: []Earlier{{Log: log}}, Replaying: true}, asking(request)
		book.Identify(call)
		got := book.Explain(call) + "$"
		for part := range strings.SplitSeq(want, ".*") {
			if !strings.Contains(got, part) {
				t.Errorf("got %s\nwant %s", got, want)
			}
		}
	}
	book := &Book{Earlier: []Earlier{{Log: log}}, Replaying: true}
	ask(book, chat("the colour red"))
	if got := book.Explain(asking(chat("the colour red"))); !strings.Contains(got, "more often than it is on record") {
		t.Error(got)
	}
}

func FuzzMiss(f *testing.F) {
	f.Add("abab", "ab")
	f.Add(`{"a\u001b":["x"]}`, `{"a\u001b":["\u001b[2J\n",1]}`)
	f.Add("", "\x1b[2J\xff")
	f.Fuzz(func(t *testing.T, recorded, asked string) {
		book := &Book{Earlier: []Earlier{{Log: logOf(pack(t, answered(recorded, "a")))}}, Replaying: true}
		if ask(book, asked) == "-" && recorded == asked {
			t.Error("a request does not equal itself")
		}
		if text := book.Explain(asking(asked)); strings.ContainsAny(text, "\x1b\n") {
			t.Errorf("%q", text)
		}
	})
}

func FuzzEntry(f *testing.F) {
	f.Add(`{"call":1,"request":[0,2],"text":2,"status":200}` + "\nabc\n")
	f.Add(`{"request":[0,9223372036854775807,1],"text":0}` + "\n\n")
	f.Fuzz(func(t *testing.T, content string) {
		var packed bytes.Buffer
		w := NewWriter(&packed)
		noError(t, w.Add(answered("earlier", "")))
		fmt.Fprintf(w.encoder, "{\"model\":\"\",\"length\":%d}\n%s", len(content), content)
		noError(t, w.Close())
		_ = logOf(packed.Bytes()).EachText(10, func([]byte) {})
	})
}
