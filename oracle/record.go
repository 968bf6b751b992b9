package oracle

import (
	"bytes"
	"errors"
	"fmt"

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
func (o *Observation) ParseJSON(line []byte) error { return o.parse(line, new(pointees)) }

// pointees is what an observation's pointers point to, in one allocation.
type pointees struct {
	numbers [5]int64
	started string
}

// Parser reads one observation after another into the same memory. The zero value is ready.
type Parser struct {
	observation Observation
	known       pointees
}

// Parse is ParseJSON for an observation that is valid until the next call. Its strings stay valid.
func (p *Parser) Parse(line []byte) (*Observation, error) {
	return &p.observation, p.observation.parse(line, &p.known)
}

func (o *Observation) parse(line []byte, known *pointees) error {
	if o.parsePlain(string(line), known) {
		return nil
	}
	*o = Observation{}
	if err := json.Unmarshal(line, o, json.RejectUnknownMembers(true)); err != nil {
		return fmt.Errorf("not an observation: %w", err)
	}
	if !bytes.Equal(line, o.AppendJSON(nil)) {
		return errors.New("not an observation: a field is missing, out of order or not spelt canonically")
	}
	return nil
}

// parsePlain reads the usual record, with text streams and no optional field.
// Verification spends most of its time here, and this is five times as fast
// as decoding by reflection and encoding again.
func (o *Observation) parsePlain(line string, known *pointees) bool {
	c := cursor{line: line, ok: true}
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
	return c.closes()
}
