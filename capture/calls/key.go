package calls

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/transports/model"
)

const (
	// maxVolatileBytes is the longest match that counts as volatile.
	maxVolatileBytes = 64
	maxPatterns      = 32
	maxPatternBytes  = 1000

	// A string of this length is worth remembering: the turns of a conversation repeat it, and patterns are slow.
	longString        = 256
	rememberedStrings = 100_000
)

// key is the same for requests that are equal as JSON values, but for their volatile parts.
type key [sha256.Size]byte

// Matcher tells equal requests from others. A nil one takes nothing for volatile. It is safe for concurrent use.
type Matcher struct {
	patterns []string
	volatile *regexp.Regexp

	mu      sync.Mutex
	strings map[key]key
}

// NewMatcher checks a role's volatile patterns. It is nil if there are none.
func NewMatcher(patterns []string) (*Matcher, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	if len(patterns) > maxPatterns {
		return nil, fmt.Errorf("there are more than the limit of %d patterns", maxPatterns)
	}
	for _, pattern := range patterns {
		if len(pattern) > maxPatternBytes {
			return nil, fmt.Errorf("a pattern is longer than the limit of %d bytes", maxPatternBytes)
		}
		compiled, err := regexp.Compile(pattern)
		switch {
		case err != nil:
			return nil, err
		case compiled.MatchString(""):
			return nil, fmt.Errorf("the pattern %#q matches the empty text; write the part that varies, as in '[0-9a-f]{8}'", pattern)
		case strings.Contains(pattern, "\b"):
			return nil, fmt.Errorf(`the pattern %q holds a backspace; write \b between single quotes`, pattern)
		}
	}
	volatile, err := regexp.Compile("(?:" + strings.Join(patterns, ")|(?:") + ")")
	if err != nil {
		return nil, err
	}
	volatile.Longest() // so that the patterns' order does not matter
	return &Matcher{patterns: patterns, volatile: volatile, strings: map[key]key{}}, nil
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// key takes a body that is no JSON for one text.
func (m *Matcher) key(call *model.Call) key {
	in := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(in)
	in.Reset(bytes.NewBuffer(call.Request), jsontext.AllowInvalidUTF8(true))
	defer in.Reset(new(bytes.Buffer))
	form := []byte(call.Method + " " + call.Path + "\n")
	whole, err := m.appendValue(form, in)
	if err == nil {
		if _, err := in.ReadToken(); errors.Is(err, io.EOF) {
			return sha256.Sum256(whole)
		}
	}
	return sha256.Sum256(append(append(form, '!'), m.mask(call.Request)...))
}

// appendValue appends a form of the next value that does not depend on its spelling.
func (m *Matcher) appendValue(form []byte, in *jsontext.Decoder) (_ []byte, err error) {
	switch in.PeekKind() {
	case '{':
		return m.appendObject(form, in)
	case '[':
		form = append(form, '[')
		for _, err = in.ReadToken(); err == nil && in.PeekKind() != ']'; {
			form, err = m.appendValue(form, in)
		}
		if err == nil {
			_, err = in.ReadToken()
		}
		return append(form, ']'), err
	}
	value, err := in.ReadValue()
	switch value.Kind() {
	case '"':
		sum := m.stringKey(value)
		return append(append(form, '"'), sum[:]...), err
	case '0':
		return append(appendNumber(form, string(value)), ','), err
	}
	return append(form, value...), err
}

func (m *Matcher) appendObject(form []byte, in *jsontext.Decoder) ([]byte, error) {
	var members [][]byte
	_, err := in.ReadToken()
	for err == nil && in.PeekKind() != '}' {
		var name jsontext.Token
		if name, err = in.ReadToken(); err != nil {
			break
		}
		within := m
		if name.String() == "model" {
			within = nil
		}
		var member []byte
		member, err = within.appendValue(strconv.AppendQuote(nil, name.String()), in)
		members = append(members, member)
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	slices.SortFunc(members, bytes.Compare)
	sum := sha256.Sum256(bytes.Join(members, nil))
	return append(append(form, '{'), sum[:]...), err
}

// appendNumber gives 1, 1.0 and 10e-1 one form, and rounds nothing: a seed may have twenty digits.
func appendNumber(form []byte, number string) []byte {
	mantissa, power, _ := strings.Cut(strings.ToLower(number), "e")
	exponent, err := strconv.ParseInt(power, 10, 32)
	if err != nil && power != "" {
		return append(form, number...)
	}
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimRight(whole+fraction, "0")
	exponent += int64(len(whole) - len(digits))
	if digits = strings.TrimLeft(digits, "0"); digits == "" {
		return append(form, '0')
	}
	if negative {
		form = append(form, '-')
	}
	return strconv.AppendInt(append(append(form, digits...), 'e'), exponent, 10)
}

func (m *Matcher) stringKey(quoted []byte) key {
	if m == nil || len(quoted) < longString {
		return sha256.Sum256(m.mask(unquote(quoted)))
	}
	spelt := sha256.Sum256(quoted)
	m.mu.Lock()
	sum, known := m.strings[spelt]
	m.mu.Unlock()
	if known {
		return sum
	}
	sum = sha256.Sum256(m.mask(unquote(quoted)))
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.strings) == rememberedStrings {
		clear(m.strings)
	}
	m.strings[spelt] = sum
	return sum
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted) // half a surrogate pair becomes U+FFFD
	return text
}

// mask puts in place of each volatile part a byte that no text has.
func (m *Matcher) mask(text []byte) []byte {
	if m == nil {
		return text
	}
	return m.volatile.ReplaceAllFunc(text, func(match []byte) []byte {
		if len(match) == 0 || len(match) > maxVolatileBytes {
			return match
		}
		return []byte{0xff}
	})
}
