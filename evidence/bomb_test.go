//go:build linux

package evidence

import (
	"bytes"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/zstd"

	"github.com/custody/custody/ledger"
)

// withPacket returns the bundle with another packet, and every digest repaired.
func withPacket(files fstest.MapFS, old string, packet []byte) fstest.MapFS {
	files = maps.Clone(files)
	var receipt ledger.Receipt
	got(0, ledger.Decode(files["trial/receipt.json"].Data, &receipt))
	forged := ledger.File{Path: "packets/sha256/" + ledger.Sum(packet).Encoded(), Digest: ledger.Sum(packet), Size: int64(len(packet))}
	receipt.Files[slices.IndexFunc(receipt.Files, func(f ledger.File) bool { return f.Path == old })] = forged
	encoded := got(ledger.Encode(receipt))
	delete(files, "trial/"+old)
	delete(files, "journal")
	for name, data := range map[string]string{
		"trial/" + forged.Path: string(packet),
		"trial/receipt.json":   string(encoded),
		"trial/COMPLETE":       string(ledger.Sum(encoded)) + "\n",
		"bundle.json":          `{"files":[],"inputs":false,"receipt":"` + string(ledger.Sum(encoded)) + `","schema":"custody/bundle/v1"}` + "\n",
	} {
		files[name] = &fstest.MapFile{Data: []byte(data)}
	}
	return files
}

// refusedCheaply measures no time. Bytes allocated bound both the memory and the work.
func refusedCheaply(t *testing.T, l lab, files fstest.MapFS, want string) {
	bomb := l.tarOf(files)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := l.verify(bomb)
	runtime.ReadMemStats(&after)
	lab{t: t}.refused(err, want)
	if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 128 {
		t.Errorf("refusing it allocated %d MiB", allocated)
	}
}

func TestDecompressionBombsAreRefusedCheaply(t *testing.T) {
	l := newLab(t)
	trial := l.run(l.options("t1"))
	files := filesOfTar(got(trial.Export(l.path("good"), ExportOptions{})).Path)
	old := trial.Trial.Units()[0].Path()
	lines := strings.SplitAfter(string(got(got(zstd.NewReader(nil)).DecodeAll(files["trial/"+old].Data, nil))), "\n")
	header, request, record := lines[0], lines[1], lines[2]
	encoder := got(zstd.NewWriter(nil))
	frame := func(text string) []byte { return encoder.EncodeAll([]byte(text), nil) }
	mebibytes := func(n int, filler string) []byte {
		return bytes.Repeat(frame(strings.Repeat(filler, 1<<20/len(filler))), n)
	}
	inside := func(line, after string, filler []byte) []byte {
		before, rest, _ := strings.Cut(line, after)
		return slices.Concat(frame(before+after), filler, frame(rest))
	}
	got(l.verify(l.tarOf(withPacket(files, old, files["trial/"+old].Data))))

	for name, test := range map[string]struct {
		packet []byte
		want   string
	}{
		"4 GiB of zeros":     {mebibytes(4096, "\x00"), "limit"},
		"a long header":      {inside(header, `"blobs":[`, mebibytes(60, `"",`)), "200 times its size"},
		"a padded header":    {append(inside(header, `"blobs":[`, mebibytes(60, `"",`)), mebibytes(4096, "\x00")...), "its header is longer"},
		"a long output":      {append(frame(header+request), inside(record, `"stdout":"`, mebibytes(60, "y"))...), "200 times its size"},
		"a padded list":      {slices.Concat(frame(header+request), inside(record, `"stderr":""`, slices.Concat(frame(`,"files":[{}`), mebibytes(60, ",{ }"), frame("]"))), mebibytes(4096, "\x00")), "500000 values"},
		"endless line ends":  {append(frame(header+request), mebibytes(4096, "\n")...), "not an observation"},
		"after the last one": {append(frame(header+request+record), mebibytes(4096, "\x00")...), "holds more than"},
		"a 1 GiB window":     {[]byte("\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"), "window size exceeded"},
	} {
		t.Run(name, func(t *testing.T) { refusedCheaply(t, l, withPacket(files, old, test.packet), test.want) })
	}
}

func TestVeryCompressibleOutputStillVerifies(t *testing.T) {
	l := newLab(t)
	l.must(os.WriteFile(l.path("data/a.txt"), make([]byte, 1<<19), 0o644))
	trial := l.run(l.options("t1"))
	size := 0
	l.must(trial.Rows(func(row *Row) error {
		size = len(*row.Stdout)
		return nil
	}))
	if size != 1<<19 {
		t.Errorf("the output has %d bytes", size)
	}
}

// These are padded to the limit on expansion, and their cost would lie in what the text decodes to.
func TestRecordsThatDecodeToMuchAreRefusedCheaply(t *testing.T) {
	l := newLab(t)
	encoder, decoder := got(zstd.NewWriter(nil)), got(zstd.NewReader(nil))
	for name, test := range map[string]struct {
		bundle, after, filler string
		times                 int
		want                  string
	}{
		"a reply":               {"audit-sample", `\"choices\":[`, "{},", 2 << 20, "limit of 3 MiB"},
		"Semgrep's objects":     {"audit-scanners", `\"errors\":[`, "{},", 2 << 20, "nothing in the plan asks"},
		"Semgrep's results":     {"audit-scanners", `\"results\":[{\"check_id\"`, `:\"\"},{\"check_id\"`, 25_000, "nothing in the plan asks"},
		"OSV-Scanner's nulls":   {"audit-scanners", `\"groups\": [`, "null,", 1_900_000, "disagrees"},
		"OSV-Scanner's results": {"audit-scanners", `\"groups\": [`, "{},", 100_000, "disagrees"},
	} {
		t.Run(name, func(t *testing.T) {
			files := filesOfTar("testdata/v1/" + test.bundle + ".custody")
			var bomb fstest.MapFS
			for _, path := range slices.Sorted(maps.Keys(files)) {
				if text, err := decoder.DecodeAll(files[path].Data, nil); err == nil && bytes.Contains(text, []byte(test.after)) {
					text = bytes.Replace(text, []byte(test.after), []byte(test.after+strings.Repeat(test.filler, test.times)), 1)
					padding := bytes.Repeat([]byte("\x50\x2a\x4d\x18\x00\x00\x00\x00"), len(text)/200/8+1) // frames that are skipped
					bomb = withPacket(files, strings.TrimPrefix(path, "trial/"), append(encoder.EncodeAll(text, nil), padding...))
				}
			}
			refusedCheaply(t, l, bomb, test.want)
		})
	}
}
