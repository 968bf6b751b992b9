package engine

import "math"

type kind uint8

const (
	null kind = iota
	integer
	float
	shortText
	longText
	deferred
)

const (
	lengthBits = 12
	// remembered is how many short texts are stored only once, such as the roles and statuses.
	remembered = 1024
)

// Cells holds a column in nine bytes a row, which the garbage collector need
// not follow. Rows are set in ascending order, and one that is not set is NULL.
type Cells struct {
	kinds []kind
	// words holds a number's bits, a short text's offset and length, or an index into long or later.
	words []uint64
	short []byte
	long  []string
	later []func() (string, error)

	known     map[string]uint64
	longBytes int64
	// unsortable says that a cell is deferred, or an integer that no float holds.
	unsortable bool
}

func (c *Cells) set(row int, k kind, word uint64) {
	for len(c.kinds) < row {
		c.kinds, c.words = append(c.kinds, null), append(c.words, 0)
	}
	c.kinds, c.words = append(c.kinds, k), append(c.words, word)
}

// SetInt sets a row to an integer.
func (c *Cells) SetInt(row int, n int64) {
	c.unsortable = c.unsortable || n > 1<<53 || n < -1<<53
	c.set(row, integer, uint64(n))
}

// SetFloat sets a row to a float.
func (c *Cells) SetFloat(row int, x float64) { c.set(row, float, math.Float64bits(x)) }

// SetText sets a row to a copy of text.
func (c *Cells) SetText(row int, text string) {
	if len(text) >= 1<<lengthBits {
		c.set(row, longText, uint64(len(c.long)))
		c.long = append(c.long, string([]byte(text)))
		c.longBytes += int64(len(text))
		return
	}
	if last := len(c.kinds) - 1; last >= 0 && c.kinds[last] == shortText && string(c.shortAt(last)) == text {
		c.set(row, shortText, c.words[last])
		return
	}
	word, known := c.known[text]
	if !known {
		word = uint64(len(c.short))<<lengthBits | uint64(len(text))
		c.short = append(c.short, text...)
		c.remember(text, word)
	}
	c.set(row, shortText, word)
}

func (c *Cells) remember(text string, word uint64) {
	if c.known == nil {
		c.known = map[string]uint64{}
	}
	if len(c.known) < remembered {
		c.known[string([]byte(text))] = word
	}
}

// SetDeferred sets a row to text that is fetched each time a query reads it. An error fails that query.
func (c *Cells) SetDeferred(row int, fetch func() (string, error)) {
	c.unsortable = true
	c.set(row, deferred, uint64(len(c.later)))
	c.later = append(c.later, fetch)
}

// Bytes is about the memory that the cells take.
func (c *Cells) Bytes() int64 {
	return int64(9*len(c.kinds)+len(c.short)+256*len(c.later)) + c.longBytes
}

func (c *Cells) kindAt(row int) kind {
	if row >= len(c.kinds) {
		return null
	}
	return c.kinds[row]
}

// IsNull reports whether a row was left unset.
func (c *Cells) IsNull(row int) bool { return c.kindAt(row) == null }

func (c *Cells) shortAt(row int) []byte {
	word := c.words[row]
	return c.short[word>>lengthBits:][:word&(1<<lengthBits-1)]
}

// Text is what SetText set, or "".
func (c *Cells) Text(row int) string {
	switch c.kindAt(row) {
	case shortText:
		return string(c.shortAt(row))
	case longText:
		return c.long[c.words[row]]
	}
	return ""
}

// Number is what SetInt or SetFloat set, or 0.
func (c *Cells) Number(row int) float64 {
	switch c.kindAt(row) {
	case integer:
		return float64(int64(c.words[row]))
	case float:
		return math.Float64frombits(c.words[row])
	}
	return 0
}
