package launch

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/custody/custody/capture/internal/relay"
	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/oracle/record"
)

// collector checks the observer's lines against the unit's steps.
type collector struct {
	unit *Unit
	emit Emit
	holder
	next int // the step that is running

	link      *relay.Link // set while that step has connections
	callbacks sync.WaitGroup
}

// maxLineV2 is the most that a record may take. A line of version 2 has short streams, and only the names of files.
const maxLineV2 = 64 << 20

// maxLine bounds the longest line that an honest observer can write for this unit.
func (c *collector) maxLine(outputBytes int64, version record.Version) int {
	if version != record.V1 {
		return maxLineV2
	}
	const escaped, fields = 6, 4096 // \u0000 is the longest spelling of a byte
	var longest int64
	outputBytes = min(outputBytes, math.MaxInt32)
	for i := range c.unit.Steps {
		step := &c.unit.Steps[i]
		size := 2 * outputBytes
		for _, path := range step.Outputs {
			size += outputBytes + int64(len(path)) + fields
		}
		// A note may quote any of these.
		for _, texts := range [][]string{{step.Kind, step.Role, step.Name, step.Unless}, step.Argv, step.Argv, step.Needs} {
			for _, text := range texts {
				size += int64(len(text))
			}
		}
		longest = max(longest, size)
	}
	return int(min(escaped*longest+relay.MaxFrameBytes+fields, math.MaxInt))
}

func (c *collector) take(line []byte, talk *conversation) error {
	if c.next == len(c.unit.Steps) && c.unit.Touched != nil {
		var path record.Bytes
		if err := json.Unmarshal(line, &path); err != nil {
			return fmt.Errorf("the observer's list of paths: %w", err)
		}
		c.unit.Touched(string(path))
		return nil
	}
	if c.next == len(c.unit.Steps) {
		return errors.New("the observer wrote more records than the unit has steps")
	}
	step := &c.unit.Steps[c.next]
	if len(line) > 0 && line[0] == observer.ContentMark && c.unit.Content != nil {
		return c.takeContent(line, talk)
	}
	if len(line) > 0 && line[0] == relay.Turn && c.turn != nil {
		talk.pause(c.awaitStep)
		talk.link.Send(relay.Frame{Kind: relay.Turn})
		return nil
	}
	if step.Relay && !bytes.HasPrefix(line, []byte{'{'}) {
		return c.takeFrame(line, talk.link)
	}
	var seen record.Observation
	if err := seen.ParseJSON(line); err != nil {
		return fmt.Errorf("the observer's record of %s %q: %w", step.Kind, step.Name, err)
	}
	if seen.Kind != step.Kind || seen.Role != step.Role || seen.Name != step.Name {
		return fmt.Errorf("the observer reported %s %q where %s %q was due", seen.Kind, seen.Name, step.Kind, step.Name)
	}
	c.endRelay()
	c.next++
	if c.next == len(c.unit.Steps) {
		defer c.endSteps()
	}
	return c.emit(&seen, line[:0])
}

func (c *collector) takeContent(line []byte, talk *conversation) error {
	source, size, err := observer.ParseContent(line)
	if err != nil {
		return fmt.Errorf("from the observer: %w", err)
	}
	return talk.lines.bytes(size, func(piece []byte) error {
		talk.grace.Add(int64(observer.Grace(len(piece))))
		return c.unit.Content(c.next, source, piece)
	})
}

func (c *collector) takeFrame(line []byte, link *relay.Link) error {
	frame, err := relay.Parse(line)
	if err != nil {
		return fmt.Errorf("from the observer: %w", err)
	}
	switch frame.Kind {
	case relay.Open:
		c.link = link
		c.connect(frame.ID)
		return nil
	case relay.StepEnd:
		c.endRelay()
		link.Send(frame)
		return nil
	}
	return link.Receive(frame)
}

func (c *collector) connect(id uint64) {
	near, conn := newConns()
	c.link.Attach(id, near, false, func() {}, func() {})
	serve := c.unit.Relay(c.next, conn)
	c.callbacks.Go(func() {
		defer conn.Close()
		serve()
	})
}

// endRelay cuts the running step's connections and waits for their callbacks.
func (c *collector) endRelay() {
	if c.link != nil {
		c.link.Drop()
		c.callbacks.Wait()
		c.link = nil
	}
}
