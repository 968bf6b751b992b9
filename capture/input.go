package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
}

// DataFile is an input's file with the given content.
func DataFile(path string, data []byte) InputFile {
	return InputFile{Path: path, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

// HostFile is an input's file whose content is at hostPath.
func HostFile(path, hostPath string) InputFile {
	return InputFile{Path: path, Open: func() (io.ReadCloser, error) { return os.Open(hostPath) }}
}

// ListFiles lists the file or folder at root. Links inside it are kept as
// links. It leaves out .git and the folders in skip.
func ListFiles(root string, skip ...string) ([]InputFile, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	var skipped []fs.FileInfo
	for _, dir := range skip {
		if info, err := os.Stat(dir); err == nil {
			skipped = append(skipped, info)
		}
	}
	var files []InputFile
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if name != root && (entry.Name() == ".git" || slices.ContainsFunc(skipped, func(s fs.FileInfo) bool { return os.SameFile(s, info) })) {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if len(files) == maxInputFiles {
			return errTooManyFiles
		}
		file, err := describe(root, name, info.Mode())
		// A folder is listed only while nothing in it is.
		if last := len(files) - 1; last >= 0 && files[last].Open == nil && files[last].Link == "" &&
			(files[last].Path == "." || strings.HasPrefix(file.Path, files[last].Path+"/")) {
			files = files[:last]
		}
		files = append(files, file)
		return err
	})
	return files, err
}

func describe(root, name string, mode fs.FileMode) (file InputFile, err error) {
	relative, err := filepath.Rel(root, name)
	file.Path = filepath.ToSlash(relative)
	switch {
	case err != nil, mode.IsDir():
	case mode.IsRegular():
		file = HostFile(file.Path, name)
		file.Executable = mode&0o100 != 0
	case mode&fs.ModeSymlink != 0:
		file.Link, err = os.Readlink(name)
	default:
		err = fmt.Errorf("%q is a socket, pipe or device, which cannot be pinned; move it out of the input", name)
	}
	return file, err
}

// AddInput hashes the files, stages them in the cache and adds them to the plan
// with the License and Source of about. From then on units see those bytes only.
func (d *Draft) AddInput(name string, files []InputFile, about record.Input) (record.Manifest, error) {
	if err := ledger.CheckName("input name", name); err != nil {
		return nil, err
	}
	manifest, err := d.addInput(name, files, about)
	if err != nil {
		return nil, fmt.Errorf("input %s: %w", name, err)
	}
	return manifest, nil
}

func (d *Draft) addInput(name string, files []InputFile, about record.Input) (record.Manifest, error) {
	if len(files) > maxInputFiles {
		return nil, errTooManyFiles
	}
	files = slices.SortedFunc(slices.Values(files), func(a, b InputFile) int { return strings.Compare(a.Path, b.Path) })
	manifest := make(record.Manifest, len(files))
	err := inParallel(len(files), func(i int) (err error) {
		file := files[i]
		manifest[i] = record.Entry{Path: record.Bytes(file.Path), Executable: file.Executable, Link: record.Bytes(file.Link)}
		if file.Open != nil {
			manifest[i].Digest, manifest[i].Size, err = copyHashed(io.Discard, file.Open)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := Stage(manifest, d.cache, func(i int, _ record.Entry) (io.ReadCloser, error) { return files[i].Open() }); err != nil {
		return nil, err
	}
	encoded, err := ledger.Encode(manifest)
	if err != nil {
		return nil, err
	}
	about.Files, about.Bytes = len(manifest), totalSize(manifest)
	about.Manifest, err = d.AddBlob(encoded)
	d.Plan.Inputs[name] = about
	return manifest, err
}

// EmbedInput is AddInput for small files of custody's own. The trial keeps
// their content too, so anyone can read them and run the plan again.
func (d *Draft) EmbedInput(name string, files map[string][]byte, about record.Input) error {
	var listed []InputFile
	for path, data := range files {
		if _, err := d.AddBlob(data); err != nil {
			return err
		}
		listed = append(listed, DataFile(path, data))
	}
	_, err := d.AddInput(name, listed, about)
	return err
}

var errNotCached = errors.New("not in the cache")

// locator finds an input's files under hostPath, if given, or among the trial's blobs.
func locator(trial *ledger.Trial, hostPath string) func(int, record.Entry) (io.ReadCloser, error) {
	return func(_ int, entry record.Entry) (io.ReadCloser, error) {
		if hostPath != "" {
			return os.Open(filepath.Join(hostPath, filepath.FromSlash(string(entry.Path))))
		}
		data, err := trial.Blob(entry.Digest)
		if err != nil {
			return nil, errNotCached
		}
		return io.NopCloser(bytes.NewReader(data)), nil
	}
}
