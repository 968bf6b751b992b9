package audit

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// quote is a model's claim that some text stands in a file.
type quote struct {
	File  string `json:"file"`
	Quote string `json:"quote"`
}

// located is a quote that does stand in its file.
type located struct {
	source *source
	text   string
}

// locate checks a quote against the files that the model could see. A file name
// is only ever a key into the stored copies.
func (s *snapshot) locate(claim quote, visible func(file string) bool) (found located, fault string) {
	name := path.Clean(claim.File)
	if path.IsAbs(name) || slices.Contains(strings.Split(claim.File, "/"), "..") {
		return found, fmt.Sprintf("the path %s leaves the snapshot", clip(claim.File, 200))
	}
	if s.sources[name] == nil || !visible(name) {
		return found, fmt.Sprintf("%s is not a file that the model was shown", clip(claim.File, 200))
	}
	found = located{s.sources[name], strings.Trim(strings.ReplaceAll(claim.Quote, "\r\n", "\n"), " \t\n")}
	if !strings.Contains(found.source.Text, found.text) {
		return found, fmt.Sprintf("a quote is not in %s: %s", name, clip(found.text, 200))
	}
	return found, ""
}

// offsets lists where the quote stands, without overlaps.
func (l located) offsets() (offsets []int) {
	for at := 0; l.text != ""; at += len(l.text) {
		i := strings.Index(l.source.Text[at:], l.text)
		if i < 0 {
			break
		}
		at += i
		offsets = append(offsets, at)
	}
	return offsets
}

// nearest returns the occurrence closest to a finding, as evidence.
func (l located) nearest(kind string, offsets []int, f *Finding) Evidence {
	at := offsets[0]
	if l.source.Path == f.File {
		distance := func(offset int) int { line := l.source.lineAt(offset); return max(line-f.Line, f.Line-line) }
		at = slices.MinFunc(offsets, func(x, y int) int { return distance(x) - distance(y) })
	}
	return Evidence{Kind: kind, File: l.source.Path, Line: l.source.lineAt(at), EndLine: l.source.lineAt(at + len(l.text) - 1), Quote: clip(l.text, maxQuoteBytes)}
}

// guarding keeps the occurrences that could guard a finding: those that hold a
// whole word of Python code outside the flagged lines.
func (l located) guarding(f *Finding) []int {
	if !l.source.IsPython() {
		return nil
	}
	mask := codeMask(l.source.Text)
	if l.source.Path == f.File {
		start, end := l.source.span(f.Line, f.EndLine)
		if strings.Contains(l.source.Text[start:end], l.text) {
			return nil // the flagged code is no guard where it is repeated, either
		}
		clear(mask[start:end])
	}
	return slices.DeleteFunc(l.offsets(), func(at int) bool { return !holdsWord(mask, at, at+len(l.text)) })
}

func holdsWord(mask []bool, start, end int) bool {
	whole := false
	for at := start; at < end; at++ {
		whole = mask[at] && (whole || at == 0 || !mask[at-1])
		if whole && (at+1 == len(mask) || !mask[at+1]) {
			return true
		}
	}
	return false
}
