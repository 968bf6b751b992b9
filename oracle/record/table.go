package record

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Case is one line of a plan's case table: what a process is given, and what it must do.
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
func ParseTable(data []byte, version Version) ([]Case, error) { return AppendTable(nil, data, version) }

// AppendTable is ParseTable into memory that is at hand.
func AppendTable(cases []Case, data []byte, version Version) ([]Case, error) {
	cases = slices.Grow(cases, min(bytes.Count(data, []byte("\n")), 10_000))
	err := ScanTable(data, version, func(c *Case) { cases = append(cases, *c) })
	return cases, err
}

// ScanTable is ParseTable with one case in memory, which visit may copy from.
func ScanTable(data []byte, version Version, visit func(*Case)) error {
	c, reader := new(Case), caseReader{cursor: cursor[string]{arena: new(arena)}, version: version}
	for n, rest := 1, string(data); rest != ""; n++ {
		line, after, whole := strings.Cut(rest, "\n")
		if !whole {
			return fmt.Errorf("case %d: its line end is missing", n)
		}
		if *c, rest = (Case{}), after; !reader.read(line, c) {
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
