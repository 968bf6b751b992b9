package claims

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/transports/userfile"
)

var formatOfExtension = map[string]string{"md": "markdown", "htm": "html", "tex": "latex"}

// ownMarks tell an earlier ledger, in each format, from a paper with a similar name.
var ownMarks = []string{"Written by `custody claims`", `Written by "custody claims"`, ">custody claim ledger<", `"` + ledgerSchema + `"`}

// Render returns the ledger as "markdown", "json", "html" or "latex". A file extension serves too.
func (l *Ledger) Render(format string) ([]byte, error) {
	switch cmp.Or(formatOfExtension[format], format) {
	case "markdown":
		return l.markdown(), nil
	case "json":
		data, err := json.Marshal(l, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
		return append(data, '\n'), err
	case "html":
		return l.html()
	case "latex":
		return l.latex(), nil
	}
	return nil, fmt.Errorf("unknown format %q: choose markdown (.md), json, html or latex (.tex), by --format or the file's extension", format)
}

// Output is a file as the ledger would have it.
type Output struct {
	Path string
	// Stale says that the file is missing or holds something else. Line ends do not count.
	Stale bool
	// Refusal says why Save would not replace the file that is there.
	Refusal error
	// Redrawn says that a drawing shows what it should, and yet has other bytes than it would get now.
	Redrawn bool

	content []byte
}

// Output prepares the whole ledger for path. With no format, the extension gives it.
func (l *Ledger) Output(path, format string) (*Output, error) {
	content, err := l.Render(cmp.Or(format, strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	saved, err := l.readOutput(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if blocks, err := findBlocks(saved); len(blocks) > 0 || err != nil {
		return nil, fmt.Errorf("%s holds a block of claims amid other text, which --out would replace; use --embed", path)
	}
	if len(bytes.TrimSpace(saved)) > 0 && !slices.ContainsFunc(ownMarks, func(mark string) bool { return bytes.Contains(saved, []byte(mark)) }) {
		return nil, fmt.Errorf("%s exists and is no claim ledger, so --out would replace someone's work; remove it or name another file", path)
	}
	return newOutput(path, saved, content), nil
}

func (l *Ledger) readOutput(path string) ([]byte, error) {
	if err := evidence.CheckOutside(path, l.Sources()...); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if source, err := os.Stat(l.file.path); !info.Mode().IsRegular() || (err == nil && os.SameFile(info, source)) {
		return nil, fmt.Errorf("%s is a folder, a device or the claims file itself; name another file", path)
	}
	return os.ReadFile(path)
}

// Sources are the files and folders that hold the evidence.
func (l *Ledger) Sources() (paths []string) {
	if l.file.paper != nil {
		return []string{l.file.path}
	}
	for _, e := range l.Evidence {
		if e.verified != nil {
			paths = append(paths, e.verified.Source.Path)
		}
	}
	return paths
}

func newOutput(path string, saved, content []byte) *Output {
	plain := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }
	return &Output{Path: path, Stale: !bytes.Equal(plain(saved), plain(content)), content: content}
}

// Clashes reports whether two outputs would put different things in one file.
func (o *Output) Clashes(other *Output) bool {
	return filepath.Clean(o.Path) == filepath.Clean(other.Path) && !bytes.Equal(o.content, other.content)
}

// Save brings a stale file up to date, whole or not at all.
func (o *Output) Save() error {
	if o.Refusal != nil || (!o.Stale && !o.Redrawn) {
		return o.Refusal
	}
	return userfile.Write(o.Path, o.content)
}
