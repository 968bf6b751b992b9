package oracle

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// cursor reads a line of JSON whose form is known; ok turns false at the first
// surprise and stays so. Its callers then leave the line to the real decoder.
type cursor struct {
	line string
	at   int
	ok   bool
}

func (c *cursor) skip(literal string) bool {
	if len(c.line)-c.at < len(literal) || c.line[c.at:c.at+len(literal)] != literal {
		return false
	}
	c.at += len(literal)
	return true
}

// closes reports whether all went well, and only the object's end is left.
func (c *cursor) closes() bool { return c.ok && c.line[c.at:] == "}" }

// standsForItself holds for the bytes that a JSON string may have, and that need no decoding or checking.
var standsForItself = func() (table [256]bool) {
	for b := ' '; b <= '~'; b++ {
		table[b] = b != '"' && b != '\\'
	}
	return table
}()

func (c *cursor) text(key string) string {
	if c.ok = c.ok && c.skip(key) && c.skip(`"`); !c.ok {
		return ""
	}
	line, start, plain := c.line, c.at, true
	for i := start; i < len(line); i++ {
		switch b := line[i]; {
		case standsForItself[b]:
		case b == '"':
			if c.at = i + 1; plain {
				return line[start:i]
			}
			var small [64]byte
			text, err := jsontext.AppendUnquote(small[:0], line[start-1:i+1])
			c.ok = err == nil
			return string(text)
		case b == '\\':
			// Any other escape may have a second spelling, which only the decoder's caller can refuse.
			if i++; i == len(line) || !strings.ContainsRune(`n"\tr`, rune(line[i])) {
				c.ok = false
				return ""
			}
			plain = false
		default:
			plain = false
		}
	}
	c.ok = false
	return ""
}

// number reads null, or up to 18 digits, which cannot overflow.
func (c *cursor) number(key string, into *int64) *int64 {
	if c.ok = c.ok && c.skip(key); !c.ok || c.skip("null") {
		return nil
	}
	rest, n, value := c.line[c.at:], 0, int64(0)
	for ; n < len(rest) && rest[n]-'0' <= 9; n++ {
		value = value*10 + int64(rest[n]-'0')
	}
	c.ok = n == 1 || n > 1 && n <= 18 && rest[0] != '0'
	c.at, *into = c.at+n, value
	return into
}
