package report

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/oracle/record"
)

const (
	// A chunk is small enough to be parsed between two frames.
	chunkRows  = 1000
	chunkBytes = 1 << 20
	// plainBytes of details stay uncompressed, so that a small report can be read and searched as a file.
	plainBytes = 1 << 20
	// maxTextBytes is how much of one stream, file or message is shown. It is a multiple of 4, to cut base64 cleanly.
	maxTextBytes = 64 << 10
	previewBytes = 100
)

// data turns rows into the page's data blocks. Each chunk of rows gives two: an
// index, which the table loads whole, and details, which wait until a row is opened.
type data struct {
	blocks []template.HTML

	index   [][]any
	details chunk
	// positions finds a value in details.Values, where a failed build's output stands once for all its cases.
	positions   map[string]int
	size, plain int
	zip         *gzip.Writer
}

type chunk struct {
	// Rows holds three positions in Values for each row: its record, what was expected, and its kind's detail.
	Rows   [][3]int         `json:"rows"`
	Values []jsontext.Value `json:"values"`
}

type shownRun struct {
	ExitCode  *int64             `json:"exit_code,omitzero"`
	Signal    *int64             `json:"signal,omitzero"`
	Started   *string            `json:"started,omitzero"`
	CPUNS     *int64             `json:"cpu_ns,omitzero"`
	PeakBytes *int64             `json:"peak_bytes,omitzero"`
	Stdout    any                `json:"stdout"`
	Stderr    any                `json:"stderr"`
	Note      string             `json:"note,omitzero"`
	Proposed  bool               `json:"proposed,omitzero"`
	Files     []shownFile        `json:"files,omitzero"`
	Model     *record.ModelCalls `json:"model,omitzero"`
}

func newData() *data {
	return &data{positions: map[string]int{}, zip: gzip.NewWriter(io.Discard)}
}

func (d *data) add(row *evidence.Row) error {
	shown, err := recordOf(row)
	if err != nil {
		return err
	}
	var positions [3]int
	for i, value := range [...]any{shown, row.Expected, row.Detail} {
		if positions[i], err = d.store(value); err != nil {
			return fmt.Errorf("case %q: %w", row.Case, err)
		}
	}
	name, severity, gist := row.Case, "", gistOf(row)
	if f := findingOf(row); f != nil {
		name, severity, gist = fmt.Sprintf("%s:%d", f.File, f.Line), f.Severity, f.Message
	}
	gist = strings.ToValidUTF8(strings.TrimSpace(gist[:min(len(gist), previewBytes)]), "\uFFFD")
	d.index = append(d.index, []any{name, row.Role, row.Status, row.Reason, row.Class, row.Group, severity, row.ElapsedNS, strings.Clone(gist)})
	if d.details.Rows = append(d.details.Rows, positions); len(d.index) < chunkRows && d.size < chunkBytes {
		return nil
	}
	return d.flush()
}

func (d *data) store(value any) (int, error) {
	encoded, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err == nil && len(encoded) > maxTextBytes {
		encoded, err = cutLongTexts(encoded)
	}
	position, stored := d.positions[string(encoded)]
	if !stored {
		position, d.size = len(d.details.Values), d.size+len(encoded)
		d.details.Values, d.positions[string(encoded)] = append(d.details.Values, encoded), position
	}
	return position, err
}

// cutLongTexts replaces each long string with {"cut": its start, "length": its whole length}.
func cutLongTexts(encoded []byte) ([]byte, error) {
	var out bytes.Buffer
	decoder, encoder := jsontext.NewDecoder(bytes.NewBuffer(encoded)), jsontext.NewEncoder(&out)
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return out.Bytes(), nil
		} else if err != nil {
			return nil, err
		}
		within, read := decoder.StackIndex(decoder.StackDepth())
		if isName := within == '{' && read%2 == 1; token.Kind() == '"' && !isName && len(token.String()) > maxTextBytes {
			text := token.String()
			err = json.MarshalEncode(encoder, cutText{strings.ToValidUTF8(text[:maxTextBytes], ""), int64(len(text))})
		} else {
			err = encoder.WriteToken(token)
		}
		if err != nil {
			return nil, err
		}
	}
}

// flush ends a chunk. Neither JSON escaped for HTML nor base64 holds a "<", so no text can end its block.
func (d *data) flush() error {
	if len(d.index) == 0 {
		return nil
	}
	safe := json.JoinOptions(jsontext.EscapeForHTML(true), jsontext.AllowInvalidUTF8(true))
	index, err := json.Marshal(d.index, safe)
	if err != nil {
		return err
	}
	details, err := json.Marshal(d.details, safe)
	if err != nil {
		return err
	}
	mediaType := "application/json"
	if d.plain += len(details); d.plain > plainBytes {
		var zipped bytes.Buffer
		d.zip.Reset(&zipped)
		_, _ = d.zip.Write(details) // a buffer takes everything
		_ = d.zip.Close()
		mediaType, details = "application/gzip", base64.StdEncoding.AppendEncode(nil, zipped.Bytes())
	}
	d.blocks = append(d.blocks, template.HTML(fmt.Sprintf(
		"<script type=\"application/json\" class=\"index\">%s</script>\n<script type=\"%s\" class=\"details\">%s</script>\n", index, mediaType, details)))
	d.index, d.details, d.size = nil, chunk{}, 0
	clear(d.positions)
	return nil
}

// finding is what the table and the charts show of an audit's row.
type finding struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Severity string `json:"severity"`
	Message  string `json:"message"`
}

// findingOf returns nil for a row that is no finding.
func findingOf(row *evidence.Row) *finding {
	if row.Detail == nil || row.BlockedBy() != nil {
		return nil
	}
	f := new(finding)
	encoded, err := json.Marshal(row.Detail, jsontext.AllowInvalidUTF8(true))
	if err != nil || json.Unmarshal(encoded, f) != nil || f.Severity == "" {
		return nil
	}
	return f
}
