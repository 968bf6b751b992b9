package claims

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

const (
	beginMarker = "<!-- custody claims: begin -->"
	endMarker   = "<!-- custody claims: end -->"
)

var (
	marker = lazy.Regexp(`^(?:\x{FEFF})? {0,3}<!--\s*custody claims:\s*(begin|end)\b(.*?)-->\s*$`)
	fence  = lazy.Regexp("^ {0,3}(```+|~~~+)(.*)")
)

// block is the bytes between two marker lines.
type block struct {
	line, start, end int
	// ids are the claims that the first marker names; with none, the block holds all.
	ids []string
}

// Embed prepares a hand-written Markdown file, with the claims between each
// pair of its markers renewed and every other byte as it is.
func (l *Ledger) Embed(path string) (*Output, error) {
	saved, err := l.readOutput(path)
	if err != nil {
		return nil, err
	}
	content, err := l.embed(saved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return newOutput(path, saved, content), nil
}

func (l *Ledger) embed(text []byte) (out []byte, err error) {
	blocks, err := findBlocks(text)
	if err != nil {
		return nil, err
	}
	if len(blocks) == 0 {
		return nil, errors.New("it has no block of claims; add the two lines " + beginMarker + " and " + endMarker + " to it, as UTF-8")
	}
	byID := make(map[string]*Claim, len(l.Claims))
	for _, c := range l.Claims {
		byID[c.ID] = c
	}
	done := 0
	for _, b := range blocks {
		var chosen []*Claim
		for _, id := range b.ids {
			if byID[id] == nil {
				return nil, fmt.Errorf("line %d: %s has no claim %.100q; did you mean %q?", b.line, l.Source, id, nearest(id, byID))
			}
			chosen = append(chosen, byID[id])
		}
		if chosen == nil {
			chosen = l.Claims
		}
		out, done = append(append(out, text[done:b.start]...), withLineEndsOf(text, markdownBlock(chosen))...), b.end
	}
	return append(out, text[done:]...), nil
}

// findBlocks passes over markers in fenced code, so that a page can show them.
func findBlocks(text []byte) (blocks []block, err error) {
	var open *block
	var fenced []byte
	number, offset := 0, 0
	for line := range bytes.Lines(text) {
		number, offset = number+1, offset+len(line)
		if match := fence().FindSubmatch(line); match != nil && open == nil {
			if fenced == nil && !bytes.Contains(match[2], []byte("`")) {
				fenced = match[1]
			} else if bytes.HasPrefix(match[1], fenced) && len(bytes.TrimSpace(match[2])) == 0 {
				fenced = nil
			}
		}
		switch match := marker().FindSubmatch(line); {
		case match == nil || fenced != nil:
		case string(match[1]) == "begin" && open == nil:
			open = &block{line: number, start: offset, ids: strings.Fields(strings.ReplaceAll(string(match[2]), ",", " "))}
		case string(match[1]) == "end" && open != nil:
			open.end = offset - len(line)
			blocks, open = append(blocks, *open), nil
		default:
			return nil, fmt.Errorf("line %d: this marker is out of turn; a block is %s and then %s", number, beginMarker, endMarker)
		}
	}
	if open != nil {
		return nil, fmt.Errorf("line %d: the block that begins here has no line %s", open.line, endMarker)
	}
	return blocks, nil
}
