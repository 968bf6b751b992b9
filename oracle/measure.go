package oracle

import (
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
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

func lastMatch(pattern *regexp.Regexp, text string) *big.Rat {
	matches := pattern.FindAllStringSubmatch(text, -1)
	if matches == nil {
		return nil
	}
	last := matches[len(matches)-1]
	return Number(strings.TrimSpace(last[min(1, len(last)-1)])).Rat()
}

func lastAt(pointer jsontext.Pointer, text string) *big.Rat {
	if jsontext.Value(text).IsValid() {
		return numberAt(pointer, text)
	}
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		if jsontext.Value(line).IsValid() {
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
			return Number(token.String()).Rat()
		}
	}
}
