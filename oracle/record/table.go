package record

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
)

// Case is one line of a plan's case table: what a process is given, and what it must do.
// Its fields are in the order of their keys, in which parsePlain expects them.
type Case struct {
	Args   []string          `json:"args,omitempty"`
	Checks []Check           `json:"checks,omitempty"`
	Env    map[string]string `json:"env,omitempty"`
	Expect Expect            `json:"expect,omitzero"`
	Keep   Keep              `json:"keep,omitzero" since:"2"`
	Name   string            `json:"name"`
	// Outputs are collected after those of the step that the case completes.
	Outputs []string `json:"outputs,omitempty"`
	Stdin   Bytes    `json:"stdin,omitzero"`
	// StdinFile, in place of Stdin, is a path beneath /inputs.
	StdinFile string `json:"stdin_file,omitzero"`
}

// ParseTable reads one case from each line. It refuses unknown and repeated fields.
func ParseTable(data []byte, version Version) ([]Case, error) {
	cases := make([]Case, 0, min(bytes.Count(data, []byte("\n")), 10_000))
	err := ScanTable(data, version, func(c *Case) { cases = append(cases, *c) })
	return cases, err
}

// ScanTable is ParseTable with one case in memory, which visit may copy from.
func ScanTable(data []byte, version Version, visit func(*Case)) error {
	c := new(Case)
	for n, rest := 1, string(data); rest != ""; n++ {
		line, after, whole := strings.Cut(rest, "\n")
		if !whole {
			return fmt.Errorf("case %d: its line end is missing", n)
		}
		if *c, rest = (Case{}), after; !c.parsePlain(line) {
			*c = Case{}
			err := json.Unmarshal([]byte(line), c, json.RejectUnknownMembers(true))
			if err == nil {
				err = version.Check(c)
			}
			if err != nil {
				return fmt.Errorf("case %d: %w", n, err)
			}
		}
		visit(c)
	}
	return nil
}

// parsePlain reads the usual case, with arguments, text streams and an exact expectation, without reflection.
// It takes a fifth of the library's time (BenchmarkCase), which saves a second in verifying a million cases.
func (t *Case) parsePlain(line string) bool {
	c := cursor[string]{line: line, ok: true}
	c.need("{")
	if c.skip(`"args":[`) {
		t.Args = []string{}
		c.each("]", func() { t.Args = append(t.Args, c.text("")) })
		c.need(",")
	}
	if c.skip(`"expect":{`) {
		first := c.at
		member := func(key string) bool {
			start := c.at
			if (start == first || c.skip(",")) && c.skip(key) {
				return true
			}
			c.at = start
			return false
		}
		if member(`"exit":`) {
			c.number("", &t.Expect.Exit)
		}
		if member(`"stderr":`) {
			t.Expect.Stderr = new(Bytes(c.text("")))
		}
		if member(`"stdout":`) {
			t.Expect.Stdout = new(Bytes(c.text("")))
		}
		c.need("},")
	}
	t.Name = c.text(`"name":`)
	if c.skip(`,"stdin":`) {
		t.Stdin = Bytes(c.text(""))
	}
	return c.closes()
}
