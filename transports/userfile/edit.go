package userfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// String is a string value of a TOML text, with its place.
type String struct {
	// Key holds the parts of its key from the top, without the numbers of tables in lists.
	Key   []string
	Value string

	start, end int
	// keyStart is where its key begins, and nameStart the last part of that.
	keyStart, nameStart int
	inline              bool
}

// Is reports whether the key has these parts, in any case. A * stands for any one.
func (s String) Is(parts ...string) bool {
	return slices.EqualFunc(s.Key, parts, func(own, wanted string) bool { return wanted == "*" || strings.EqualFold(own, wanted) })
}

// Strings lists the string values in order. The text must be valid.
func (f TOML) Strings() (found []String) {
	var parser unstable.Parser
	parser.Reset(f.Text)
	var table []string
	for parser.NextExpression() {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.Table, unstable.ArrayTable:
			table = keyOf(expression, nil).Key
		case unstable.KeyValue:
			found = appendStrings(found, expression.Value(), keyOf(expression, table))
		}
	}
	return found
}

func keyOf(node *unstable.Node, within []string) String {
	s := String{Key: slices.Clone(within)}
	for parts := node.Key(); parts.Next(); {
		s.nameStart = int(parts.Node().Raw.Offset)
		if len(s.Key) == len(within) {
			s.keyStart = s.nameStart
		}
		s.Key = append(s.Key, string(parts.Node().Data))
	}
	return s
}

func appendStrings(found []String, value *unstable.Node, s String) []String {
	if value.Kind == unstable.String {
		s.Value, s.start, s.end = string(value.Data), int(value.Raw.Offset), int(value.Raw.Offset+value.Raw.Length)
		return append(found, s)
	}
	for children := value.Children(); children.Next(); {
		child, inner := children.Node(), s
		if child.Kind == unstable.KeyValue {
			child, inner = child.Value(), keyOf(child, s.Key)
			inner.inline = true
		}
		found = appendStrings(found, child, inner)
	}
	return found
}

// Edit replaces a part of a TOML text.
type Edit struct {
	start, end int
	text       string
}

// Set is the edit that gives the string another value.
func (s String) Set(value string) Edit { return Edit{s.start, s.end, Quote(value)} }

// AddBeside is the edit that gives the table of a key's own string another key.
func (f TOML) AddBeside(s String, name, value string) Edit {
	pair := string(f.Text[s.keyStart:s.nameStart]) + name + " = " + Quote(value)
	if s.inline {
		return Edit{s.end, s.end, ", " + pair}
	}
	return Edit{s.keyStart, s.keyStart, pair + "\n"}
}

// EditComments returns the edits that put each comment through change.
func (f TOML) EditComments(change func(string) string) (edits []Edit) {
	at := 0
	for _, s := range append(f.Strings(), String{start: len(f.Text), end: len(f.Text)}) {
		for line := range bytes.Lines(f.Text[at:s.start]) {
			if mark := bytes.IndexByte(line, '#'); mark >= 0 {
				comment := strings.TrimSuffix(string(line[mark:]), "\n")
				edits = append(edits, Edit{at + mark, at + mark + len(comment), change(comment)})
			}
			at += len(line)
		}
		at = s.end
	}
	return edits
}

// Apply returns the text after edits that do not overlap. All else stays as it was written.
func (f TOML) Apply(edits []Edit) (text []byte) {
	at := 0
	for _, edit := range slices.SortedStableFunc(slices.Values(edits), func(a, b Edit) int { return cmp.Compare(a.start, b.start) }) {
		text = append(text, f.Text[at:edit.start]...)
		text = append(text, edit.text...)
		at = edit.end
	}
	return append(text, f.Text[at:]...)
}

// Quote spells a TOML string.
func Quote(value string) string {
	var quoted strings.Builder
	for _, r := range value {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&quoted, `\u%04X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}
