package model

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	mask = "[key removed]"
	// Local servers are given words such as EMPTY or ollama. Those are no secret, and removing them would damage answers.
	minSecretBytes = 8
)

// scrubber removes keys from what a server or a command sends back. The zero value knows none.
type scrubber struct{ patterns []*regexp.Regexp }

// newScrubber also finds a key whose punctuation was escaped for JSON or a URL.
func newScrubber(keys ...string) scrubber {
	var s scrubber
	for _, key := range keys {
		if len(key) < minSecretBytes {
			continue
		}
		var pattern strings.Builder
		for _, c := range key {
			if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' {
				pattern.WriteRune(c)
			} else {
				fmt.Fprintf(&pattern, `(?:\\*%s|(?i:\\+u%04x|%%%02x))`, regexp.QuoteMeta(string(c)), c, c)
			}
		}
		s.patterns = append(s.patterns, regexp.MustCompile(pattern.String()))
	}
	return s
}

// bytes sets *masked when it finds a key.
func (s scrubber) bytes(data []byte, masked *bool) []byte {
	for _, pattern := range s.patterns {
		if pattern.Match(data) {
			data, *masked = pattern.ReplaceAllLiteral(data, []byte(mask)), true
		}
	}
	return data
}

func (s scrubber) text(text string, masked *bool) string {
	return strings.ToValidUTF8(string(s.bytes([]byte(text), masked)), "\uFFFD")
}

func (s scrubber) reply(r *Reply) {
	r.Body, r.Detail = s.bytes(r.Body, &r.Masked), s.text(r.Detail, &r.Masked)
	for name, value := range r.Header {
		r.Header[name] = s.text(value, &r.Masked)
	}
}
