package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
)

// source is a stored copy, with the offset of each line.
type source struct {
	Source
	starts []int
}

func newSource(stored Source) *source {
	s := &source{Source: stored}
	offset := 0
	for line := range strings.Lines(stored.Text) {
		s.starts = append(s.starts, offset)
		offset += len(line)
	}
	return s
}

func (s *source) has(from, to int) bool { return 1 <= from && from <= to && to <= len(s.starts) }

// span returns the offsets of lines that the source has.
func (s *source) span(from, to int) (start, end int) {
	if to < len(s.starts) {
		return s.starts[from-1], s.starts[to]
	}
	return s.starts[from-1], len(s.Text)
}

// lines returns lines that the source has, without the last line end.
func (s *source) lines(from, to int) string {
	start, end := s.span(from, to)
	return strings.TrimSuffix(s.Text[start:end], "\n")
}

func (s *source) lineAt(offset int) int {
	after, _ := slices.BinarySearch(s.starts, offset+1)
	return after
}

// snapshot is what the judge knows of the repository: every file by digest, and some by text.
type snapshot struct {
	entries map[string]Entry
	sources map[string]*source
}

func newSnapshot(files []Entry) *snapshot {
	s := &snapshot{entries: map[string]Entry{}, sources: map[string]*source{}}
	for _, entry := range files {
		s.entries[entry.Path] = entry
	}
	return s
}

// add refuses a copy that is not the one that the manifest describes.
func (s *snapshot) add(copies []Source) error {
	for _, stored := range copies {
		entry := s.entries[stored.Path]
		if ledger.Sum([]byte(stored.Text)) != cmp.Or(entry.Copy, entry.Digest) {
			return fmt.Errorf("the stored copy of %q differs from the snapshot's manifest", stored.Path)
		}
		s.sources[stored.Path] = newSource(stored)
	}
	return nil
}

// IsPython reports whether a path names Python source.
func IsPython(path string) bool {
	return strings.HasSuffix(path, ".py") || strings.HasSuffix(path, ".pyw")
}

// IsPython reports whether the copy is Python, by its name or, as a script is, by its first line.
func (s Source) IsPython() bool {
	first, _, _ := strings.Cut(s.Text, "\n")
	return IsPython(s.Path) || strings.HasPrefix(first, "#!") && strings.Contains(first, "python")
}

// clip bounds text that came from outside, at a character boundary.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
