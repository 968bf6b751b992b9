// Package propose runs the built-in proposers over a snapshot, and packs any
// proposer's candidates with the masked copies and the context that the judge
// needs. Everything here is heuristic and may improve; verification runs none of it.
package propose

import (
	"bytes"
	"runtime"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/opencontainers/go-digest"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/audit/internal/snapshot"
	"github.com/custody/custody/transports/secrets"
)

// Tree is a snapshot with its secrets masked. Only a Tree's text may be stored or shown.
type Tree struct {
	Manifest judge.Manifest
	// Files holds the text files, sorted by path.
	Files []*File
	// Masker knows the snapshot's secrets, for masking what other tools say about it.
	Masker secrets.Masker

	byPath map[string]*File
	// unreadable lists the Python files that are not among Files.
	unreadable []candidate.Skip
	// used says, of each secret that the code uses as one, how.
	used      map[secretLine]string
	relations func() *relations
}

// File is the audited text of a file: UTF-8, with LF line ends, masked.
type File struct {
	judge.Source
	secrets []secrets.Secret
}

// Mask makes the tree of a snapshot. Reported holds secrets that other tools found in it.
func Mask(snap *snapshot.Snapshot, reported ...secrets.Secret) *Tree {
	files := make([]*File, len(snap.Files))
	found := make([][]secrets.Secret, len(files))
	forEach(len(files), func(i int) {
		if text, ok := Text(snap.Files[i]); ok {
			found[i] = secrets.Find(text)
			files[i] = &File{judge.Source{Text: text}, found[i]}
		}
	})
	masker := secrets.NewMasker(append(found, reported))
	entries := make([]judge.Entry, len(files))
	forEach(len(files), func(i int) { entries[i] = maskFile(masker, snap.Files[i], files[i]) })

	t := &Tree{Manifest: describe(snap), Masker: masker, byPath: map[string]*File{}}
	t.Manifest.Files, t.relations = entries, sync.OnceValue(t.relate)
	for i, file := range files {
		switch name := entries[i].Path; {
		case file != nil:
			t.Files, t.byPath[name] = append(t.Files, file), file
		case snap.Files[i].Data == nil:
			t.skip(name, "larger than 8 MiB")
		case judge.IsPython(name):
			t.skip(name, "it holds NUL bytes, so it is not text")
		}
	}
	return t
}

func (t *Tree) skip(name, reason string) {
	list := &t.Manifest.Omitted.Skipped
	if judge.IsPython(name) {
		list = &t.unreadable
	}
	*list = append(*list, candidate.Skip{File: name, Reason: reason})
}

// Text returns a file's text as the audit reads it, unmasked, or false for what is not text.
// It ends lines where Python does, so that everyone counts them alike.
func Text(file snapshot.File) (text string, ok bool) {
	data := file.Data
	var err error
	if declared := declaredEncoding(file); declared != transform.Nop || len(data) > 0 && data[0] >= utf8.RuneSelf { // no byte order mark starts with ASCII
		data, _, err = transform.Bytes(unicode.BOMOverride(declared), data)
	}
	if file.Data == nil || err != nil || bytes.IndexByte(data, 0) >= 0 {
		return "", false
	}
	text = strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
	if !utf8.ValidString(text) { // which is far quicker than the repair
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	return text, true
}

func maskFile(masker secrets.Masker, original snapshot.File, file *File) judge.Entry {
	entry := judge.Entry{Path: secrets.MaskTokens(original.Path), Digest: original.Digest}
	if original.Data != nil {
		entry.Digest = digest.FromBytes(original.Data)
	}
	if file == nil {
		return entry
	}
	masked := masker.Mask(file.Text, file.secrets)
	if masked != file.Text {
		entry.Digest = ""
	} else {
		masked = file.Text // and not a copy of it
	}
	if masked != string(original.Data) {
		entry.Copy = digest.FromString(masked)
	}
	file.Path, file.Text = entry.Path, masked
	return entry
}

func describe(snap *snapshot.Snapshot) judge.Manifest {
	names := func(paths []string) (masked []string) {
		for _, name := range paths {
			masked = append(masked, secrets.MaskTokens(name))
		}
		return masked
	}
	skips := func(omissions []snapshot.Omission) (masked []candidate.Skip) {
		for _, omission := range omissions {
			masked = append(masked, candidate.Skip{File: secrets.MaskTokens(omission.Path), Reason: omission.Reason})
		}
		return masked
	}
	manifest := judge.Manifest{Repository: judge.Repository{Name: secrets.MaskTokens(snap.Name), Source: snap.Source}, Omitted: judge.Omitted{
		Excluded: names(snap.Excluded), Quarantined: names(snap.Quarantined), Uncommitted: names(snap.Uncommitted),
		Skipped: skips(snap.Skipped), Unreadable: skips(snap.Unreadable),
	}}
	if snap.Source == snapshot.GitHead {
		manifest.Repository.Commit, manifest.Repository.Prefix = snap.Commit, snap.Prefix
	}
	return manifest
}

func forEach(count int, do func(i int)) {
	var group sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		group.Go(func() {
			for i := first; i < count; i += workers {
				do(i)
			}
		})
	}
	group.Wait()
}
