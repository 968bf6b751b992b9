package report

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// block is a piece of an opened row. The script's blocks.js draws each kind.
type block struct {
	Kind  string `json:"kind"`
	Title string `json:"title,omitzero"`
	Tone  string `json:"tone,omitzero"`
	Badge string `json:"badge,omitzero"`
	Text  text   `json:"text,omitzero"`
	Facts []fact `json:"facts,omitzero"`
	Href  string `json:"href,omitzero"`
	// Image counts from 1 among the page's images.
	Image int `json:"image,omitzero"`
	// Lines are the first of a listing, and the first and the last that are flagged.
	Lines  [3]int  `json:"lines,omitzero"`
	Blocks []block `json:"blocks,omitzero"`
}

const (
	textBlock    = "text"    // raw text under a title
	listingBlock = "listing" // numbered lines of code
	proseBlock   = "prose"
	noteBlock    = "note"
	factsBlock   = "facts"
	imageBlock   = "image"
	linkBlock    = "link"
	besideBlock  = "beside" // blocks side by side
	cardBlock    = "card"
	foldBlock    = "fold" // closed at first
)

// fact is a name and its value.
type fact [2]string

func note(tone, words string) block { return block{Kind: noteBlock, Tone: tone, Title: words} }

// text is as much of a text as the page holds, in this order.
type text struct {
	// Before says in words what is left out at the start.
	Before string `json:"before,omitzero"`
	// A text that Differs from another has a Lead, and then the Mark in which it does. That is empty where it only lacks something.
	Differs bool   `json:"differs,omitzero"`
	Lead    string `json:"lead,omitzero"`
	Mark    string `json:"mark,omitzero"`
	Head    string `json:"head,omitzero"`
	// Gap counts the bytes that are left out between Head and Tail.
	Gap  int64  `json:"gap,omitzero"`
	Tail string `json:"tail,omitzero"`
}

// shownBytes is the most that a page holds of one text. A quarter of it is the end, where a log says how things went.
const (
	shownBytes = 64 << 10
	tailShare  = 4
)

func textOf(whole string) text { return text{Head: whole}.cut(shownBytes).spelled() }

func (t text) size() int { return len(t.Lead) + len(t.Mark) + len(t.Head) + len(t.Tail) }

func (t text) cut(limit int) text {
	held := len(t.Head) + len(t.Tail)
	if held <= limit {
		return t
	}
	end := t.Tail
	if t.Gap == 0 {
		end = t.Head
	}
	t.Tail = endOf(end, limit/tailShare)
	t.Head = startOf(t.Head, limit-limit/tailShare)
	t.Gap += int64(held - len(t.Head) - len(t.Tail))
	return t
}

// startOf and endOf take at most so many bytes, and split no character.
func startOf(whole string, most int) string {
	if len(whole) <= most {
		return whole
	}
	for back := 0; back < utf8.UTFMax-1 && most > 0 && !utf8.RuneStart(whole[most]); back++ {
		most--
	}
	return whole[:most]
}

func endOf(whole string, most int) string {
	from := max(len(whole)-most, 0)
	for on := 0; on < utf8.UTFMax-1 && from > 0 && from < len(whole) && !utf8.RuneStart(whole[from]); on++ {
		from++
	}
	return whole[from:]
}

func (t text) spelled() text {
	t.Lead, t.Mark, t.Head, t.Tail = spellBytes(t.Lead), spellBytes(t.Mark), spellBytes(t.Head), spellBytes(t.Tail)
	return t
}

// spellBytes writes each byte that is not UTF-8 as \xff. The script spells out hidden characters.
func spellBytes(raw string) string {
	if utf8.ValidString(raw) {
		return raw
	}
	var out strings.Builder
	for len(raw) > 0 {
		r, size := utf8.DecodeRuneInString(raw)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02x`, raw[0])
		} else {
			out.WriteString(raw[:size])
		}
		raw = raw[size:]
	}
	return out.String()
}

// content is all that one row shows when opened.
type content struct {
	// Urgent content, such as a failure's, is the last to be cut.
	Urgent bool    `json:"urgent,omitzero"`
	Blocks []block `json:"blocks"`
	// Cut says that some output is not shown in full, and Dropped counts the blocks that are left out altogether.
	Cut     bool `json:"cut,omitzero"`
	Dropped int  `json:"dropped,omitzero"`
}

const (
	// textsInRow is how many texts of the greatest length one row may hold.
	textsInRow = 16
	// blockBytes is about what a block takes beside its text.
	blockBytes = 60
)

// size is the room that a block takes in a row, without the blocks inside it.
func (b block) size() int {
	size := blockBytes + len(b.Title) + b.Text.size()
	for _, f := range b.Facts {
		size += len(f[0]) + len(f[1])
	}
	return size
}

// within cuts each text to the limit, and leaves out the blocks for which the row then has no room.
func (c content) within(limit int) content {
	room := textsInRow * limit
	var shorten func([]block) []block
	shorten = func(blocks []block) (kept []block) {
		for _, b := range blocks {
			if room <= 0 && b.Kind != imageBlock && b.Kind != linkBlock {
				c.Cut = true
				c.Dropped++
				continue
			}
			b.Text = b.Text.cut(limit)
			c.Cut = c.Cut || (b.Text.Gap > 0 && !b.Text.Differs)
			room -= b.size()
			b.Blocks = shorten(b.Blocks)
			kept = append(kept, b)
		}
		return kept
	}
	c.Blocks = shorten(c.Blocks)
	return c
}
