package record

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// caseReader reads the lines of one table without reflection, in a fifth of the library's time.
// It knows every field, but only in the order and the spelling that planners write.
type caseReader struct {
	cursor[string]
	version Version
	// members says that the present object has had one, so the next follows a comma and not the brace.
	members bool
	// The cases' lists and pointers lead into these, which saves their allocations.
	words   []string
	streams []Bytes
	checks  []Check
	exits   []int64
}

// read fills an empty case. It reports false for a line that is spelt otherwise, or is no case.
func (r *caseReader) read(line string, c *Case) bool {
	r.line, r.at, r.ok, r.members = line, 0, true, false
	c.Args = r.texts(`"args":`)
	if r.has(`"checks":`) {
		c.Checks = list(r, &r.checks, r.check)
	}
	if r.has(`"env":`) && r.need("{") {
		c.Env = map[string]string{}
		r.each("}", func() {
			name, before := r.text(""), len(c.Env)
			c.Env[name] = r.text(":")
			r.ok = r.ok && len(c.Env) > before
		})
	}
	if r.opens(`"expect":`) {
		if r.has(`"exit":`) {
			c.Expect.Exit = r.integer("")
		}
		if r.version >= V2 && r.has(`"other_exits":`) {
			c.Expect.OtherExits = list(r, &r.exits, func() int64 { return r.integer("") })
		}
		c.Expect.Stderr = r.stream(`"stderr":`)
		c.Expect.Stdout = r.stream(`"stdout":`)
		r.end()
	}
	if r.version >= V2 && r.opens(`"keep":`) {
		c.Keep.DigestOnly = r.texts(`"digest_only":`)
		c.Keep.Uncompared = r.texts(`"uncompared":`)
		c.Keep.Written = r.has(`"written":true`)
		r.end()
	}
	c.Name = r.member(`"name":`)
	c.Outputs = r.texts(`"outputs":`)
	if r.has(`"stdin":`) {
		c.Stdin = r.bytes("")
	}
	c.StdinFile = r.member(`"stdin_file":`)
	return r.members && r.closes()
}

func (r *caseReader) check() (c Check) {
	r.members = false
	c.Of = r.member(`"of":`)
	c.Equals = r.stream(`"equals":`)
	if r.opens(`"tolerance":`) {
		c.Tolerance.Absolute = r.decimal(`"absolute":`)
		c.Tolerance.Relative = r.decimal(`"relative":`)
		r.end()
	}
	c.Matches = r.member(`"matches":`)
	c.Digest = r.member(`"digest":`)
	c.JUnit = r.has(`"junit":true`)
	c.Min = r.decimal(`"min":`)
	c.Max = r.decimal(`"max":`)
	r.end()
	return c
}

// has passes a key, with the brace or the comma before it, if that is next.
func (r *caseReader) has(key string) bool {
	end := r.at + 1 + len(key)
	if end > len(r.line) || r.line[r.at+2] != key[1] || r.line[r.at+1:end] != key { // its first letter mostly decides
		return false
	}
	before := r.line[r.at]
	r.ok = r.ok && (r.members && before == ',' || !r.members && before == '{')
	r.at, r.members = end, true
	return true
}

// opens is has for a member that is an object, which end passes. An empty one is left to the library.
func (r *caseReader) opens(key string) bool {
	found := r.has(key)
	r.members = r.members && !found
	return found
}

func (r *caseReader) end() { r.ok = r.members && r.need("}") }

// list reads a list that is not empty onto the end of memory.
func list[T any](r *caseReader, memory *[]T, read func() T) []T {
	start := len(*memory)
	for more := r.need("["); more; more = r.skip(",") {
		*memory = append(*memory, read())
	}
	r.need("]")
	return slices.Clip((*memory)[start:])
}

func (r *caseReader) member(key string) string {
	if !r.has(key) {
		return ""
	}
	return r.text("")
}

func (r *caseReader) texts(key string) []string {
	if !r.has(key) {
		return nil
	}
	return list(r, &r.words, func() string { return r.text("") })
}

func (r *caseReader) stream(key string) *Bytes {
	if !r.has(key) {
		return nil
	}
	r.streams = append(r.streams, r.bytes(""))
	return &r.streams[len(r.streams)-1]
}

func (r *caseReader) decimal(key string) Number {
	if !r.has(key) {
		return ""
	}
	rest := r.line[r.at:]
	number := rest[:len(rest)-len(strings.TrimLeft(rest, "-.0123456789"))]
	r.at, r.ok = r.at+len(number), r.ok && jsontext.Value(number).IsValid()
	return Number(number)
}
