package model

import (
	"crypto/sha256"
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
type scrubber []*regexp.Regexp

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
		s = append(s, regexp.MustCompile(pattern.String()))
	}
	return s
}

// bytes sets *masked when it finds a key.
func (s scrubber) bytes(data []byte, masked *bool) []byte {
	for _, pattern := range s {
		if pattern.Match(data) {
			data, *masked = pattern.ReplaceAllLiteral(data, []byte(mask)), true
		}
	}
	return data
}

func (s scrubber) text(text string, masked *bool) string {
	return strings.ToValidUTF8(string(s.bytes([]byte(text), masked)), "\uFFFD")
}

// Refusals quote keys, whole or with stars in the middle, and a gateway may quote its own.
var keyShaped = scrubber{regexp.MustCompile(`\bsk-[A-Za-z0-9_*.+/=-]{12,}`)}

// body leaves key-shaped text alone in an answer, where it may be a quote that has to match its source.
func (s scrubber) body(data []byte, status int, masked *bool) []byte {
	data = s.bytes(data, masked)
	if status >= 400 {
		data = keyShaped.bytes(data, masked)
	}
	return data
}

func (s scrubber) reply(r *Reply) {
	r.Body, r.Detail = s.body(r.Body, r.Status, &r.Masked), s.text(r.Detail, &r.Masked)
	for name, value := range r.Header {
		r.Header[name] = s.text(value, &r.Masked)
	}
}

// request keeps the digest of a body that had a key, by which it is known again where the key is not.
func (s scrubber) request(call *Call) {
	sent := call.Request
	call.Request, call.Path = s.bytes(sent, &call.Masked), s.text(call.Path, &call.Masked)
	if call.Masked {
		call.Digest, call.Model = fmt.Sprintf("sha256:%x", sha256.Sum256(sent)), AskedModel(call.Request)
	}
}
