package eval

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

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
}

// ParseExpected reads a TOML file of [[fault]] and [[safe]] tables.
func ParseExpected(data []byte) (*Truth, error) {
	var file struct {
		Fault []Label `toml:"fault"`
		Safe  []Label `toml:"safe"`
	}
	if err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&file); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			err = fmt.Errorf("line %d: %w", line, at)
		}
		return nil, fmt.Errorf("%w; write [[fault]] and [[safe]] tables with file, cwe and, if you like, line", err)
	}
	truth := &Truth{}
	for i, label := range append(file.Fault, file.Safe...) {
		if label.File == "" || label.CWE < 1 || label.Line < 0 {
			return nil, fmt.Errorf("the table for %q needs a file, a cwe and no negative line", label.File)
		}
		label.File = path.Clean(strings.ReplaceAll(label.File, `\`, "/"))
		label.Real, label.Category = i < len(file.Fault), "CWE-"+strconv.Itoa(label.CWE)
		truth.Labels = append(truth.Labels, label)
	}
	return truth, truth.check()
}

// ParseTable reads rows of name, category, true or false, and CWE, as the OWASP Benchmark writes them.
func ParseTable(data []byte) (*Truth, error) {
	reader := csv.NewReader(bytes.NewReader(data))
	reader.Comment, reader.FieldsPerRecord, reader.TrimLeadingSpace = '#', -1, true
	truth := &Truth{byName: true}
	for {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return truth, truth.check()
		} else if err != nil {
			return nil, err
		}
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
		// A spreadsheet quotes the comment that heads the file, and pads empty rows.
		if strings.HasPrefix(row[0], "#") || strings.Join(row, "") == "" {
			continue
		}
		label, ok := parseRow(row)
		if !ok {
			line, _ := reader.FieldPos(0)
			return nil, fmt.Errorf("line %d: %.80q is not NAME,CATEGORY,true|false,CWE with commas between; start a heading with #", line, strings.Join(row, ","))
		}
		truth.Labels = append(truth.Labels, label)
	}
}

func parseRow(row []string) (Label, bool) {
	if len(row) < 4 {
		return Label{}, false
	}
	isReal, badTruth := strconv.ParseBool(row[2])
	cwe, badCWE := strconv.Atoi(row[3])
	return Label{File: row[0], Category: row[1], Real: isReal, CWE: cwe}, row[0] != "" && badTruth == nil && badCWE == nil && cwe > 0
}

func (t *Truth) check() error {
	if len(t.Labels) == 0 {
		return errors.New("it holds no label")
	}
	seen, categories := map[Label]bool{}, map[int]string{}
	for _, label := range t.Labels {
		place := Label{File: label.File, Line: label.Line, CWE: label.CWE}
		if seen[place] {
			return fmt.Errorf("%q is labelled twice for CWE-%d; remove one", label.File, label.CWE)
		}
		// A misspelt category would count as one more in the mean.
		if first, named := categories[label.CWE]; named && first != label.Category {
			return fmt.Errorf("CWE-%d is in the category %q and, for %q, in %q; spell it one way", label.CWE, first, label.File, label.Category)
		}
		seen[place], categories[label.CWE] = true, label.Category
	}
	return nil
}
