package record

import (
	"bytes"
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
	dst = o.Stdout.AppendJSON(append(append(dst, before...), `,"stdout":`...))
	dst = o.Stderr.AppendJSON(append(dst, `,"stderr":`...))
	return append(dst, after...)
}

// ParseJSON replaces o by the observation in line. It refuses unknown,
// missing, repeated and reordered fields.
func (o *Observation) ParseJSON(line []byte) error { return o.parse(line, new(pointees)) }

// pointees is what an observation's pointers point to, in one allocation.
type pointees struct {
	numbers [5]int64
	started string
	arena   arena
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

// maxSharedBytes is the longest line that is copied whole, for its fields to
// share. That is faster, but would hold a long line's text three times.
const maxSharedBytes = 64 << 10

// parse is written out because verification spends most of its time here. To decode by reflection,
// and encode again to check the spelling, takes five times as long and several times the memory.
func (o *Observation) parse(line []byte, known *pointees) error {
	if len(line) <= maxSharedBytes {
		start := known.arena.reserve(len(line))
		known.arena.Write(line)
		return parseObservation(known.arena.String()[start:], o, known)
	}
	return parseObservation(line, o, known)
}

func parseObservation[T string | []byte](line T, o *Observation, known *pointees) error {
	c := cursor[T]{line: line, ok: true, arena: &known.arena}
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
	o.Stdout = c.bytes(`,"stdout":`)
	o.Stderr = c.bytes(`,"stderr":`)
	o.StdoutBlob = c.blob(`,"stdout_blob":`)
	o.StderrBlob = c.blob(`,"stderr_blob":`)
	o.Note = c.optionalText(`,"note":`)
	o.Masked = c.skip(`,"masked":true`)
	if c.skip(`,"files":[`) {
		o.Files = []OutputFile{}
		c.each("]", func() { o.Files = append(o.Files, c.outputFile()) })
	}
	if c.skip(`,"model":`) {
		o.Model = c.modelCalls()
	} else if c.skip(`,"calls":`) {
		o.Calls = new(c.outputFile())
	}
	if !c.closes() {
		return fmt.Errorf("not an observation: near byte %d, a field is unknown, missing, out of order or not spelt canonically", c.at+1)
	}
	return nil
}

func (c *cursor[T]) outputFile() (file OutputFile) {
	file.Path = c.text(`{"path":`)
	file.Problem = c.optionalText(`,"problem":`)
	if c.skip(`,"data":`) {
		file.Data = c.bytes("")
		c.ok = c.ok && file.Data != ""
	}
	file.Digest = c.optionalText(`,"digest":`)
	if c.skip(`,"size":`) {
		file.Size = c.integer("")
		c.ok = c.ok && file.Size != 0
	}
	file.DigestOnly = c.skip(`,"digest_only":true`)
	c.need("}")
	return file
}

func (c *cursor[T]) blob(key string) *Blob {
	if !c.skip(key) {
		return nil
	}
	blob := &Blob{Digest: c.text(`{"digest":`), Size: c.integer(`,"size":`), DigestOnly: c.skip(`,"digest_only":true`)}
	c.need("}")
	return blob
}

func (c *cursor[T]) modelCalls() *ModelCalls {
	m := &ModelCalls{Calls: []ModelCall{}}
	m.Weights = c.text(`{"weights":`)
	if m.Remote = c.skip(`,"remote":true`); !m.Remote {
		c.need(`,"remote":false`)
	}
	m.ReplayedFrom = c.optionalText(`,"replayed_from":`)
	c.need(`,"calls":[`)
	c.each("]", func() { m.Calls = append(m.Calls, c.modelCall()) })
	if c.skip(`,"dropped":`) {
		m.Dropped = c.integer("")
		c.ok = c.ok && m.Dropped != 0
	}
	c.need("}")
	return m
}

func (c *cursor[T]) modelCall() (call ModelCall) {
	call.Method = c.text(`{"method":`)
	call.Path = c.text(`,"path":`)
	call.Digest = c.text(`,"digest":`)
	call.Request = c.bytes(`,"request":`)
	call.Status = c.integer(`,"status":`)
	c.need(`,"header":{`)
	call.Header = map[string]string{}
	last := ""
	c.each("}", func() {
		name := c.text("")
		c.ok = c.ok && (len(call.Header) == 0 || name > last)
		call.Header[name], last = c.text(":"), name
	})
	call.Body = c.bytes(`,"body":`)
	call.Problem = c.optionalText(`,"problem":`)
	call.Detail = c.optionalText(`,"detail":`)
	call.Masked = c.skip(`,"masked":true`)
	c.need("}")
	return call
}
