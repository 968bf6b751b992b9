package calls

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/transports/model"
)

const (
	// A miss is compared with up to searchedBytes of requests, so only the first few of a case are explained.
	maxExplainedMisses = 10
	searchedBytes      = 16 << 20
	shownDifferences   = 3
)

// Explain says why a call is not on record: the nearest request that is, and how they differ.
func (a *Answers) Explain(call *model.Call) (string, error) {
	what := call.Method + " " + call.Path
	a.misses++
	if a.misses > maxExplainedMisses {
		return what + " is not on record either", nil
	}
	if len(a.entries) == 0 {
		return what + " is not on record: this case made no model call", nil
	}
	old, used, err := a.nearest(call)
	if err != nil {
		return "", err
	}
	switch volatile := a.earlier[0].Volatile; {
	case old.Method != call.Method || old.Path != call.Path:
		return fmt.Sprintf("%s is not on record; the nearest is call %d, %s %s", what, old.Number, old.Method, old.Path), nil
	case used && volatile.key(old) == volatile.key(call):
		return fmt.Sprintf("%s is asked for more often than it is on record: it equals call %d, whose answer has been given", what, old.Number), nil
	default:
		return fmt.Sprintf("%s is not on record with this body; it differs from call %d %s%s",
			what, old.Number, differences(old.Request, call.Request, volatile), advice(old, call, volatile)), nil
	}
}

// nearest finds the request that has most words in common with the call's, among those closest to it in length.
func (a *Answers) nearest(call *model.Call) (nearest *model.Call, used bool, _ error) {
	distance := func(e *entry) int { return max(int(e.size)-len(call.Request), len(call.Request)-int(e.size)) }
	candidates := slices.SortedStableFunc(slices.Values(a.entries), func(x, y *entry) int { return cmp.Compare(distance(x), distance(y)) })
	asked, best, searched := wordsOf(call.Request), 0, 0
	for _, e := range candidates {
		old, err := a.load(e, true)
		if err != nil {
			return nil, false, err
		}
		// Each test weighs more than the next: the path, the words, and whether it still has an answer to give.
		cost := 2 * unshared(asked, wordsOf(old.Request))
		if old.Method != call.Method || old.Path != call.Path {
			cost += maxEntry
		}
		if e.used {
			cost++
		}
		if nearest == nil || cost < best {
			nearest, used, best = old, e.used, cost
		}
		searched += int(e.size + e.stored)
		if searched > searchedBytes {
			break
		}
	}
	return nearest, used, nil
}

func isSeparator(r rune) bool {
	return r < 0x80 && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
}

// wordsOf weighs a text's distinct words. One with a digit is often a date or an ID, so it weighs
// less than that it has such a word of that length. A nonce counts once, however often it stands there.
func wordsOf(text []byte) map[uint64]int {
	const light, heavy = 1, 4
	words := map[uint64]int{}
	for word := range bytes.FieldsFuncSeq(text, isSeparator) {
		if bytes.ContainsAny(word, "0123456789") {
			words[maphash.Bytes(seeds[0], word)], words[uint64(len(word))] = light, heavy
		} else {
			words[maphash.Bytes(seeds[0], word)] = heavy
		}
	}
	return words
}

// unshared adds up the words that only one of two texts has.
func unshared(a, b map[uint64]int) (weight int) {
	for word, own := range a {
		weight += own - b[word]
	}
	for word, own := range b {
		weight += own - a[word]
	}
	return weight
}

// differences names the first places at which two bodies differ, leaving out what is volatile.
func differences(recorded, asked []byte, volatile *Matcher) string {
	c := &comparison{volatile: volatile}
	if jsontext.Value(recorded).IsValid(lenient) && jsontext.Value(asked).IsValid(lenient) {
		c.compare("", recorded, asked, 0)
	}
	if c.count == 0 {
		c.addTexts("", recorded, asked)
	}
	text := strings.Join(c.shown, "; ")
	if c.count > len(c.shown) {
		text += fmt.Sprintf("; and in %d more places", c.count-len(c.shown))
	}
	return text
}

var lenient = jsontext.AllowInvalidUTF8(true)

type comparison struct {
	volatile *Matcher
	shown    []string
	count    int
}

// compare goes through two values, either of which may be absent.
func (c *comparison) compare(path string, recorded, asked jsontext.Value, depth int) {
	const deepest = 8
	within := c.volatile
	if path == "model" {
		within = nil
	}
	if within.key(&model.Call{Request: recorded}) == within.key(&model.Call{Request: asked}) {
		return
	}
	switch kind := recorded.Kind(); {
	case kind != asked.Kind() || depth == deepest:
	case kind == '"':
		c.addTexts(path, unquote(bytes.TrimSpace(recorded)), unquote(bytes.TrimSpace(asked)))
		return
	case kind == '{':
		a, b := decoded[map[string]jsontext.Value](recorded), decoded[map[string]jsontext.Value](asked)
		names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			c.compare(strings.TrimPrefix(path+"."+name, "."), a[name], b[name], depth+1)
		}
		return
	case kind == '[':
		a, b := decoded[[]jsontext.Value](recorded), decoded[[]jsontext.Value](asked)
		longer := max(len(a), len(b))
		a, b = append(a, make([]jsontext.Value, longer-len(a))...), append(b, make([]jsontext.Value, longer-len(b))...)
		for i := range longer {
			c.compare(fmt.Sprintf("%s[%d]", path, i), a[i], b[i], depth+1)
		}
		return
	}
	c.add(path, excerpt(recorded, 0, 0), excerpt(asked, 0, 0))
}

func decoded[T any](value jsontext.Value) (v T) {
	_ = json.Unmarshal(value, &v, lenient) // it is valid, and of that kind
	return v
}

func (c *comparison) addTexts(path string, recorded, asked []byte) {
	if path != "model" {
		shown := func(text []byte) []byte { return bytes.ReplaceAll(c.volatile.mask(text), []byte{0xff}, []byte("…")) }
		recorded, asked = shown(recorded), shown(asked)
	}
	prefix, suffix := shared(recorded, asked)
	c.add(cmp.Or(path, fmt.Sprint("byte ", prefix)), excerpt(recorded, prefix, suffix), excerpt(asked, prefix, suffix))
}

func (c *comparison) add(path, recorded, asked string) {
	c.count++
	if c.count <= shownDifferences {
		quoted := fmt.Sprintf("%.100q", cmp.Or(path, "the top"))
		c.shown = append(c.shown, fmt.Sprintf("at %s: recorded %s, now %s", quoted[1:len(quoted)-1], recorded, asked))
	}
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
func excerpt(text []byte, prefix, suffix int) string {
	const around, longest = 40, 160
	if text == nil {
		return "nothing"
	}
	start := max(prefix-around, 0)
	end := min(len(text)-suffix+around, len(text), start+longest)
	return fmt.Sprintf("%#q", bytes.ToValidUTF8(text[start:end], nil))
}
