package engine

import (
	"math"
	"sync"
)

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

// pageRows bounds what is copied, and left as garbage, when a column grows.
const pageRows = 1 << 12

type page struct {
	kinds []kind
	// words holds a number's bits, a short text's offset and length, or an index into long or later.
	words []uint64
}

// Cells holds a column in nine bytes a row, which the garbage collector need
// not follow. Rows are set in ascending order, and one that is not set is NULL.
type Cells struct {
	pages []page
	rows  int
	short []byte
	long  []string
	later []func() (string, error)

	known     map[string]uint64
	longBytes int64
	// unsortable says that a cell is deferred, or an integer that no float holds.
	unsortable bool

	rankOnce sync.Once
	ranking  *ranking
}

func (c *Cells) set(row int, k kind, word uint64) {
	for c.rows < row {
		c.add(null, 0)
	}
	c.add(k, word)
}

func (c *Cells) add(k kind, word uint64) {
	if c.rows%pageRows == 0 {
		room := min(c.rows, pageRows) // the first page grows as it fills, since most trials are small
		c.pages = append(c.pages, page{make([]kind, 0, room), make([]uint64, 0, room)})
	}
	last := &c.pages[len(c.pages)-1]
	last.kinds, last.words = append(last.kinds, k), append(last.words, word)
	c.rows++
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
	if last := c.rows - 1; last >= 0 && c.kindAt(last) == shortText && string(c.shortAt(last)) == text {
		c.set(row, shortText, c.wordAt(last))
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
	return int64(9*c.rows+len(c.short)+256*len(c.later)) + c.longBytes
}

func (c *Cells) kindAt(row int) kind {
	if row >= c.rows {
		return null
	}
	return c.pages[row/pageRows].kinds[row%pageRows]
}

func (c *Cells) wordAt(row int) uint64 { return c.pages[row/pageRows].words[row%pageRows] }

// IsNull reports whether a row was left unset.
func (c *Cells) IsNull(row int) bool { return c.kindAt(row) == null }

func (c *Cells) shortAt(row int) []byte {
	word := c.wordAt(row)
	return c.short[word>>lengthBits:][:word&(1<<lengthBits-1)]
}

// Text is what SetText set, or "".
func (c *Cells) Text(row int) string {
	switch c.kindAt(row) {
	case shortText:
		return string(c.shortAt(row))
	case longText:
		return c.long[c.wordAt(row)]
	}
	return ""
}

// Number is what SetInt or SetFloat set, or 0.
func (c *Cells) Number(row int) float64 {
	switch c.kindAt(row) {
	case integer:
		return float64(int64(c.wordAt(row)))
	case float:
		return math.Float64frombits(c.wordAt(row))
	}
	return 0
}
