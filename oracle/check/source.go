package check

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/custody/custody/ledger"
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
	if x.Version < record.V2 || o.Size(source) <= windowBytes {
		text, ok, err := x.whole(o, source, windowBytes)
		if ok {
			visit(window{text, true, true})
		}
		return err
	}
	content, err := o.Open(source)
	if err != nil {
		return fmt.Errorf("%.80s: %w", source, err)
	}
	defer content.Close()
	for carried, first := "", true; ; first = false {
		var read strings.Builder
		read.Grow(len(carried) + windowBytes)
		read.WriteString(carried)
		if _, err := io.CopyN(&read, content, windowBytes); errors.Is(err, io.EOF) {
			visit(window{read.String(), first, true})
			return nil
		} else if err != nil {
			return err
		}
		text := read.String()
		tail := len(text) - overlapBytes
		end := tail + strings.LastIndexByte(text[tail:], '\n') + 1
		visit(window{text[:end], first, false})
		start := end - overlapBytes
		carried = text[start+strings.IndexByte(text[start:end], '\n')+1:]
	}
}

// whole returns a source's text, unless it is absent or longer than limit.
func (x *Examiner) whole(o *record.Observation, source string, limit int64) (text string, ok bool, err error) {
	if x.Version < record.V2 {
		limit = ledger.MaxBlobBytes // nothing in it is longer
	}
	if o.Size(source) > limit {
		return "", false, nil
	}
	if text, err = o.Head(source, limit); errors.Is(err, record.ErrAbsent) {
		return "", false, nil
	} else if err != nil {
		return "", false, fmt.Errorf("%.80s: %w", source, err)
	}
	return text, true, nil
}
