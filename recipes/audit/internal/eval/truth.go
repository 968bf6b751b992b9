package eval

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/transports/userfile"
)

const maxExpectedBytes = 16 << 20

// Label is the truth about one place, or about a whole file.
type Label struct {
	// File is a path. In a label table it is a name with no folder and no extension.
	File string `toml:"file" json:"file"`
	Line int    `toml:"line" json:"line,omitzero"`
	CWE  int    `toml:"cwe"  json:"cwe"`

	Category string `toml:"-" json:"category"`
	Real     bool   `toml:"-" json:"real"`
}

// Truth is a set of labels.
type Truth struct {
	Labels []Label
	// byName is set for a label table, which names test cases and covers nothing outside them.
	byName bool

	// spans holds the true labels of a RealVuln file, which are scored in another way.
	spans []span

	places     map[Label]bool
	categories map[int]string // by CWE
}

// ReadTruth reads a label table, RealVuln's JSON or a TOML file, which it tells by the name's ending.
func ReadTruth(name string) (*Truth, error) {
	t := &Truth{places: map[Label]bool{}, categories: map[int]string{}}
	read := t.readExpected
	if t.byName = slices.Contains([]string{".csv", ".tsv", ".txt"}, strings.ToLower(filepath.Ext(name))); t.byName {
		read = t.readTable
	}
	if strings.EqualFold(filepath.Ext(name), ".json") {
		read = t.readSpans
	}
	if err := read(name); err != nil {
		return nil, err
	}
	if len(t.Labels) == 0 {
		return nil, fmt.Errorf("%s holds no label", name)
	}
	return t, nil
}

// readExpected reads [[fault]] and [[safe]] tables.
func (t *Truth) readExpected(name string) error {
	text, err := userfile.Read(name, maxExpectedBytes)
	if err != nil {
		return err
	}
	var tables struct {
		Fault []Label `toml:"fault"`
		Safe  []Label `toml:"safe"`
	}
	file := userfile.TOML{Name: name, Text: text}
	if err := file.Decode(&tables); err != nil {
		return fmt.Errorf("%w; write [[fault]] and [[safe]] tables with file, cwe and, if you like, line", err)
	}
	for i, label := range slices.Concat(tables.Fault, tables.Safe) {
		key := fmt.Sprint("fault.", i)
		if label.Real = i < len(tables.Fault); !label.Real {
			key = fmt.Sprint("safe.", i-len(tables.Fault))
		}
		if label.File == "" || label.CWE < 1 || label.Line < 0 {
			return file.Errorf(key, "the table needs a file, a cwe and no negative line")
		}
		label.File, label.Category = path.Clean(strings.ReplaceAll(label.File, `\`, "/")), "CWE-"+strconv.Itoa(label.CWE)
		if err := t.add(label); err != nil {
			return file.Errorf(key, "%w", err)
		}
	}
	return nil
}

// readTable reads rows of name, category, true or false, and CWE, as the OWASP Benchmark writes them.
func (t *Truth) readTable(name string) error {
	rows := 0
	return userfile.ReadRecords(name, func(_ int, row []string) error {
		rows++
		if len(row) >= 4 {
			isReal, badTruth := strconv.ParseBool(row[2])
			cwe, badCWE := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(strings.ToUpper(row[3]), "CWE-"), ".0"))
			switch {
			case row[0] != "" && badTruth == nil && badCWE == nil && cwe > 0:
				return t.add(Label{File: row[0], Category: row[1], Real: isReal, CWE: cwe})
			case rows == 1 && strings.EqualFold(row[3], "cwe"): // a heading with no #
				return nil
			}
		}
		return fmt.Errorf("the cells %.40q are not NAME, CATEGORY, true or false, and a CWE's number; start a heading or a note with #", row[:min(len(row), 4)])
	})
}

func (t *Truth) add(label Label) error {
	place := Label{File: label.File, Line: label.Line, CWE: label.CWE}
	if t.places[place] {
		return fmt.Errorf("%q is labelled twice for CWE-%d; remove one", label.File, label.CWE)
	}
	// A misspelt category would count as one more in the mean.
	if first, named := t.categories[label.CWE]; named && first != label.Category {
		return fmt.Errorf("CWE-%d is in the category %q and, for %q, in %q; spell it one way", label.CWE, first, label.File, label.Category)
	}
	t.Labels, t.places[place], t.categories[label.CWE] = append(t.Labels, label), true, label.Category
	return nil
}
