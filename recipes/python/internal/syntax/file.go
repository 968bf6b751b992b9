package syntax

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/custody/custody/transports/lazy"
)

// The limits on one file.
const (
	maxBytes = 4 << 20
	maxDepth = 3000
	maxQuote = 200
)

var (
	errTooDeep = fmt.Errorf("nested more than %d levels deep", maxDepth)
	errTooSlow = errors.New("parsing needed far more work than a file of this size should")

	codingLine = lazy.Regexp(`\A(?:[ \t\f]*(?:#.*|\r)?\n)??[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)`)
	// In these encodings, what reads as a comment or a string may be code.
	maskingCoding = lazy.Regexp(`(?i)^(u(tf)?[-_]?7|.*escape|rot.?13|idna|punycode|hz.*|iso.?2022.*)$`)
)

// File is a parsed file.
type File struct {
	Root *Node
	// ErrorLine is the line of the first syntax error, or 0. Root holds what could be recovered.
	ErrorLine int

	data       []byte
	lineStarts []int32
}

// Parse reads Python source. An error says why the file has no tree at all.
func Parse(data []byte) (*File, error) {
	if len(data) > maxBytes {
		return nil, fmt.Errorf("larger than %d MiB", maxBytes>>20)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("holds NUL bytes (binary or UTF-16), which Python refuses too; save it as UTF-8")
	}
	if coding := DeclaredEncoding(data); maskingCoding().MatchString(coding) {
		return nil, fmt.Errorf("declares the encoding %s, in which code can hide; save it as UTF-8", coding)
	}
	source := parseable(data)
	flat, errorAt, err := flatten(source)
	if err != nil {
		return nil, err
	}
	original := string(source)
	// Few files need a second reading. One that fails it too has an error of its own, and the first recovers more.
	if errorAt >= 0 {
		if again, at, err := flatten(respelled(source)); err == nil && at < 0 {
			flat, errorAt = again, at
		}
	}
	file := &File{data: data, lineStarts: make([]int32, 1, 1+bytes.Count(data, []byte("\n")))}
	for i, b := range data {
		if b == '\n' {
			file.lineStarts = append(file.lineStarts, int32(i+1))
		}
	}
	file.Root = (&lowerer{source: original, flat: flat}).block(0)
	if errorAt >= 0 {
		file.ErrorLine = file.Line(int32(min(errorAt, max(len(data)-1, 0))))
	}
	return file, nil
}

// DeclaredEncoding returns the name in a file's coding line, or "".
func DeclaredEncoding(data []byte) string {
	start := data[:min(len(data), 512)]
	if !bytes.Contains(start, []byte("coding")) {
		return ""
	}
	if m := codingLine().FindSubmatch(start); m != nil {
		return string(m[1])
	}
	return ""
}

// parseable returns UTF-8 with the same offsets as data. A lone CR ends a line for Python but not for the grammar.
func parseable(data []byte) []byte {
	if utf8.Valid(data) && bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	out := slices.Clone(data)
	for i := 0; i < len(out); {
		r, size := utf8.DecodeRune(out[i:])
		if r == utf8.RuneError && size == 1 {
			out[i] = '_'
		} else if r == '\r' && !bytes.HasPrefix(out[i+1:], []byte("\n")) {
			out[i] = '\n'
		}
		i += size
	}
	return out
}

// Line returns the line of a byte offset. Lines count from 1 and end at LF.
func (f *File) Line(offset int32) int {
	line, _ := slices.BinarySearch(f.lineStarts, offset+1)
	return line
}

// Source returns the bytes of n as they stand in the file.
func (f *File) Source(n *Node) []byte { return f.data[n.Start:n.End] }

// Quote returns a short, valid UTF-8 excerpt that stands verbatim on n's first line: the whole line where possible.
func (f *File) Quote(n *Node) string {
	start := f.lineStarts[f.Line(n.Start)-1]
	if whole, complete := excerpt(f.data[start:]); complete {
		return whole
	}
	rest := f.data[n.Start:]
	if part, _ := excerpt(rest); part != "" || len(rest) == 0 {
		return part
	}
	part, _ := excerpt(rest[1:]) // n starts with a byte of another encoding
	return part
}

func excerpt(data []byte) (text string, complete bool) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	end := 0
	for end < len(data) && data[end] != '\n' && end < maxQuote {
		r, size := utf8.DecodeRune(data[end:])
		if r == '\r' || r == utf8.RuneError && size == 1 {
			break
		}
		end += size
	}
	rest := bytes.TrimPrefix(data[end:], []byte("\r"))
	return strings.TrimSpace(string(data[:end])), len(rest) == 0 || rest[0] == '\n'
}
