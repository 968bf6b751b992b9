package secrets

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MinHidden is the length of the shortest value that can be hidden without damaging other output.
	MinHidden = 6
	// minFragment is how much of a value is hidden where the output was cut off inside it.
	minFragment = 12
)

// Hider replaces known values, wherever they stand, by "[secret:NAME]". A nil Hider hides nothing.
type Hider struct {
	// spellings holds the longest first, so that a value is tried before its own prefix.
	spellings []spelling
}

type spelling struct{ text, marker []byte }

// NewHider hides the values, given by name: as they are, and as JSON, a URL or base64 spell them.
func NewHider(values map[string]string) *Hider {
	if len(values) == 0 {
		return nil
	}
	h, seen := new(Hider), map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := values[name]
		spellings := slices.Concat([]string{value, strings.TrimSpace(value), url.QueryEscape(value)}, inBase64(value))
		for _, once := range inJSON(value) {
			// A tool's arguments and results are JSON inside a string of a model call.
			spellings = append(append(spellings, once), inJSON(once)...)
		}
		for _, text := range spellings {
			if len(text) >= MinHidden && !seen[text] {
				seen[text], h.spellings = true, append(h.spellings, spelling{[]byte(text), []byte("[secret:" + name + "]")})
			}
		}
	}
	slices.SortStableFunc(h.spellings, func(a, b spelling) int { return len(b.text) - len(a.text) })
	return h
}

var (
	goEscapes  = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)
	phpEscapes = strings.NewReplacer("/", `\/`)
)

// inJSON gives a value inside a string as JavaScript, Python, Go and PHP write it.
func inJSON(value string) []string {
	quoted, _ := jsontext.AppendQuote(nil, value) // it only complains of bytes that it replaces
	least := string(quoted[1 : len(quoted)-1])
	var ascii []byte
	for _, unit := range utf16.Encode([]rune(least)) {
		if unit < utf8.RuneSelf {
			ascii = append(ascii, byte(unit))
		} else {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return []string{least, string(ascii), goEscapes.Replace(least), phpEscapes.Replace(string(ascii))}
}

// inBase64 gives the characters that depend on the value alone, for each of the three places at
// which it can start in a group of bytes: HTTP's Basic header, for one, puts a name before it.
func inBase64(value string) (spellings []string) {
	if value == "" {
		return nil
	}
	for before := range 3 {
		padded := strings.Repeat(" ", before) + value
		encoded := base64.RawStdEncoding.EncodeToString([]byte(padded))
		spellings = append(spellings, encoded[(before*4+2)/3:len(padded)*4/3])
	}
	return spellings
}

// Hide returns text without the values.
func (h *Hider) Hide(text string) string {
	if h == nil {
		return text
	}
	var hidden strings.Builder
	w := h.Writer(&hidden)
	_, _ = io.WriteString(w, text) // a Builder does not fail
	_ = w.Close()
	return hidden.String()
}

// HidingWriter hides values in a stream, however its writes divide them.
type HidingWriter struct {
	// Hid says that a value was found.
	Hid bool

	spellings []spelling
	to        io.Writer
	// held is the end of what was written, where that could be the start of a value.
	held []byte
}

// Writer passes content on to w. Its Close writes the last bytes, and does not close w.
func (h *Hider) Writer(w io.Writer) *HidingWriter {
	return &HidingWriter{spellings: h.spellings, to: w}
}

func (w *HidingWriter) Write(content []byte) (int, error) {
	w.held = append(w.held, content...)
	return len(content), w.pass(false)
}

// Close writes what was held back.
func (w *HidingWriter) Close() error { return w.pass(true) }

func (w *HidingWriter) pass(last bool) error {
	text, passed := w.held, 0
	var out []byte
	// next holds where each spelling occurs next, so that none is searched for twice over the same bytes.
	next := make([]int, len(w.spellings))
	for i := range next {
		next[i] = -1
	}
	cut, begun := w.unfinished(text, 0)
	for {
		first := 0
		for i, s := range w.spellings {
			if next[i] < passed {
				next[i] = indexFrom(text, s.text, passed)
			}
			if next[i] < next[first] {
				first = i
			}
		}
		if len(next) == 0 || next[first] == len(text) || next[first] >= cut && (!last || len(text)-cut >= minFragment) {
			break
		}
		out = append(append(out, text[passed:next[first]]...), w.spellings[first].marker...)
		passed, w.Hid = next[first]+len(w.spellings[first].text), true
		if passed > cut {
			cut, begun = w.unfinished(text, passed)
		}
	}
	out = append(out, text[passed:cut]...)
	w.held = text[:copy(text, text[cut:])]
	if last && len(w.held) >= minFragment {
		out, w.held, w.Hid = append(out, begun...), nil, true
	} else if last {
		out, w.held = append(out, w.held...), nil
	}
	if len(out) == 0 {
		return nil
	}
	_, err := w.to.Write(out)
	return err
}

// unfinished returns the first offset, no less than from, after which text is only the start of a value; and that value's marker.
func (w *HidingWriter) unfinished(text []byte, from int) (cut int, marker []byte) {
	cut = len(text)
	for _, s := range w.spellings {
		for at := max(from, len(text)-len(s.text)+1); at < cut; at++ {
			if bytes.HasPrefix(s.text, text[at:]) {
				cut, marker = at, s.marker
			}
		}
	}
	return cut, marker
}

// indexFrom is len(text) where there is no occurrence.
func indexFrom(text, wanted []byte, from int) int {
	if i := bytes.Index(text[from:], wanted); i >= 0 {
		return from + i
	}
	return len(text)
}
