package claims

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/transports/userfile"
)

// Pinned is a receipt that Pin wrote.
type Pinned struct {
	Name string
	// Old is the pin that it replaced, if any.
	Old, New ledger.Digest
}

// Pin writes each piece of evidence's receipt into the file, and leaves its
// comments and layout as they are. Unless all are sealed and verify, it writes nothing.
func (f *File) Pin() ([]Pinned, error) {
	if f.paper != nil {
		return nil, fmt.Errorf("%s is a paper's bundle, whose evidence is pinned already", f.path)
	}
	var pins []Pinned
	var settings []setting
	for _, name := range slices.Sorted(maps.Keys(f.doc.Evidence)) {
		line := f.doc.Evidence[name]
		found := f.examine(name, evidenceLine{Path: line.Path}, nil)
		if found.Receipt == "" {
			return nil, f.toml.Errorf("evidence."+name, "nothing was pinned: evidence %s: %s", name, found.Problem)
		}
		if old := ledger.Digest(line.Receipt); old != found.Receipt {
			pins = append(pins, Pinned{name, old, found.Receipt})
			settings = append(settings, setting{name, "receipt", string(found.Receipt)})
		}
	}
	if len(pins) == 0 {
		return nil, nil
	}
	text := withSettings(f.toml.Text, settings)
	pinned, err := parse(userfile.TOML{Name: f.toml.Name, Text: text})
	if err != nil {
		return nil, fmt.Errorf("nothing was pinned, since the result would not be valid: %w", err)
	}
	saved, err := os.ReadFile(f.toml.Name)
	if err == nil {
		err = userfile.Write(f.toml.Name, withLineEndsOf(saved, text))
	}
	if err != nil {
		return nil, err
	}
	f.toml, f.doc.Evidence = pinned.toml, pinned.doc.Evidence
	return pins, nil
}

func withLineEndsOf(model, text []byte) []byte {
	if bytes.Contains(model, []byte("\r\n")) {
		return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	return text
}

// place is where a key and its value stand in a TOML text.
type place struct {
	// A dotted key begins at start, and its last part at last.
	start, last, value, end int
	inline                  bool
}

// setting is a key of a line of [evidence], and the text that it is to have.
type setting struct{ evidence, key, text string }

func withSettings(text []byte, settings []setting) []byte {
	type edit struct {
		from, to int
		text     string
	}
	places := evidencePlaces(text)
	var edits []edit
	for _, s := range settings {
		quoted := strconv.Quote(s.text)
		if old, has := places["evidence."+s.evidence+"."+s.key]; has {
			edits = append(edits, edit{old.value, old.end, quoted})
			continue
		}
		path := places["evidence."+s.evidence+".path"]
		pair := string(text[path.start:path.last]) + s.key + " = " + quoted
		if path.inline {
			edits = append(edits, edit{path.end, path.end, ", " + pair})
			continue
		}
		rest, _, _ := bytes.Cut(text[path.end:], []byte("\n"))
		indent := text[bytes.LastIndexByte(text[:path.start], '\n')+1 : path.start]
		edits = append(edits, edit{path.end + len(rest), path.end + len(rest), "\n" + string(indent) + pair})
	}
	slices.SortFunc(edits, func(a, b edit) int { return a.from - b.from })
	var out []byte
	done := 0
	for _, e := range edits {
		out, done = append(append(out, text[done:e.from]...), e.text...), e.to
	}
	return append(out, text[done:]...)
}

// evidencePlaces finds the strings under [evidence] by their full keys, however the tables are spelled.
func evidencePlaces(text []byte) map[string]place {
	places := map[string]place{}
	var visit func(table []string, pair *unstable.Node, inline bool)
	visit = func(table []string, pair *unstable.Node, inline bool) {
		key, at := keyOf(table, pair)
		switch value := pair.Value(); {
		case !strings.EqualFold(key[0], "evidence"):
		case value.Kind == unstable.InlineTable:
			for children := value.Children(); children.Next(); {
				visit(key, children.Node(), true)
			}
		case len(key) == 3: // the decoder ignores the case of field names
			at.value, at.end, at.inline = int(value.Raw.Offset), int(value.Raw.Offset+value.Raw.Length), inline
			places["evidence."+key[1]+"."+strings.ToLower(key[2])] = at
		}
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset(text); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			visit(table, node, false)
		} else {
			table, _ = keyOf(nil, node)
		}
	}
	return places
}

func keyOf(table []string, node *unstable.Node) (key []string, at place) {
	key = slices.Clone(table)
	for parts := node.Key(); parts.Next(); {
		at.last = int(parts.Node().Raw.Offset)
		if len(key) == len(table) {
			at.start = at.last
		}
		key = append(key, string(parts.Node().Data))
	}
	return key, at
}
