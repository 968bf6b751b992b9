package oracle

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// AppendJSON appends the observation as one line, without its line end.
// Names and notes that are not UTF-8 get U+FFFD; streams and files never do.
func (o *Observation) AppendJSON(dst []byte) []byte {
	// The streams go straight into dst. They can be megabytes, and the
	// encoder would hold several copies of them.
	rest := *o
	rest.Stdout, rest.Stderr = "", ""
	line, err := json.Marshal(&rest, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		panic(err) // every field has a JSON form
	}
	before, after, _ := bytes.Cut(line, []byte(`,"stdout":"","stderr":""`))
	dst = o.Stdout.appendJSON(append(append(dst, before...), `,"stdout":`...))
	dst = o.Stderr.appendJSON(append(dst, `,"stderr":`...))
	return append(dst, after...)
}

// ParseJSON replaces o by the observation in line. It refuses unknown,
// missing, repeated and reordered fields.
func (o *Observation) ParseJSON(line []byte) error {
	if o.parsePlain(string(line)) {
		return nil
	}
	*o = Observation{}
	if err := json.Unmarshal(line, o, json.RejectUnknownMembers(true)); err != nil {
		return fmt.Errorf("not an observation: %w", err)
	}
	if !bytes.Equal(line, o.AppendJSON(nil)) {
		return errors.New("not an observation: a field is missing or out of order")
	}
	return nil
}

// parsePlain reads the usual record, with text streams and no optional field.
// Verification spends most of its time here, and this is five times as fast
// as decoding by reflection and encoding again.
func (o *Observation) parsePlain(line string) bool {
	c := cursor{rest: line, ok: true}
	known := new(struct {
		numbers [5]int64
		started string
	})
	*o = Observation{}
	o.Kind = c.text(`{"kind":`)
	o.Role = c.text(`,"role":`)
	o.Name = c.text(`,"name":`)
	o.End = c.text(`,"end":`)
	o.ExitCode = c.number(`,"exit_code":`, &known.numbers[0])
	o.Signal = c.number(`,"signal":`, &known.numbers[1])
	if !c.skip(`,"started":null`) {
		known.started = c.text(`,"started":`)
		o.Started = &known.started
	}
	o.ElapsedNS = c.number(`,"elapsed_ns":`, &known.numbers[2])
	o.CPUNS = c.number(`,"cpu_ns":`, &known.numbers[3])
	o.PeakBytes = c.number(`,"peak_bytes":`, &known.numbers[4])
	o.Stdout = Bytes(c.text(`,"stdout":`))
	o.Stderr = Bytes(c.text(`,"stderr":`))
	return c.ok && c.rest == "}"
}

// cursor consumes a line; ok turns false at the first surprise and stays so.
type cursor struct {
	rest string
	ok   bool
}

func (c *cursor) skip(literal string) (found bool) {
	c.rest, found = strings.CutPrefix(c.rest, literal)
	return found
}

func (c *cursor) text(key string) string {
	c.ok = c.ok && c.skip(key) && strings.HasPrefix(c.rest, `"`)
	plain := true
	for i := 1; c.ok && i < len(c.rest); i++ {
		switch b := c.rest[i]; {
		case b == '"':
			quoted := c.rest[:i+1]
			c.rest = c.rest[i+1:]
			if plain {
				return quoted[1:i]
			}
			var small [64]byte
			text, err := jsontext.AppendUnquote(small[:0], quoted)
			c.ok = err == nil
			return string(text)
		case b == '\\':
			plain = false
			i++
		case b < ' ' || b > '~':
			plain = false
		}
	}
	c.ok = false
	return ""
}

func (c *cursor) number(key string, into *int64) *int64 {
	if c.ok = c.ok && c.skip(key); !c.ok || c.skip("null") {
		return nil
	}
	n := 0
	for n < len(c.rest) && '0' <= c.rest[n] && c.rest[n] <= '9' {
		n++
	}
	value, err := strconv.ParseInt(c.rest[:n], 10, 64)
	c.ok = err == nil && (n == 1 || c.rest[0] != '0')
	c.rest, *into = c.rest[n:], value
	return into
}
