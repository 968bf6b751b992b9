package ledger_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/internal/layout"
	"github.com/custody/custody/ledger/store"
)

// bundleContents seals a trial of one unit, and adds two signatures.
func bundleContents(t testing.TB) store.Contents {
	t.Helper()
	l := ledger.At(t.TempDir())
	p, err := store.Acquire(l, "t1")
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if err := p.Begin(store.Beginning{Recipe: "r", Plan: []byte("{}\n"), Inputs: ledger.Sum(nil)}); err != nil {
		t.Fatal(err)
	}
	_, err = p.Record(ledger.Owner{Unit: "u", Effect: "e/v1"}, []byte("{}\n"), func(w *store.PacketWriter) error { return w.Add("record", 1<<20) })
	if err := errors.Join(err, p.Seal(ledger.StatusComplete, struct{}{}, ledger.Sum(nil))); err != nil {
		t.Fatal(err)
	}
	journal, err := l.Journal()
	if err != nil {
		t.Fatal(err)
	}
	return store.Contents{Trial: p.Trial, Journal: journal, Signatures: [][]byte{[]byte("one"), []byte("two")}}
}

func bundleBytes(t testing.TB, c store.Contents) []byte {
	t.Helper()
	members, err := c.Members()
	var out bytes.Buffer
	if err := errors.Join(err, store.WriteBundle(&out, members)); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func openBundleBytes(t testing.TB, data []byte) (*ledger.Bundle, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "b.custody")
	if err := os.WriteFile(path, data, 0o444); err != nil {
		t.Fatal(err)
	}
	return ledger.OpenBundle(path)
}

type tarEntry struct {
	tar.Header
	content []byte
}

