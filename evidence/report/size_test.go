package report

import (
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzip"

	"github.com/custody/custody/evidence/internal/trialtest"
)

func unpacked(t *testing.T, d *details) (contents []content) {
	t.Helper()
	for _, packed := range d.Chunks {
		var c chunk[content]
		unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed.Base64)))
		trialtest.Check(t, err)
		trialtest.Check(t, json.UnmarshalRead(unzipped, &c))
		if packed.First != len(contents) {
			t.Errorf("a chunk starts at row %d, after %d rows", packed.First, len(contents))
		}
		for _, row := range c.Rows {
			contents = append(contents, c.Contents[row.Content])
		}
	}
	return contents
}

// The output cannot be compressed. cmd/bench has the full size.
func TestOutputIsCutUntilThePageFits(t *testing.T) {
	const rows, each, room = 60, 30_000, 100_000
	random, raw := rand.NewChaCha8([32]byte{}), make([]byte, each*3/4)
	d, open := newDetails(), new(openChunk)
	var outputs []string
	for row := range rows {
		_, _ = random.Read(raw)
		outputs = append(outputs, base64.StdEncoding.EncodeToString(raw))
		trialtest.Check(t, d.add(open, nil, content{Urgent: row%20 == 0, Blocks: []block{{Kind: textBlock, Text: textOf(outputs[row])}}}))
	}
	trialtest.Check(t, d.flush(open))
	if said := d.leftOut(); said != "" {
		t.Errorf("nothing is cut yet, and it says %q", said)
	}
	trialtest.Check(t, d.fit(room))
	const want = "This page does not hold all the output of 60 rows. Of each stream, file or message it has at most 4 KiB where a run failed, and at most 512 bytes otherwise."
	if said := d.leftOut(); d.packed > room || said != want {
		t.Errorf("it takes %d bytes, and says %q", d.packed, said)
	}
	for row, c := range unpacked(t, d) {
		shown, limit := c.Blocks[0].Text, 512
		if row%20 == 0 {
			limit = 4 << 10
		}
		if !strings.HasPrefix(outputs[row], shown.Head) || !strings.HasSuffix(outputs[row], shown.Tail) || shown.size() != limit || shown.Gap != int64(each-limit) {
			t.Fatalf("row %d has %d bytes and %d, with a gap of %d", row, len(shown.Head), len(shown.Tail), shown.Gap)
		}
	}
	trialtest.Check(t, d.fit(0))
	if c := unpacked(t, d)[0]; len(c.Blocks) > 0 || c.Dropped != 1 {
		t.Errorf("with no room a row keeps %+v", c)
	}
}

func TestAChunkIsPackedAgainOnlyIfItWouldBeCut(t *testing.T) {
	d, open := newDetails(), new(openChunk)
	short := block{Kind: textBlock, Text: textOf("short")}
	long := block{Kind: foldBlock, Blocks: []block{{Kind: textBlock, Text: textOf(strings.Repeat("x", 513))}}}
	for _, blocks := range [][]block{{short}, {long}, slices.Repeat([]block{short}, 200)} {
		trialtest.Check(t, d.add(open, nil, content{Blocks: blocks}))
		trialtest.Check(t, d.flush(open))
	}
	first := d.Chunks[0]
	d.allowed = slices.IndexFunc(allowances, func(a allowance) bool { return a.other == 512 })
	chunks := d.Chunks
	d.Chunks = nil
	for _, c := range chunks {
		trialtest.Check(t, d.keepShorter(c))
	}
	rows := unpacked(t, d)
	if d.Chunks[0] != first || rows[0].Cut || rows[1].Blocks[0].Blocks[0].Text.Gap != 1 || rows[2].Dropped == 0 {
		t.Errorf("at %v: %+v", allowances[d.allowed], rows)
	}
}

func TestCuttingSplitsNoCharacter(t *testing.T) {
	whole := strings.Repeat("aé€😀", 20)
	for first := range 60 {
		for second := range first + 1 {
			cut := text{Head: whole}.cut(first).cut(second)
			if !utf8.ValidString(cut.Head) || !utf8.ValidString(cut.Tail) || cut.size() > second || int64(cut.size())+cut.Gap != int64(len(whole)) ||
				!strings.HasPrefix(whole, cut.Head) || !strings.HasSuffix(whole, cut.Tail) {
				t.Fatalf("cut to %d and then %d: %+v", first, second, cut)
			}
		}
	}
}
