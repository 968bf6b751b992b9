package command

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/oracle/record"
)

// appendCase appends a line of a case table. It spells the case as the
// library would, in a fifth of its time, which was most of planning a large table.
func appendCase(table []byte, c *record.Case) ([]byte, error) {
	l := line{text: append(table, '{')}
	if len(c.Args) > 0 {
		l.strings("args", c.Args)
	}
	if len(c.Checks) > 0 {
		l.open("checks", '[')
		for i := range c.Checks {
			l.check(&c.Checks[i])
		}
		l.close(']')
	}
	if len(c.Env) > 0 {
		l.open("env", '{')
		for _, name := range slices.Sorted(maps.Keys(c.Env)) {
			l.quote(name, ':')
			l.quote(c.Env[name], ',')
		}
		l.close('}')
	}
	l.expect(&c.Expect)
	l.keep(&c.Keep)
	l.key("name")
	l.quote(c.Name, ',')
	if len(c.Outputs) > 0 {
		l.strings("outputs", c.Outputs)
	}
	if c.Stdin != "" {
		l.bytes("stdin", &c.Stdin)
	}
	l.optional("stdin_file", c.StdinFile)
	l.close('}')
	if l.err != nil {
		return nil, fmt.Errorf("case %q: %w", c.Name, l.err)
	}
	l.text[len(l.text)-1] = '\n'
	return l.text, nil
}

// line is JSON under way. A comma follows each value, until close takes the last one back.
type line struct {
	text []byte
	err  error
}

func (l *line) expect(e *record.Expect) {
	if e.Exit == 0 && e.OtherExits == nil && e.Stderr == nil && e.Stdout == nil {
		return
	}
	l.open("expect", '{')
	if e.Exit != 0 {
		l.literal("exit", strconv.FormatInt(e.Exit, 10))
	}
	if len(e.OtherExits) > 0 {
		l.open("other_exits", '[')
		for _, code := range e.OtherExits {
			l.text = append(strconv.AppendInt(l.text, code, 10), ',')
		}
		l.close(']')
	}
	l.bytes("stderr", e.Stderr)
	l.bytes("stdout", e.Stdout)
	l.close('}')
}

func (l *line) keep(k *record.Keep) {
	if k.DigestOnly == nil && k.Uncompared == nil && !k.Written {
		return
	}
	l.open("keep", '{')
	l.strings("digest_only", k.DigestOnly)
	l.strings("uncompared", k.Uncompared)
	if k.Written {
		l.literal("written", "true")
	}
	l.close('}')
}

func (l *line) check(c *record.Check) {
	l.text = append(l.text, `{"of":`...)
	l.quote(c.Of, ',')
	l.bytes("equals", c.Equals)
	if c.Tolerance != (record.Tolerance{}) {
		l.open("tolerance", '{')
		l.literal("absolute", string(c.Tolerance.Absolute))
		l.literal("relative", string(c.Tolerance.Relative))
		l.close('}')
	}
	l.optional("matches", c.Matches)
	l.optional("digest", c.Digest)
	if c.JUnit {
		l.literal("junit", "true")
	}
	l.literal("min", string(c.Min))
	l.literal("max", string(c.Max))
	l.close('}')
}

func (l *line) key(key string) { l.text = append(append(append(l.text, '"'), key...), `":`...) }

func (l *line) open(key string, bracket byte) {
	l.key(key)
	l.text = append(l.text, bracket)
}

func (l *line) close(bracket byte) {
	if last := len(l.text) - 1; l.text[last] == ',' {
		l.text = l.text[:last]
	}
	l.text = append(l.text, bracket, ',')
}

func (l *line) quote(text string, then byte) {
	var err error
	l.text, err = jsontext.AppendQuote(l.text, text)
	l.text = append(l.text, then)
	l.err = cmp.Or(l.err, err)
}

// The members below are left out if they are empty, or nil.

func (l *line) literal(key, value string) {
	if value != "" {
		l.key(key)
		l.text = append(append(l.text, value...), ',')
	}
}

func (l *line) optional(key, text string) {
	if text != "" {
		l.key(key)
		l.quote(text, ',')
	}
}

func (l *line) bytes(key string, b *record.Bytes) {
	if b != nil {
		l.key(key)
		l.text = append(b.AppendJSON(l.text), ',')
	}
}

func (l *line) strings(key string, texts []string) {
	if texts != nil {
		l.open(key, '[')
		for _, text := range texts {
			l.quote(text, ',')
		}
		l.close(']')
	}
}
