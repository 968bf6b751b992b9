package record

import (
	"encoding/binary"
	"math"
	"math/bits"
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
	// arena takes the strings that had escapes.
	arena *arena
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

// skipPlain passes, eight at a time, the bytes of a JSON string that need no decoding or checking. It may stop short.
func skipPlain[T string | []byte](text T, i int) int {
	const ones = 0x0101010101010101
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[i : i+8]))
		// The first byte that is outside ASCII, a control character, a quote or a backslash has its high bit set here.
		special := word | (word - ' '*ones) | ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)
		if special &= 0x80 * ones; special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	return i
}

// text reads a string in the one spelling of RFC 8785.
func (c *cursor[T]) text(key string) string {
	if !c.need(key) || !c.need(`"`) {
		return ""
	}
	rest, saved, ascii := c.line[c.at:], 0, true
	for i := skipPlain(rest, 0); i < len(rest); i = skipPlain(rest, i+1) {
		switch b := rest[i]; {
		case b == '"' && saved == 0 && ascii:
			c.at += i + 1
			return string(rest[:i])
		case b == '"':
			text := c.unescape(rest[:i], i-saved)
			c.at, c.ok = c.at+i+1, ascii || utf8.ValidString(text)
			return text
		case b >= utf8.RuneSelf:
			ascii = false
		case b < ' ' || b == '\\':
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
func (c *cursor[T]) unescape(text T, size int) string {
	if size == len(text) {
		return string(text)
	}
	start := c.arena.reserve(size)
	for i := 0; i < len(text); {
		b, size := text[i], 1
		if b == '\\' {
			b, size = escape(text[i:])
		}
		c.arena.WriteByte(b)
		i += size
	}
	return c.arena.String()[start:]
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