func repack(t testing.TB, bundle []byte, edit func([]tarEntry) []tarEntry) []byte {
	t.Helper()
	var entries []tarEntry
	reader := tar.NewReader(bytes.NewReader(bundle))
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		content, _ := io.ReadAll(reader)
		entries = append(entries, tarEntry{tar.Header{Name: header.Name}, content})
	}
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, entry := range edit(entries) {
		entry.Size = int64(len(entry.content))
		if err := writer.WriteHeader(&entry.Header); err != nil {
			t.Fatal(err)
		}
		if _, err := writer.Write(entry.content); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestBundleIsReproducible(t *testing.T) {
	contents := bundleContents(t)
	first := bundleBytes(t, contents)
	b, err := openBundleBytes(t, first)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(contents.Trial.Files(), b.Trial.Files()); diff != "" || b.Trial.Status() != ledger.StatusComplete || len(b.Signatures) != 2 {
		t.Fatalf("read back another trial: %s", diff)
	}
	slices.Reverse(b.Signatures)
	again := store.Contents{Trial: b.Trial, Journal: b.Journal, Signatures: append(b.Signatures, b.Signatures[0])}
	if !bytes.Equal(first, bundleBytes(t, again)) {
		t.Error("the bundle of a bundle has other bytes")
	}
}

func TestBundlePackedAgainByHandOpens(t *testing.T) {
	data := repack(t, bundleBytes(t, bundleContents(t)), func(entries []tarEntry) []tarEntry {
		slices.Reverse(entries)
		for i := range entries {
			entries[i].Name = "./" + entries[i].Name
		}
		return append(entries, tarEntry{Header: tar.Header{Name: "./"}}, tarEntry{Header: tar.Header{Name: "./trial/"}},
			tarEntry{tar.Header{Name: "./._journal"}, []byte("x")})
	})
	if _, err := openBundleBytes(t, append(data, make([]byte, 8192)...)); err != nil {
		t.Error(err)
	}
}

func TestHostileBundles(t *testing.T) {
	contents := bundleContents(t)
	good := bundleBytes(t, contents)
	add := func(header tar.Header) []byte {
		return repack(t, good, func(entries []tarEntry) []tarEntry { return append(entries, tarEntry{Header: header}) })
	}
	hex := strings.Repeat("a", 64)
	stranger := contents
	stranger.Journal = bundleContents(t).Journal
	for _, test := range []struct {
		want string
		data []byte
	}{
		{"lead out", add(tar.Header{Name: "../x"})},
		{"lead out", add(tar.Header{Name: "/x"})},
		{"lead out", add(tar.Header{Name: "trial/../../x/"})},
		{"lead out", add(tar.Header{Name: `trial\..\x`})},
		{"is a link", add(tar.Header{Name: "trial/blobs", Typeflag: tar.TypeSymlink, Linkname: ".."})},
		{"is a link", add(tar.Header{Name: "trial/blobs/sha256/" + hex, Typeflag: tar.TypeLink, Linkname: "journal"})},
		{"not a regular file", add(tar.Header{Name: "journal", Typeflag: tar.TypeFifo})},
		{"trial/plan.json is repeated", add(tar.Header{Name: "./trial/plan.json"})},
		{"not a file of a bundle", add(tar.Header{Name: "trial/notes\x1b[2J"})},
		{"is too long", add(tar.Header{Name: "d/", PAXRecords: map[string]string{"comment": strings.Repeat("x", 1<<19)}})},
		{"was added", add(tar.Header{Name: "signatures/" + hex + layout.SignatureSuffix})},
		{"was added", add(tar.Header{Name: "inputs/sha256/" + hex})},
		{"other data follows", slices.Concat(good, good)},
		{"does not record trial t1", bundleBytes(t, stranger)},
		{"not a bundle", []byte("\x1f\x8b\x08")},
		{"not a bundle", nil},
		{"zip file", []byte("PK\x03\x04")},
		{"git lfs pull", []byte("version https://git-lfs.github.com/spec/v1\n")},
	} {
		if _, err := openBundleBytes(t, test.data); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func TestEveryTruncationOfABundleIsRefused(t *testing.T) {
	good := bundleBytes(t, bundleContents(t))
	for size := len(ledger.BundleIndex); size < len(good); size++ {
		if _, err := ledger.ReadMembers(io.NewSectionReader(bytes.NewReader(good), 0, int64(size)), ledger.CheckMemberName); !errors.Is(err, ledger.ErrCutShort) {
			t.Fatalf("cut to %d of %d bytes: %v", size, len(good), err)
		}
	}
}

func TestEveryFileOfABundleCounts(t *testing.T) {
	contents := bundleContents(t)
	good := bundleBytes(t, contents)
	members, _ := contents.Members()
	for i, member := range members {
		removed := repack(t, good, func(entries []tarEntry) []tarEntry { return slices.Delete(entries, i, i+1) })
		if b, err := openBundleBytes(t, removed); err == nil && b.Trial.Status() == ledger.StatusComplete {
			t.Errorf("complete without %s", member.Path)
		}
		changed := repack(t, good, func(entries []tarEntry) []tarEntry {
			entries[i].content[member.Size/2] ^= 1
			return entries
		})
		if _, err := openBundleBytes(t, changed); err == nil {
			t.Errorf("a change to %s went unnoticed", member.Path)
		}
	}
}

func TestSignaturesAreKeptBySubject(t *testing.T) {
	l := ledger.At(filepath.Join(t.TempDir(), "ledger"))
	for range 2 {
		if _, err := store.AddSignature(l, ledger.Sum(nil), []byte("one")); err != nil {
			t.Fatal(err)
		}
	}
	mine, err := store.Signatures(l, ledger.Sum(nil))
	others, otherErr := store.Signatures(l, ledger.Sum([]byte("x")))
	if len(mine) != 1 || string(mine[0]) != "one" || others != nil || errors.Join(err, otherErr) != nil {
		t.Errorf("got %q and %q: %v, %v", mine, others, err, otherErr)
	}
	if _, err := store.AddSignature(l, "sha256:../x", nil); err == nil {
		t.Error("a malformed digest became a path")
	}
}

func FuzzBundle(f *testing.F) {
	good := bundleBytes(f, bundleContents(f))
	f.Add(good)
	f.Add(good[:1024])
	f.Fuzz(func(t *testing.T, data []byte) {
		members, err := ledger.ReadMembers(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), ledger.CheckMemberName)
		if err != nil {
			return
		}
		for _, m := range members {
			if name, offset, size := m.Place(); !fs.ValidPath(name) || offset+size > int64(len(data)) {
				t.Errorf("accepted %+v", m)
			}
		}
		if b, err := openBundleBytes(t, data); err == nil && b.Trial.Receipt == nil {
			t.Error("accepted an open trial")
		}
	})
}
