package check

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/custody/custody/oracle/record"
)

// A source of gigabytes is searched in windows of whole lines, which overlap by the longest match that is sure to be found.
const (
	windowBytes  = 4 << 20
	overlapBytes = 256 << 10
)

// window is a part of a source's text.
type window struct {
	text        string
	first, last bool
}

// fits is false where the pattern's \A or \z would take the window's ends for the text's.
func (w window) fits(pattern string) bool {
	return (w.first || !strings.Contains(pattern, `\A`)) && (w.last || !strings.Contains(pattern, `\z`))
}

// eachWindow visits a source's text in order. A source that is absent has no window, and in version 1 any other has one.
func (x *Examiner) eachWindow(o *record.Observation, source string, visit func(window)) error {
	content, err := o.Open(source)
	if errors.Is(err, record.ErrAbsent) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%.80s: %w", source, err)
	}
	defer content.Close()
	size := int64(windowBytes)
	if x.Version < record.V2 {
		size = math.MaxInt64
	}
	for carried, first := "", true; ; first = false {
		text, more, err := readUpTo(content, carried, size)
		if err != nil {
			return err
		}
		if !more {
			visit(window{text, first, true})
			return nil
		}
		tail := len(text) - overlapBytes
		end := tail + strings.LastIndexByte(text[tail:], '\n') + 1
		visit(window{text[:end], first, false})
		start := end - overlapBytes
		carried = text[start+strings.IndexByte(text[start:end], '\n')+1:]
	}
}

// whole returns a source's text, unless it is absent or, from version 2 on, has limit bytes or more.
func (x *Examiner) whole(o *record.Observation, source string, limit int64) (text string, ok bool, err error) {
	content, err := o.Open(source)
	if errors.Is(err, record.ErrAbsent) {
		return "", false, nil
	} else if err != nil {
		return "", false, fmt.Errorf("%.80s: %w", source, err)
	}
	defer content.Close()
	if x.Version < record.V2 {
		limit = math.MaxInt64
	}
	text, more, err := readUpTo(content, "", limit)
	return text, !more && err == nil, err
}

// readUpTo appends at most size bytes to start, and reports whether more may follow.
func readUpTo(content io.Reader, start string, size int64) (text string, more bool, err error) {
	var part [512]byte // most sources are shorter, and a larger buffer would cost more than reading them
	n, err := io.ReadFull(content, part[:])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return start + string(part[:n]), false, nil
	} else if err != nil {
		return "", false, err
	}
	var out strings.Builder
	out.WriteString(start)
	out.Write(part[:n])
	copied, err := io.Copy(&out, io.LimitReader(content, size))
	return out.String(), copied == size, err
}
