package command

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/userfile"
)

const maxNameBytes = 1000

// template is a [[case]] table: one case or, with a table, a glob or a matrix, many.
type template struct {
	Table  string   `toml:"table"`
	Ignore []string `toml:"ignore"`
	Glob   string   `toml:"glob"`
	Matrix matrix   `toml:"matrix"`

	Name      *string            `toml:"name"`
	Args      []string           `toml:"args"`
	Stdin     *string            `toml:"stdin"`
	StdinFile *string            `toml:"stdin_file"`
	Env       map[string]string  `toml:"env"`
	Outputs   []any              `toml:"outputs"`
	Keep      keeping            `toml:"keep"`
	Expect    expectation        `toml:"expect"`
	Tags      map[string]literal `toml:"tags"`
}

// planned is one case.
type planned struct {
	// variants holds it as each of the drafter's variants has it.
	variants []record.Case
	tags     map[string]string
}

// columns are those that fill the key of their name, where the template leaves it out.
var columns = []string{
	"name", "args", "stdin", "stdin_file", "env", "exit", "stdout", "stdout_file", "stdout_matches", "stderr", "stderr_matches",
}

// eachCase visits the cases that a template gives, in order. It holds one at a time.
func (p *drafter) eachCase(t *template, visit func(planned) error) error {
	count, unused := 0, slices.Clone(t.Ignore)
	expand := func(fallback string, given []variable) error {
		return t.Matrix.each(given, func(v *values) error {
			c, err := p.fillCase(t, v, fallback)
			if count++; err != nil {
				return err
			}
			unused = slices.DeleteFunc(unused, v.took)
			return visit(c)
		})
	}
	var err error
	switch {
	case t.Table != "" && t.Glob != "":
		return errors.New("a [[case]] takes a table or a glob, not both")
	case t.Table != "":
		err = p.eachRow(t.Table, expand)
		p.UseTable(t.Table, unused)
	case t.Glob != "":
		err = p.eachMatch(t.Glob, expand)
	default:
		err = expand("", nil)
	}
	if err == nil && count == 0 {
		return fmt.Errorf("%s gives no case: a glob must match a file, and a table needs a row beneath its column names", t.Table+t.Glob)
	}
	return err
}

// eachRow visits a table's rows, each with a name that counts rows and so survives empty lines.
func (p *drafter) eachRow(table string, visit func(name string, variables []variable) error) error {
	if info, err := os.Stat(p.Path(table)); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("the table %s is not a regular file", table)
	}
	stem := []byte(strings.TrimSuffix(filepath.Base(table), filepath.Ext(table)) + "-")
	stem, rows := slices.Grow(stem, 20), 0 // with room for the count
	var variables []variable
	return userfile.ReadTable(p.Path(table), func(_ int, row []userfile.Cell) error {
		variables = variables[:0]
		for _, cell := range row {
			members := []userfile.Cell{cell}
			// A row may have the very form of a [[case]].
			if cell.Column == "expect" && strings.HasPrefix(cell.Text, "{") {
				if inner, err := userfile.Members([]byte(cell.Text)); err == nil {
					members = inner
					variables = append(variables, variable{name: cell.Column, text: cell.Text, optional: true})
				}
			}
			for _, member := range members {
				variables = append(variables, variable{name: member.Column, text: member.Text})
			}
		}
		rows++
		return visit(string(strconv.AppendInt(stem, int64(rows), 10)), variables)
	})
}

// lookup is the template's text filled in, or else the variable of that name.
func (v *values) lookup(name string, text *string, fill func(string) string) (value string, found bool) {
	if text != nil {
		return fill(*text), true
	}
	return v.column(name)
}

// field is lookup with nil for none.
func (v *values) field(name string, text *string, fill func(string) string) *string {
	if value, found := v.lookup(name, text, fill); found {
		return new(value) // &value would be allocated for every column that is absent too
	}
	return nil
}

