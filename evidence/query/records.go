package query

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/custody/custody/evidence/query/internal/engine"
	"github.com/custody/custody/transports/lazy"
)

// outputRecord is one line of an output, as JSON. That is "" for a line that cannot be read.
type outputRecord struct {
	file string
	line int
	json string
}

var recordFields = []field[*outputRecord]{
	text("file", func(r *outputRecord) string { return r.file }),
	integer("line", func(r *outputRecord) int { return r.line }),
	measured(optionalText("json", func(r *outputRecord) string { return r.json })),
}

// readRecords passes on each record of an output, or nil for a line that should be one and is not.
type readRecords func(r io.Reader, yield func(line int, json []byte) error) error

// recordReader is nil for a file that holds no records.
func recordReader(name string) readRecords {
	switch strings.ToLower(path.Ext(name)) {
	case ".jsonl", ".ndjson":
		return lineRecords
	case ".json":
		return documentRecords
	case ".csv", ".tsv":
		return tableRecords
	}
	return nil
}

func (l *loader) addRecords(run int32, from output, read readRecords) error {
	r := &outputRecord{file: from.path}
	err := from.read(func(content io.Reader) error {
		return read(content, func(line int, json []byte) error {
			r.line, r.json = line, string(json)
			l.records.addOf(run, r)
			return l.records.check()
		})
	})
	if _, isLimit := errors.AsType[*LimitError](err); err == nil || isLimit {
		return err
	}
	l.records.addUnread(run, from, err)
	return nil
}

// decoded follows a byte order mark, as spreadsheets and PowerShell write one.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// eachLine passes on the lines that are not blank, without the space around them.
func eachLine(r io.Reader, visit func(number int, line []byte) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 512), engine.MaxValueBytes)
	for number := 1; lines.Scan(); number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := visit(number, line); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errTooLarge
	}
	return lines.Err()
}

// stringOrNaN finds, outside strings, the words that Python writes for what JSON has no number for.
var stringOrNaN = lazy.Regexp(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// strictJSON puts null for those words.
func strictJSON(text []byte) []byte {
	if !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Infinity")) {
		return text
	}
	return stringOrNaN().ReplaceAllFunc(text, func(found []byte) []byte {
		if found[0] == '"' {
			return found
		}
		return []byte("null")
	})
}

// asJSON is the text as strict JSON, or nil.
func asJSON(text []byte) []byte {
	if jsontext.Value(text).IsValid(lenient) {
		return text
	}
	text = strictJSON(text)
	if jsontext.Value(text).IsValid(lenient) {
		return text
	}
	return nil
}

func lineRecords(r io.Reader, yield func(int, []byte) error) error {
	return eachLine(decoded(r), func(number int, line []byte) error { return yield(number, asJSON(line)) })
}

// printedRecords takes the objects and arrays from among whatever else a program prints.
func printedRecords(r io.Reader, yield func(int, []byte) error) error {
	return eachLine(r, func(number int, line []byte) error {
		line = bytes.TrimSpace(line[bytes.LastIndexByte(line, '\r')+1:]) // what a progress bar left standing
		if line[0] != '{' && line[0] != '[' {
			return nil
		}
		if json := asJSON(line); json != nil {
			return yield(number, json)
		}
		return nil
	})
}

// documentRecords takes a whole file, or its lines where JSON Lines was saved as .json.
func documentRecords(r io.Reader, yield func(int, []byte) error) error {
	text, err := readValue(decoded(r))
	if err != nil {
		return err
	}
	whole := asJSON(bytes.TrimSpace(text))
	if first, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n")); whole == nil && asJSON(first) != nil {
		return lineRecords(bytes.NewReader(text), yield)
	}
	return yield(1, whole)
}

// separatorOf is the first of a tab, a comma and a semicolon that the line of names has.
func separatorOf(table *bufio.Reader) rune {
	start, _ := table.Peek(table.Size())
	names, _, _ := bytes.Cut(bytes.TrimLeft(start, "\r\n"), []byte("\n"))
	for _, separator := range "\t,;" {
		if bytes.ContainsRune(names, separator) {
			return separator
		}
	}
	return ','
}

// tableRecords makes each row an object, with the names of the first.
func tableRecords(r io.Reader, yield func(int, []byte) error) error {
	table := bufio.NewReader(decoded(r))
	// The CSV reader has no limit of its own on one row.
	bounded := &io.LimitedReader{R: table}
	rows := csv.NewReader(bounded)
	rows.Comma, rows.LazyQuotes, rows.FieldsPerRecord = separatorOf(table), true, -1
	rows.TrimLeadingSpace = rows.Comma != '\t'
	var names []string
	for {
		bounded.N = engine.MaxValueBytes
		fields, err := rows.Read()
		switch {
		case bounded.N == 0:
			return errTooLarge
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case names == nil:
			names = uniqueNames(fields, strings.Clone)
			continue
		}
		var object []byte
		if len(fields) == len(names) {
			object = appendObject(nil, names, func(json []byte, i int) []byte { return appendField(json, fields[i]) })
		}
		line, _ := rows.FieldPos(0)
		if err := yield(line, object); err != nil {
			return err
		}
	}
}

func appendField(json []byte, field string) []byte {
	value := jsontext.Value(strings.TrimSpace(field))
	switch {
	case len(value) == 0 || bytes.EqualFold(value, []byte("nan")) || string(value) == "NA":
		return appendCell(json, nil)
	case value.Kind() == '0' && value.IsValid():
		return append(json, value...)
	}
	return appendCell(json, field)
}
