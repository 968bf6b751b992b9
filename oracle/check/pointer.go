package check

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/oracle/record"
)

// nonFinite finds what Python and others write for numbers that JSON lacks, and the strings to pass over.
var nonFinite = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|[-+]?\b(?i:nan|na|infinity|inf|none)\b`)

// lastValue is the text of the last value at the pointer: in the documents that the text is, or else in the last that has one
// among its lines. A line that names the value and is no JSON gives an empty text, so that no earlier line stands in for it.
func lastValue(pointer jsontext.Pointer, text string) (value string, found bool) {
	if value, found, err := valueAt(pointer, strings.NewReader(text)); err == nil {
		return value, found
	}
	text = nonFinite.ReplaceAllStringFunc(AsShown(text), func(match string) string {
		if match[0] == '"' {
			return match
		}
		return "null"
	})
	if value, found, err := valueAt(pointer, strings.NewReader(text)); err == nil {
		return value, found
	}
	member, closed := `"`+pointer.LastToken()+`":`, 0
	for end := len(text); end > 0; {
		start := strings.LastIndexByte(text[:end], '\n') + 1
		document := text[start:end]
		if document == "}" {
			closed = end
		} else if document == "{" && closed > 0 { // it is indented over several lines
			document, closed = text[start:closed], 0
		}
		end, document = start-1, strings.TrimSpace(document)
		if document == "" || document[0] != '{' && document[0] != '[' {
			continue
		}
		if value, found, err := valueAt(pointer, strings.NewReader(document)); err == nil && found {
			return value, true
		} else if err != nil && document[0] == '{' && strings.Contains(document, member) {
			return "", true
		}
	}
	return "", false
}

// valueAt reads documents to their end. It gives an object or a list as its last bracket.
func valueAt(pointer jsontext.Pointer, documents io.Reader) (value string, found bool, err error) {
	depth := strings.Count(string(pointer), "/")
	decoder := jsontext.NewDecoder(documents, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return value, found, nil
		} else if err != nil {
			return value, found, err
		}
		// A member's name has its value's pointer, and is followed by that value.
		if decoder.StackDepth() == depth && decoder.StackPointer() == pointer {
			value, found = strings.TrimSpace(token.String()), true
		}
	}
}

// lastAt is version 1's lastValue. It passes over whatever is no number.
func lastAt(pointer jsontext.Pointer, text string) string {
	if jsontext.Value(text).IsValid() {
		return numberAt(pointer, text)
	}
	for text != "" {
		start := strings.LastIndexByte(text, '\n')
		line := text[start+1:]
		if text = text[:max(0, start)]; strings.ContainsAny(line, "0123456789") && jsontext.Value(line).IsValid() {
			if value := numberAt(pointer, line); record.Number(value).Rat() != nil {
				return value
			}
		}
	}
	return ""
}

func numberAt(pointer jsontext.Pointer, document string) string {
	depth := strings.Count(string(pointer), "/")
	for decoder := jsontext.NewDecoder(strings.NewReader(document)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return ""
		}
		if token.Kind() == '0' && decoder.StackDepth() == depth && decoder.StackPointer() == pointer {
			return token.String()
		}
	}
}
