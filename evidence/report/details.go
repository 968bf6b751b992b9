package report

import (
	"bytes"
	"encoding/base64"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/phrase"
)

const (
	// A chunk is small enough to be unpacked between two frames.
	chunkRows  = 2000
	chunkBytes = 1 << 20
	// maxPageBytes is what a page is cut to. Only its index of rows can take it beyond.
	maxPageBytes = 19_000_000
	// maxUnpackedBytes bounds what a search in the output makes the browser hold.
	maxUnpackedBytes = 96 << 20
	// Images are shown whole or not at all, in the order of the rows.
	maxImageBytes, maxImagesBytes = 2 << 20, 5 << 20
)

// allowance is how much of each text a page holds, for an urgent row and for any other.
type allowance struct{ urgent, other int }

// allowances are tried in order, until the page is small enough.
var allowances = []allowance{
	{shownBytes, shownBytes}, {shownBytes, 16 << 10}, {16 << 10, 4 << 10}, {8 << 10, 2 << 10}, {4 << 10, 512}, {2 << 10, 128}, {1 << 10, 0}, {256, 0}, {0, 0},
}

func (a allowance) of(c content) content {
	if c.Urgent {
		return c.within(a.urgent)
	}
	return c.within(a.other)
}

// need is the least allowance that leaves the content as it is.
func need(c content) allowance {
	longest, all := 0, 0
	var measure func([]block)
	measure = func(blocks []block) {
		for _, b := range blocks {
			longest, all = max(longest, b.Text.size()), all+b.size()
			measure(b.Blocks)
		}
	}
	measure(c.Blocks)
	limit := max(longest, (all+textsInRow-1)/textsInRow)
	if c.Urgent {
		return allowance{urgent: limit}
	}
	return allowance{other: limit}
}

func (a allowance) with(b allowance) allowance {
	return allowance{max(a.urgent, b.urgent), max(a.other, b.other)}
}

// details holds what opened rows show, packed. It stays within a page's size by cutting what it
// has already, so output of any length is read once and is never all in memory.
type details struct {
	Chunks []*packedChunk
	// Images are data URLs, by the order in which they came.
	Images []string

	allowed          int
	packed, unpacked int
	imageNumbers     map[string]int
	imageBytes       int
	imagesLeftOut    int
	zip              *gzip.Writer
}

// chunk is the details of some rows in a run. Rows that show the same share one content.
type chunk[Content any] struct {
	Rows     []chunkRow `json:"rows"`
	Contents []Content  `json:"contents"`
}

type chunkRow struct {
	Content  int     `json:"content"`
	ExitCode *int64  `json:"exit,omitzero"`
	Signal   *int64  `json:"signal,omitzero"`
	Started  *string `json:"started,omitzero"`
}

// openChunk is the one that a sheet is filling.
type openChunk struct {
	chunk[jsontext.Value]
	sheet, first int
	positions    map[string]int
	bytes        int
	cut          int
	need         allowance
}

type packedChunk struct {
	Sheet, First int
	Base64       string

	unpacked int
	// cut counts its rows that do not show all their output.
	cut int
	// need spares it the allowances that would cut nothing.
	need allowance
}

func newDetails() *details {
	return &details{imageNumbers: map[string]int{}, zip: gzip.NewWriter(io.Discard)}
}

var encoding = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

// add takes a sheet's next row. Its observation may be nil.
func (d *details) add(open *openChunk, o *record.Observation, c content) error {
	var row chunkRow
	if o != nil {
		row = chunkRow{ExitCode: o.ExitCode, Signal: o.Signal, Started: o.Started}
	}
	if err := open.add(row, allowances[d.allowed].of(c)); err != nil {
		return err
	}
	if len(open.Rows) < chunkRows && open.bytes < chunkBytes {
		return nil
	}
	return d.flush(open)
}

func (open *openChunk) add(row chunkRow, c content) error {
	encoded, err := json.Marshal(c, encoding)
	if err != nil {
		return err
	}
	if open.positions == nil {
		open.positions = map[string]int{}
	}
	position, stored := open.positions[string(encoded)]
	if !stored {
		position = len(open.Contents)
		open.positions[string(encoded)], open.Contents = position, append(open.Contents, encoded)
		open.bytes += len(encoded)
		open.need = open.need.with(need(c))
	}
	if c.Cut {
		open.cut++
	}
	row.Content = position
	open.Rows = append(open.Rows, row)
	return nil
}

