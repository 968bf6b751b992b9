package rules

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/custody/custody/transports/userfile"
)

const maxFileBytes = 1 << 20

//go:embed builtin/*.toml
var builtin embed.FS

// File is a rule file.
type File struct {
	Path string
	Data []byte
}

// Builtin returns the embedded rule files.
func Builtin() []File {
	var files []File
	paths, _ := fs.Glob(builtin, "builtin/*.toml") // neither can fail on embedded files
	for _, path := range paths {
		data, _ := builtin.ReadFile(path)
		files = append(files, File{path, data})
	}
	return files
}

type document struct {
	Rules      []*Rule      `toml:"rule"`
	Sources    []*Source    `toml:"source"`
	Sinks      []*Sink      `toml:"sink"`
	Matches    []*Match     `toml:"match"`
	Settings   []*Setting   `toml:"setting"`
	Sanitizers []*Sanitizer `toml:"sanitizer"`
	Guards     []*Guard     `toml:"guard"`
	Marks      []*Mark      `toml:"mark"`
	Aliases    []*Alias     `toml:"alias"`
	Calls      struct {
		Decoders    []string `toml:"decoders"`
		Exits       []string `toml:"exits"`
		Lookups     []string `toml:"lookups"`
		Normalizers []string `toml:"normalizers"`
		Transparent []string `toml:"transparent"`
		Responses   []string `toml:"responses"`
		Logs        []string `toml:"logs"`
	} `toml:"calls"`
	Words map[string][]string `toml:"words"`

	file userfile.TOML
}

// Load reads the built-in rules and then the operator's. An error names the file and the line.
func Load(extra []File) (*Set, error) {
	set := &Set{byID: map[string]*Rule{}, patterns: map[string][]pattern{}, spelled: map[string]bool{}}
	var documents []*document
	for _, file := range append(Builtin(), extra...) {
		doc, err := decode(file)
		if err != nil {
			return nil, err
		}
		// Rules come first, so that a file may use those of any other.
		if err := each(doc, "rule", doc.Rules, set.addRule); err != nil {
			return nil, err
		}
		documents = append(documents, doc)
	}
	for _, doc := range documents {
		err := errors.Join(
			each(doc, "source", doc.Sources, set.addSource),
			each(doc, "sink", doc.Sinks, set.addSink),
			each(doc, "match", doc.Matches, set.addMatch),
			each(doc, "setting", doc.Settings, set.addSetting),
			each(doc, "sanitizer", doc.Sanitizers, set.addSanitizer),
			each(doc, "guard", doc.Guards, set.addGuard),
			each(doc, "mark", doc.Marks, set.addMark),
			each(doc, "alias", doc.Aliases, set.addAlias),
			each(doc, "calls", []*document{doc}, set.addCalls),
			each(doc, "words", []*document{doc}, set.addWords),
		)
		if err != nil {
			return nil, err
		}
	}
	return set, nil
}

func decode(file File) (*document, error) {
	if len(file.Data) > maxFileBytes {
		return nil, fmt.Errorf("%s: a rule file may hold at most %d MiB; split it", file.Path, maxFileBytes>>20)
	}
	text, err := userfile.Text(file.Path, file.Data)
	if err != nil {
		return nil, err
	}
	doc := &document{file: userfile.TOML{Name: file.Path, Text: text}}
	return doc, doc.file.Decode(doc)
}

// each adds the tables of one name, and gives an error the line of its table's header.
func each[T any](doc *document, table string, items []*T, add func(*T) error) error {
	for i, item := range items {
		if err := add(item); err != nil {
			return doc.file.Errorf(table+"."+strconv.Itoa(i), "%s: %w", table, err)
		}
	}
	return nil
}