// text is lookup where an empty text means none.
func (v *values) text(name string, text *string) string {
	value, _ := v.lookup(name, text, v.fill)
	return value
}

// newVariants uses the memory of a case that has been stored, if there is one.
func (p *drafter) newVariants() []record.Case {
	last := len(p.stored) - 1
	if last < 0 {
		return make([]record.Case, len(p.variants))
	}
	variants := p.stored[last].variants
	p.stored = p.stored[:last]
	clear(variants)
	return variants
}

func (p *drafter) fillCase(t *template, v *values, fallback string) (planned, error) {
	v.ignored = t.Ignore
	filled := planned{variants: p.newVariants()}
	c := &filled.variants[0]
	c.Name, c.Args, c.Env = t.fillName(v, fallback), t.fillArgs(v), t.fillEnv(v)
	c.Stdin = record.Bytes(v.text("stdin", t.Stdin))
	t.fillOutputs(v, c)
	if name := v.text("stdin_file", t.StdinFile); name != "" {
		input, entry, err := p.inputFile(name)
		if err != nil {
			v.fail("stdin_file: %w", err)
		} else if c.Stdin != "" {
			v.fail("a case takes stdin or stdin_file, not both")
		}
		c.StdinFile = path.Join(input, string(entry.Path))
	}
	if t.Glob != "" && t.Args == nil && t.StdinFile == nil {
		c.Args = []string{v.fill("{path}")}
	}
	filled.tags = p.fillTags(t.Tags, t.Matrix, v)
	for i := 1; i < len(filled.variants); i++ {
		filled.variants[i] = *c
		filled.variants[i].Outputs = slices.Clone(c.Outputs)
	}
	for i := range filled.variants {
		expect := t.Expect.over(&p.variants[i].expect, v)
		p.fillExpectation(&expect, v, &filled.variants[i])
	}
	if err := v.finish(); err != nil {
		return filled, err
	}
	if c.Name == "" || len(c.Name) > maxNameBytes {
		return filled, fmt.Errorf("a case needs a name of 1 to %d bytes", maxNameBytes)
	}
	for i := range filled.variants {
		if err := p.declareOutputs(&filled.variants[i]); err != nil {
			return filled, err
		}
	}
	return filled, checkProcess(c.Args, c.Env)
}

// fillName adds the matrix's parameters to a name that has no placeholder to tell its cases apart.
func (t *template) fillName(v *values, fallback string) string {
	name, found := v.lookup("name", t.Name, v.fill)
	switch {
	case !found:
		return t.Matrix.describe(fallback, v)
	case t.Name == nil:
		return t.Matrix.describe(strings.TrimSpace(name), v)
	case name == *t.Name && fallback != "":
		return t.Matrix.describe(name+"/"+fallback, v)
	case name == *t.Name:
		return t.Matrix.describe(name, v)
	}
	return name
}

func (t *template) fillArgs(v *values) (args []string) {
	if t.Args != nil {
		return v.fillList(t.Args)
	}
	text, _ := v.column("args")
	if !strings.ContainsAny(text, `"'\`) && !strings.HasPrefix(strings.TrimSpace(text), "[") {
		return strings.Fields(text)
	}
	if json.Unmarshal([]byte(text), &args) != nil {
		v.fail(`args %.80q must be plain words, or a JSON list of strings like ["-n", "two words"]; no shell reads it`, text)
	}
	return args
}

func (t *template) fillEnv(v *values) map[string]string {
	env := v.fillMap(t.Env)
	if t.Table == "" {
		return env
	}
	if text, _ := v.column("env"); text != "" {
		var own map[string]string
		if json.Unmarshal([]byte(text), &own) != nil || own == nil {
			v.fail(`env %.80q must be a JSON object of strings, like {"MODE": "fast"}; or list the column in ignore`, text)
			return nil
		}
		maps.Copy(own, env)
		return own
	}
	return env
}
