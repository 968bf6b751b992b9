package capture

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// InputFile is one entry of an input as a planner gives it.
type InputFile struct {
	// Path is inside the input, with slashes; "." for an input that is a single file.
	Path       string
	Executable bool
	// Open gives a regular file's content. Otherwise the entry is a symbolic
	// link to Link or, with neither, an empty folder.
	Open func() (io.ReadCloser, error)
	Link string

	// info is set for what is on the host. A file whose Open is replaced must lose it.
	info fs.FileInfo
	// parent is the folder that it was listed in, or nil at the top.
	parent *InputFile
}

func (f *InputFile) isFolder() bool { return f.Open == nil && f.Link == "" }

// DataFile is an input's file with the given content.
func DataFile(path string, data []byte) InputFile {
	return InputFile{Path: path, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

// HostFile is an input's file whose content is at hostPath.
func HostFile(path, hostPath string) InputFile {
	info, err := os.Stat(hostPath)
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", hostPath) // opening a pipe would wait for ever
	}
	if err != nil {
		return InputFile{Path: path, Open: func() (io.ReadCloser, error) { return nil, err }}
	}
	return InputFile{Path: path, Open: opener(hostPath), info: info}
}

func opener(hostPath string) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return os.Open(hostPath) }
}

// AddInput hashes the files, stages them in the cache and adds them to the plan
// with the License and Source of about. From then on units see those bytes only.
func (d *Draft) AddInput(name string, files []InputFile, about record.Input) (record.Manifest, error) {
	return d.addInput(name, files, about, false)
}

// AddOrderedInput is AddInput that also pins which of the files from ListFiles is newer than which.
func (d *Draft) AddOrderedInput(name string, files []InputFile, about record.Input) (record.Manifest, error) {
	return d.addInput(name, files, about, true)
}

func (d *Draft) addInput(name string, files []InputFile, about record.Input, ordered bool) (record.Manifest, error) {
	about.Files = len(files)
	files = sortedByPath(files)
	var ranks []int
	if ordered {
		files, ranks = rankByTime(files)
	}
	manifest, err := hashAll(files, d.cache)
	if err != nil {
		return nil, fmt.Errorf("input %s: %w", name, err)
	}
	for i, rank := range ranks {
		manifest[i].Order = rank
	}
	from := origin{
		open:     func(i int, _ record.Entry) (io.ReadCloser, error) { return files[i].Open() },
		modified: func(i int) time.Time { return files[i].modified() },
	}
	return manifest, d.pin(name, manifest, about, from)
}

// AddStaged adds an input whose manifest is known. It fails with ErrNotCached unless the cache holds its files.
func (d *Draft) AddStaged(name string, manifest record.Manifest, about record.Input) error {
	about.Files = len(manifest)
	return d.pin(name, manifest, about, origin{})
}

func (d *Draft) pin(name string, manifest record.Manifest, about record.Input, from origin) error {
	if err := ledger.CheckName("input name", name); err != nil {
		return err
	}
	encoded, err := encodeManifest(manifest)
	if err == nil {
		err = d.stage(manifest, stagedPath(d.cache, ledger.Sum(encoded)), from)
	}
	if err == nil {
		about.Bytes = totalSize(manifest)
		about.Manifest, err = d.AddBlob(encoded)
	}
	if err != nil {
		return fmt.Errorf("input %s: %w", name, err)
	}
	d.Plan.Inputs[name] = about
	return nil
}

func (d *Draft) stage(manifest record.Manifest, root string, from origin) error {
	if _, err := os.Lstat(root); err == nil && d.Tentative {
		return nil
	}
	return stageAt(root, manifest, d.cache, from)
}

func sortedByPath(files []InputFile) []InputFile {
	files = slices.Clone(files)
	slices.SortFunc(files, func(a, b InputFile) int { return strings.Compare(a.Path, b.Path) })
	return files
}

// Hash returns the files' manifest. It reads only those that the cache does not recognise.
func Hash(files []InputFile, cache string) (record.Manifest, error) {
	return hashAll(sortedByPath(files), cache)
}

func hashAll(files []InputFile, cache string) (record.Manifest, error) {
	if len(files) > MaxInputFiles {
		return nil, errTooManyFiles
	}
	known := openDigests(cache)
	defer known.save()
	manifest := make(record.Manifest, len(files))
	err := inParallel(len(files), func(i int) (err error) {
		file := &files[i]
		manifest[i] = record.Entry{Path: record.Bytes(file.Path), Executable: file.Executable, Link: record.Bytes(file.Link)}
		if file.Open != nil {
			manifest[i].Digest, manifest[i].Size, err = known.hash(file.info, file.Open)
		}
		return err
	})
	return manifest, err
}

// EmbedInput is AddInput for small files of custody's own. The trial keeps
// their content too, so anyone can read them and run the plan again.
func (d *Draft) EmbedInput(name string, files map[string][]byte, about record.Input) (record.Manifest, error) {
	var listed []InputFile
	for path, data := range files {
		if _, err := d.AddBlob(data); err != nil {
			return nil, err
		}
		listed = append(listed, DataFile(path, data))
	}
	return d.AddInput(name, listed, about)
}

// ErrNotCached says that a file to be staged is not to be had.
var ErrNotCached = errors.New("not in the cache")

// CheckSource requires a host path to hold an input's files. Staging reads none of them that the cache has already.
func CheckSource(m record.Manifest, cache, hostPath string) error {
	known := openDigests(cache)
	defer known.save()
	faults := make([]error, len(m))
	_ = inParallel(len(m), func(i int) error {
		if m[i].Digest != "" {
			faults[i] = known.checkFile(pathOf(m[i], hostPath), m[i])
		}
		return nil // the first by name is the one to report
	})
	return cmp.Or(faults...)
}

func (d *digests) checkFile(name string, want record.Entry) error {
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() && info.Size() == want.Size {
		if sum, _, err := d.hash(info, opener(name)); err != nil || sum == want.Digest {
			return err
		}
	}
	return fmt.Errorf("%q is not the file that the plan pinned", name)
}

// locator finds an input's files under hostPath, if given, or among the trial's blobs.
func locator(trial *ledger.Trial, hostPath string) func(int, record.Entry) (io.ReadCloser, error) {
	return func(_ int, entry record.Entry) (io.ReadCloser, error) {
		if hostPath != "" {
			return os.Open(filepath.Join(hostPath, filepath.FromSlash(string(entry.Path))))
		}
		data, err := trial.Blob(entry.Digest)
		if err != nil {
			return nil, ErrNotCached
		}
		return io.NopCloser(bytes.NewReader(data)), nil
	}
}