func (d *details) flush(open *openChunk) error {
	if len(open.Rows) == 0 {
		return nil
	}
	if err := d.keep(open); err != nil {
		return err
	}
	*open = openChunk{sheet: open.sheet, first: open.first + len(open.Rows)}
	return d.fit(maxPageBytes)
}

func (d *details) keep(open *openChunk) error {
	packed, unpacked, err := d.pack(open.chunk)
	d.keepPacked(&packedChunk{open.sheet, open.first, packed, unpacked, open.cut, open.need})
	return err
}

func (d *details) keepPacked(c *packedChunk) {
	d.Chunks = append(d.Chunks, c)
	d.packed += len(c.Base64)
	d.unpacked += c.unpacked
}

// pack gives a value as JSON, in gzip, in base64. That holds no "<", so no text can end its element.
func (d *details) pack(value any) (packed string, unpacked int, err error) {
	encoded, err := json.Marshal(value, encoding)
	var zipped bytes.Buffer
	d.zip.Reset(&zipped)
	_, _ = d.zip.Write(encoded) // a buffer takes everything
	_ = d.zip.Close()
	return base64.StdEncoding.EncodeToString(zipped.Bytes()), len(encoded), err
}

// fit cuts the texts until they and the images take at most so many bytes, or nothing is left to cut.
func (d *details) fit(most int) error {
	for d.allowed < len(allowances)-1 && (d.packed+base64.StdEncoding.EncodedLen(d.imageBytes) > most || d.unpacked > maxUnpackedBytes) {
		old := d.Chunks
		d.allowed++
		d.Chunks, d.packed, d.unpacked = nil, 0, 0
		for _, c := range old {
			if err := d.keepShorter(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *details) keepShorter(old *packedChunk) error {
	if allowed := allowances[d.allowed]; allowed.with(old.need) == allowed {
		d.keepPacked(old)
		return nil
	}
	var whole chunk[content]
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewBufferString(old.Base64)))
	if err != nil {
		return err
	}
	if err := json.UnmarshalRead(unzipped, &whole); err != nil {
		return err
	}
	shorter := &openChunk{sheet: old.Sheet, first: old.First}
	for _, row := range whole.Rows {
		if err := shorter.add(row, allowances[d.allowed].of(whole.Contents[row.Content])); err != nil {
			return err
		}
	}
	return d.keep(shorter)
}

// image returns the number of a file among the page's images, or 0 if there is no room for it.
func (d *details) image(file *record.OutputFile, size int64, mediaType string, read func() (string, error)) (int, error) {
	if number := d.imageNumbers[file.Digest]; number > 0 {
		return number, nil
	}
	if size > maxImageBytes || d.imageBytes+int(size) > maxImagesBytes {
		d.imagesLeftOut++
		return 0, nil
	}
	data, err := read()
	d.imageBytes += len(data)
	d.Images = append(d.Images, "data:"+mediaType+";base64,"+base64.StdEncoding.EncodeToString([]byte(data)))
	if file.Digest != "" {
		d.imageNumbers[file.Digest] = len(d.Images)
	}
	return len(d.Images), err
}

// leftOut says what the page lacks of the output, or is "".
func (d *details) leftOut() string {
	cut := 0
	for _, c := range d.Chunks {
		cut += c.cut
	}
	var texts, images string
	if a := allowances[d.allowed]; cut > 0 {
		texts = "This page does not hold all the output of " + counted(cut, "row") + ". Of each stream, file or message it has " + a.String() + "."
	}
	if d.imagesLeftOut > 0 {
		images = "It has no room for " + counted(d.imagesLeftOut, "image") + "."
		if cut == 0 {
			images = "This page has no room for " + counted(d.imagesLeftOut, "image") + "."
		}
	}
	return phrase.Join(" ", texts, images)
}

func (a allowance) String() string {
	amount := func(limit int) string {
		if limit == 0 {
			return "nothing"
		}
		return "at most " + byteSize(int64(limit))
	}
	if a.urgent == a.other {
		return amount(a.urgent)
	}
	return amount(a.urgent) + " where a run failed, and " + amount(a.other) + " otherwise"
}
