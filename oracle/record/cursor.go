package record

import (
	"math"
	"strings"
	"unicode/utf8"
)

// cursor reads a line of JSON whose form is known; ok turns false at the first
// surprise and stays so. Over a string its results share that string's memory,
// and over bytes each is a copy.
type cursor[T string | []byte] struct {
	line T
	at   int
	ok   bool
}

func (c *cursor[T]) skip(literal string) bool {
	if !c.ok || len(c.line)-c.at < len(literal) || string(c.line[c.at:c.at+len(literal)]) != literal {
		return false
	}
	c.at += len(literal)
	return true
}

func (c *cursor[T]) need(literal string) bool {
	c.ok = c.skip(literal)
	return c.ok
}

// closes reports whether all went well, and only the object's end is left.
func (c *cursor[T]) closes() bool { return c.need("}") && c.at == len(c.line) }

// each calls read for each member of a list or object that is open, and passes its end.
func (c *cursor[T]) each(end string, read func()) {
	if c.skip(end) {
		return
	}
	for more := c.ok; more; more = c.skip(",") {
		read()
	}
	c.need(end)
}

// standsForItself holds for the bytes that a JSON string may have, and that need no decoding or checking.
var standsForItself = func() (table [256]bool) {
	for b := ' '; b < utf8.RuneSelf; b++ {
		table[b] = b != '"' && b != '\\'
	}
	return table
}()

// text reads a string in the one spelling of RFC 8785.
func (c *cursor[T]) text(key string) string {
	if !c.need(key) || !c.need(`"`) {
		return ""
	}
	rest, saved, ascii := c.line[c.at:], 0, true
	for i := 0; i < len(rest); i++ {
		switch b := rest[i]; {
		case standsForItself[b]:
		case b == '"':
			text := unescape(rest[:i], i-saved)
			c.at, c.ok = c.at+i+1, ascii || utf8.ValidString(text)
			return text
		case b >= utf8.RuneSelf:
			ascii = false
		default:
			_, size := escape(rest[i:])
			if size == 0 {
				c.at, c.ok = c.at+i, false
				return ""
			}
			i, saved = i+size-1, saved+size-1
		}
	}
	c.ok = false
	return ""
}

// escaped gives the byte for each letter that may follow a backslash.
var escaped = [256]byte{'"': '"', '\\': '\\', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escape decodes the escape that text starts with. Its size is 0 if there is none, or its byte has a shorter spelling.
func escape[T string | []byte](text T) (b byte, size int) {
	if len(text) >= 2 && text[0] == '\\' && escaped[text[1]] != 0 {
		return escaped[text[1]], 2
	}
	if len(text) < 6 || string(text[:4]) != `\u00` || text[4]-'0' > 1 {
		return 0, 0
	}
	low := strings.IndexByte("0123456789abcdef", text[5])
	if b = (text[4]-'0')<<4 | byte(low); low < 0 || '\b' <= b && b <= '\r' && b != '\v' {
		return 0, 0
	}
	return b, 6
}

// unescape decodes checked text into size bytes. The JSON library would hold a second copy.
func unescape[T string | []byte](text T, size int) string {
	if size == len(text) {
		return string(text)
	}
	var out strings.Builder
	out.Grow(size)
	for i := 0; i < len(text); {
		b, size := text[i], 1
		if b == '\\' {
			b, size = escape(text[i:])
		}
		out.WriteByte(b)
		i += size
	}
	return out.String()
}

// optionalText reads a member that is left out when it is empty.
func (c *cursor[T]) optionalText(key string) (text string) {
	if c.skip(key) {
		text = c.text("")
		c.ok = c.ok && text != ""
	}
	return text
}

func (c *cursor[T]) integer(key string) int64 {
	if !c.need(key) {
		return 0
	}
	negative := c.skip("-")
	rest, n, value := c.line[c.at:], 0, uint64(0)
	for ; n < min(len(rest), 19) && rest[n]-'0' <= 9; n++ { // 19 digits cannot overflow
		value = value*10 + uint64(rest[n]-'0')
	}
	c.at, c.ok = c.at+n, n == 1 || n > 1 && rest[0] != '0'
	if negative {
		c.ok = c.ok && value-1 <= math.MaxInt64
		return -int64(value)
	}
	c.ok = c.ok && value <= math.MaxInt64
	return int64(value)
}

// number reads null or an integer.
func (c *cursor[T]) number(key string, into *int64) *int64 {
	if !c.need(key) || c.skip("null") {
		return nil
	}
	*into = c.integer("")
	return into
}
