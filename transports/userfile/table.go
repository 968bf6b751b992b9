package userfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/custody/custody/transports/lazy"
)

// maxRowBytes bounds one row of a table, so that an unclosed quote cannot take the whole file.
const maxRowBytes = 8 << 20

var (
	errLongRow = fmt.Errorf("a row is longer than the limit of %d MiB; is a quote left open?", maxRowBytes>>20)
	errNotUTF8 = errors.New("not UTF-8 text; save the file as UTF-8")
)

// Cell is one value of a table's row. A JSON value other than a string is its JSON text.
type Cell struct {
	Column, Text string
}

// ReadTable streams the rows of a CSV or JSON Lines file, which it tells by the
// name's ending. It leaves out empty rows and JSON's nulls, and never
// reinterprets a cell. It puts the file and the line before an error from visit,
// which may keep a row's cells but not the row.
func ReadTable(path string, visit func(line int, row []Cell) error) error {
	read, known := map[string]tableReader{
		".csv": readCSV, ".tsv": readCSV, ".txt": readCSV, ".jsonl": readJSONLines, ".ndjson": readJSONLines,
	}[strings.ToLower(filepath.Ext(path))]
	if !known {
		return fmt.Errorf("%s: a table's name must end in .csv, .tsv, .txt, .jsonl or .ndjson; export it as CSV or JSON Lines", path)
	}
	return withTableText(path, func(text *tableText) (int, error) { return read(text, visit) })
}

// ReadRecords is ReadTable for a CSV file whose columns go by their place. It
// trims each cell, and leaves out the rows that start with #.
func ReadRecords(path string, visit func(line int, record []string) error) error {
	return withTableText(path, func(text *tableText) (int, error) {
		records := csv.NewReader(text.Reader)
		records.Comma, records.Comment = separator(leadingComments().ReplaceAllString(string(text.start()), "")), '#'
		return eachRecord(text, records, func(line int, record []string) error {
			for i := range record {
				record[i] = strings.TrimSpace(record[i])
			}
			if strings.HasPrefix(record[0], "#") { // a spreadsheet may have quoted it
				return nil
			}
			return visit(line, record)
		})
	})
}

var leadingComments = lazy.Regexp(`^(\s*"?#.*\n)+`)

func withTableText(path string, read func(*tableText) (line int, err error)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	bounded := &io.LimitedReader{R: transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder())), N: maxRowBytes}
	text := &tableText{bufio.NewReaderSize(bounded, 64<<10), bounded}
	if err := checkLineEnds(path, text.start()); err != nil {
		return err
	}
	if line, err := read(text); err != nil {
		return fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return nil
}

// tableText is a table's text, which seems to end once a row has passed the limit.
type tableText struct {
	*bufio.Reader
	bounded *io.LimitedReader
}

func (t *tableText) beginRow()     { t.bounded.N = maxRowBytes }
func (t *tableText) tooLong() bool { return t.bounded.N <= 0 }

func (t *tableText) start() []byte {
	start, _ := t.Peek(t.Size()) // a later read meets any error again
	return start
}

// tableReader returns the line at which it failed.
type tableReader func(text *tableText, visit func(line int, row []Cell) error) (line int, err error)

