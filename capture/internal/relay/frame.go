// Package relay carries a step's TCP connections over the observer's standard
// input and output, the only way out of a container that every transport has.
// Both ends use it. It reads none of the bytes and connects to nothing.
package relay

import (
	"bytes"
	"encoding/base64"
	"errors"
	"strconv"
)

// The kinds of frame. Each is a line that starts with its letter; an observation starts with a brace.
const (
	Open    = 'o' // the step has made a connection
	data    = 'd'
	taken   = 'a' // half a window of data frames was delivered, so as many more may follow
	refused = 'x' // nothing more is delivered: the end was, or nobody reads any more
	end     = 'e' // no more data will come
	StepEnd = 's' // the step is over; the host answers in kind once it has done with it
	Turn    = 't' // the next step is ready; the host answers in kind once it may start
)

const (
	chunkBytes = 32 << 10
	// window is how many data frames may be under way in one direction of a connection.
	window = 8
	// MaxFrameBytes bounds a frame's line.
	MaxFrameBytes = 2 * chunkBytes
	// MaxConnections bounds those open at once; further ones wait to be accepted.
	MaxConnections = 128
)

// Frame is one message about one connection.
type Frame struct {
	Kind byte
	ID   uint64
	Data []byte
}

var errFrame = errors.New("not a relay frame")

// Line returns the frame with its line end.
func (f Frame) Line() []byte { return f.appendLine(nil) }

func (f Frame) appendLine(line []byte) []byte {
	line = append(strconv.AppendUint(append(line, f.Kind), f.ID, 10), ' ')
	return append(base64.StdEncoding.AppendEncode(line, f.Data), '\n')
}

// Parse reads a line without its end.
func Parse(line []byte) (Frame, error) {
	head, body, found := bytes.Cut(line, []byte{' '})
	if !found || len(head) < 2 || len(line) > MaxFrameBytes || !bytes.ContainsRune([]byte{Open, data, taken, refused, end, StepEnd, Turn}, rune(head[0])) {
		return Frame{}, errFrame
	}
	id, idErr := strconv.ParseUint(string(head[1:]), 10, 64)
	payload, payloadErr := base64.StdEncoding.AppendDecode(nil, body)
	if idErr != nil || payloadErr != nil {
		return Frame{}, errFrame
	}
	return Frame{head[0], id, payload}, nil
}
