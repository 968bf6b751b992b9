package observer

import (
	"bytes"
	"errors"
	"strconv"
	"time"
)

// ContentMark starts a frame of a stream or an output file, from version 2: a
// line with the number of bytes and the quoted source, and then those bytes as
// they are. A frame with no source says that the step has been running a while.
//
// A source's frames come before its step's observation, which then holds none of its content.
const ContentMark = '+'

func appendContent(frames []byte, source string, content []byte) []byte {
	frames = strconv.AppendInt(append(frames, ContentMark), int64(len(content)), 10)
	frames = strconv.AppendQuote(append(frames, ' '), source)
	return append(append(frames, '\n'), content...)
}

// ParseContent reads the line that starts a frame, without its end.
func ParseContent(line []byte) (source string, size int, err error) {
	digits, quoted, _ := bytes.Cut(line[1:], []byte{' '})
	size, sizeErr := strconv.Atoi(string(digits))
	source, sourceErr := strconv.Unquote(string(quoted))
	if sizeErr != nil || sourceErr != nil || size < 0 {
		return "", 0, errors.New("not a frame of content")
	}
	return source, size, nil
}

// Grace is what keeping so many bytes adds to a unit's deadline, which is meant for its steps: a second for 10 MB.
func Grace(size int) time.Duration { return time.Duration(size) * 100 * time.Nanosecond }

// DeadlineError says that a unit took longer than it may.
type DeadlineError time.Duration

func (e DeadlineError) Error() string {
	return "the unit passed its deadline of " + time.Duration(e).String() + ", which limits.unit_timeout raises"
}