func isText(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

func readJSONLines(text *tableText, visit func(int, []Cell) error) (line int, err error) {
	for line = 1; ; line++ {
		text.beginRow()
		object, readErr := text.ReadBytes('\n')
		if text.tooLong() {
			return line, errLongRow
		} else if readErr != nil && !errors.Is(readErr, io.EOF) {
			return line, readErr
		}
		if object = bytes.TrimSpace(object); len(object) > 0 {
			var row []Cell
			if row, err = Members(object); err == nil {
				err = visit(line, row)
			}
		}
		if err != nil || readErr != nil {
			return line, err
		}
	}
}

// Members returns a JSON object's members as cells, by name.
func Members(object []byte) ([]Cell, error) {
	const advice = "write one JSON object on each line"
	var members map[string]jsontext.Value
	if !utf8.Valid(object) || bytes.IndexByte(object, 0) >= 0 {
		return nil, errNotUTF8
	}
	if jsontext.Value(object).Kind() != '{' {
		return nil, fmt.Errorf("%.40q is no JSON object; %s", object, advice)
	}
	if err := json.Unmarshal(object, &members); err != nil {
		return nil, fmt.Errorf("not valid JSON (%w); %s", err, advice)
	}
	row := make([]Cell, 0, len(members))
	for name, value := range members {
		if value.Kind() == 'n' {
			continue
		}
		if value.Kind() == '"' {
			value, _ = jsontext.AppendUnquote(nil, value) // Unmarshal has checked it
		}
		row = append(row, Cell{name, string(value)})
	}
	slices.SortFunc(row, func(a, b Cell) int { return strings.Compare(a.Column, b.Column) })
	return row, nil
}

func readCSV(text *tableText, visit func(int, []Cell) error) (line int, err error) {
	records := csv.NewReader(text.Reader)
	records.Comma = separator(string(text.start()))
	var columns *heading
	return eachRecord(text, records, func(line int, record []string) (err error) {
		if columns == nil {
			columns, err = newHeading(line, record)
			return err
		}
		row, err := columns.name(record)
		if err != nil {
			return err
		}
		return visit(line, row)
	})
}

// eachRecord leaves out empty rows, and the line by which Excel is told the separator.
func eachRecord(text *tableText, records *csv.Reader, visit func(int, []string) error) (line int, err error) {
	records.FieldsPerRecord, records.ReuseRecord = -1, true
	for begun := false; ; {
		text.beginRow()
		record, err := records.Read()
		malformed, isMalformed := errors.AsType[*csv.ParseError](err)
		switch {
		case text.tooLong():
			return line + 1, errLongRow
		case isMalformed:
			return malformed.StartLine, fmt.Errorf(`%w; put a cell that holds " in quotes, with nothing around them, and write its own as ""`, malformed.Err)
		case errors.Is(err, io.EOF):
			return line, nil
		case err != nil:
			return line + 1, err
		}
		line, _ = records.FieldPos(0)
		switch {
		case slices.ContainsFunc(record, func(cell string) bool { return !isText(cell) }):
			err = errNotUTF8
		case !slices.ContainsFunc(record, isFilled), !begun && strings.HasPrefix(record[0], "sep="):
		default:
			begun, err = true, visit(line, record)
		}
		if err != nil {
			return line, err
		}
	}
}

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

// separator is the one that the first line has most of, outside quotes.
func separator(start string) rune {
	first, _, _ := strings.Cut(strings.TrimLeft(start, " \r\n"), "\n")
	best, counts, quoted := ',', map[rune]int{}, false
	for _, r := range first {
		if r == '"' {
			quoted = !quoted
		}
		if !quoted && strings.ContainsRune(",;\t|", r) {
			if counts[r]++; counts[r] > counts[best] {
				best = r
			}
		}
	}
	return best
}

// heading is a CSV file's first row.
type heading struct {
	line  int
	names []string
	// padded says that the names have spaces around them, so the file's cells do too.
	padded bool
	// row is the memory of one row after another.
	row []Cell
}

func newHeading(line int, record []string) (*heading, error) {
	h, seen := &heading{line: line}, map[string]bool{}
	for _, cell := range record {
		name := strings.TrimSpace(cell)
		if name != "" && seen[strings.ToLower(name)] {
			return nil, fmt.Errorf("a second column is named %q; the first row must name the columns", name)
		}
		seen[strings.ToLower(name)] = true
		h.names, h.padded = append(h.names, name), h.padded || name != cell
	}
	return h, nil
}

func (h *heading) name(record []string) ([]Cell, error) {
	row := h.row[:0]
	for i := range max(len(record), len(h.names)) {
		named := i < len(h.names) && h.names[i] != ""
		switch {
		case named && i >= len(record):
			return nil, fmt.Errorf("the row has no cell for column %q; keep notes and totals out of the table", h.names[i])
		case named && h.padded:
			row = append(row, Cell{h.names[i], strings.Trim(record[i], " \t\u00a0")})
		case named:
			row = append(row, Cell{h.names[i], record[i]})
		case i < len(record) && isFilled(record[i]):
			return nil, fmt.Errorf("cell %d (%.40q) has no column name on line %d; the first row must name every column, with no title above it, and a cell that holds the separator needs quotes", i+1, record[i], h.line)
		}
	}
	h.row = row
	return row, nil
}
