package check

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/oracle/record"
)

// Measure says where a subject prints a number.
type Measure struct {
	Name string `json:"name"`
	// From is a source, as in Check.
	From string `json:"from"`
	// Pattern's last match holds the number, in its group if it has one.
	Pattern string `json:"pattern,omitzero"`
	// Pointer, in place of Pattern, is a JSON Pointer into the whole text or
	// else into the last line that has a number there.
	Pointer string `json:"pointer,omitzero"`
}

// lastMatch marks each match's number in a copy of the text, since a list of the
// matches takes a hundred bytes for each. To a pattern, all bytes outside UTF-8 are alike.
func lastMatch(pattern *regexp.Regexp, text string) *big.Rat {
	const mark = "\xff"
	group := "${" + strconv.Itoa(min(1, pattern.NumSubexp())) + "}"
	marked := pattern.ReplaceAllString(strings.ReplaceAll(text, mark, "\xfe"), mark+group+mark)
	marked = marked[:max(0, strings.LastIndex(marked, mark))]
	return record.Number(strings.TrimSpace(marked[strings.LastIndex(marked, mark)+1:])).Rat()
}

func lastAt(pointer jsontext.Pointer, text string) *big.Rat {
	if jsontext.Value(text).IsValid() {
		return numberAt(pointer, text)
	}
	for text != "" {
		start := strings.LastIndexByte(text, '\n')
		line := text[start+1:]
		if text = text[:max(0, start)]; strings.ContainsAny(line, "0123456789") && jsontext.Value(line).IsValid() {
			if value := numberAt(pointer, line); value != nil {
				return value
			}
		}
	}
	return nil
}

func numberAt(pointer jsontext.Pointer, document string) *big.Rat {
	depth := strings.Count(string(pointer), "/")
	for decoder := jsontext.NewDecoder(strings.NewReader(document)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil
		}
		if token.Kind() == '0' && decoder.StackDepth() == depth && decoder.StackPointer() == pointer {
			return record.Number(token.String()).Rat()
		}
	}
}
