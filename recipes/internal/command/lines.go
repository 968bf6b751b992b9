package command

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/oracle/record"
)

// appendCase appends a line of a case table.
func appendCase(table []byte, c *record.Case) ([]byte, error) {
	if line, isPlain := appendPlainCase(table, c); isPlain {
		return line, nil
	}
	line, err := json.Marshal(new(*c), json.Deterministic(true)) // a copy, so that only such cases go to the heap
	if err != nil {
		return nil, fmt.Errorf("case %q: %w", c.Name, err)
	}
	return append(append(table, line...), '\n'), nil
}

// appendPlainCase spells the usual case as the library does, in a fifth of its time. That is most of planning a large table.
func appendPlainCase(line []byte, c *record.Case) (_ []byte, isPlain bool) {
	const longestText = 4096 // a longer one may need base64
	lists := len(c.Checks) + len(c.Env) + len(c.Outputs) + len(c.Expect.OtherExits)
	if lists > 0 || c.Keep.DigestOnly != nil || c.Keep.Uncompared != nil || c.Keep.Written || c.StdinFile != "" || c.Expect.Stderr != nil {
		return nil, false
	}
	isPlain = true
	text := func(before, text string) {
		isPlain = isPlain && len(text) <= longestText && utf8.ValidString(text)
		line, _ = jsontext.AppendQuote(append(line, before...), text) // fails only on what is not UTF-8
	}
	line = append(line, '{')
	if len(c.Args) > 0 {
		text(`"args":[`, c.Args[0])
		for _, arg := range c.Args[1:] {
			text(",", arg)
		}
		line = append(line, "],"...)
	}
	switch expect := &c.Expect; {
	case expect.Exit != 0:
		line = strconv.AppendInt(append(line, `"expect":{"exit":`...), expect.Exit, 10)
		if expect.Stdout != nil {
			text(`,"stdout":`, string(*expect.Stdout))
		}
		line = append(line, "},"...)
	case expect.Stdout != nil:
		text(`"expect":{"stdout":`, string(*expect.Stdout))
		line = append(line, "},"...)
	}
	text(`"name":`, c.Name)
	if c.Stdin != "" {
		text(`,"stdin":`, string(c.Stdin))
	}
	return append(line, "}\n"...), isPlain
}
