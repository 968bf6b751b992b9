// Package pack makes an image of just those files of the host that a traced run reached,
// and says which files of its environments it used.
//
// A pack travels beside a trial, and no receipt covers it. Check holds it to the plan's fingerprints.
package pack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/userfile"
)

const (
	schema = "custody/pack/v1"
	// Label marks a trial that ran in a pack.
	Label = "packed"
)

// Note ties a packed image to a trial.
type Note struct {
	Schema  string        `json:"schema"`
	Receipt ledger.Digest `json:"receipt"`
	// Image is the manifest's digest.
	Image ledger.Digest `json:"image"`
	// Used holds, for each input that is an environment, the part of it that the run reached.
	Used map[string]Part `json:"used"`
}

// Part is some of an input.
type Part struct {
	// Entries are indexes in its manifest, in order.
	Entries []int `json:"entries"`
	// Folders were looked at, and hold none of those.
	Folders []record.Bytes `json:"folders"`
}

// NewNote starts the note of an image.
func NewNote(receipt, image ledger.Digest) *Note {
	return &Note{Schema: schema, Receipt: receipt, Image: image, Used: map[string]Part{}}
}

// ParseNote reads a note, which must be that of the trial with this receipt.
func ParseNote(data []byte, receipt ledger.Digest) (*Note, error) {
	note := new(Note)
	if err := ledger.DecodeDocument(data, schema, note); err != nil {
		return nil, err
	}
	if note.Receipt != receipt {
		return nil, errors.New("it is the pack of another trial")
	}
	return note, note.Image.Validate()
}

// Place is the path in the cache, without an ending, of what is kept of a trial's pack beside its image.
func Place(cache string, receipt ledger.Digest) string {
	return filepath.Join(cache, "packs", receipt.Encoded())
}

// Save keeps the note in the cache.
func (n *Note) Save(cache string) error {
	data, err := ledger.Encode(n)
	if err != nil {
		return err
	}
	return userfile.Write(Place(cache, n.Receipt)+".json", data)
}

// Load returns the note that the cache has for a trial, or nil.
func Load(cache string, receipt ledger.Digest) (*Note, error) {
	if cache == "" || receipt == "" {
		return nil, nil
	}
	name := Place(cache, receipt) + ".json"
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var note *Note
	if err == nil {
		note, err = ParseNote(data, receipt)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w; pack the trial again", name, err)
	}
	return note, nil
}

// Trim returns what the pack takes of an input: its used part, or all of it.
func (n *Note) Trim(input string, whole record.Manifest) (record.Manifest, error) {
	part, trimmed := n.Used[input]
	if !trimmed {
		return whole, nil
	}
	used := record.Manifest{}
	for i, index := range part.Entries {
		if index < 0 || index >= len(whole) || i > 0 && index <= part.Entries[i-1] {
			return nil, fmt.Errorf("the pack names files that input %s does not have", input)
		}
		used = append(used, whole[index])
	}
	for _, folder := range part.Folders {
		used = append(used, record.Entry{Path: folder})
	}
	slices.SortFunc(used, func(a, b record.Entry) int { return strings.Compare(string(a.Path), string(b.Path)) })
	return used, nil
}

// PartOf chooses the entries that were reached, by their paths inside the input.
func PartOf(whole record.Manifest, reached map[string]bool) (part Part) {
	filled, listed := map[string]bool{".": true}, map[string]bool{}
	fill := func(name string) {
		for folder := path.Dir(name); !filled[folder]; folder = path.Dir(folder) {
			filled[folder] = true
		}
	}
	for i, entry := range whole {
		name := string(entry.Path)
		listed[name] = true
		if reached[name] && !isCompiledFrom(name, reached) {
			part.Entries = append(part.Entries, i)
			fill(name)
		}
	}
	var folders []string
	for name := range reached {
		if !listed[name] && path.Base(name) != "__pycache__" {
			folders = append(folders, name)
			fill(name)
		}
	}
	for _, folder := range slices.Sorted(slices.Values(folders)) {
		if !filled[folder] {
			part.Folders = append(part.Folders, record.Bytes(folder))
		}
	}
	return part
}

// isCompiledFrom knows Python's cache of a source that goes along. It names the
// source's time of modification, which a bundle does not keep, so Python would pass it over.
func isCompiledFrom(name string, reached map[string]bool) bool {
	folder, file := path.Split(name)
	module, _, _ := strings.Cut(file, ".")
	return path.Base(folder) == "__pycache__" && reached[path.Join(folder, "..", module+".py")]
}
