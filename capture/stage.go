package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// Stage makes the cache hold exactly these files. It checks a copy that is already there, and
// links to the files that other inputs hold. It reads the rest from open, which may be nil.
func Stage(m record.Manifest, cache string, open func(i int, entry record.Entry) (io.ReadCloser, error)) error {
	encoded, err := encodeManifest(m)
	if err != nil {
		return err
	}
	return stageAt(stagedPath(cache, ledger.Sum(encoded)), m, cache, origin{open: open})
}

// origin is where a manifest's i-th entry comes from. Either function may be nil.
type origin struct {
	open     func(i int, entry record.Entry) (io.ReadCloser, error)
	modified func(i int) time.Time
}

func encodeManifest(m record.Manifest) ([]byte, error) {
	if err := CheckPaths(m); err != nil {
		return nil, err
	}
	return ledger.Encode(m)
}

func stageAt(root string, m record.Manifest, cache string, from origin) error {
	files := poolOf(cache)
	defer files.known.save()
	if isAt(m, root, files.known) {
		return nil
	}
	err := replaceCopy(m, root, files, from)
	if errors.Is(err, errOrderLost) && from.modified != nil {
		return replaceCopy(m, root, files, origin{open: from.open})
	}
	return err
}

var errOrderLost = errors.New("the cache's file system does not keep the times of files; choose another with --cache")

func replaceCopy(m record.Manifest, root string, files pool, from origin) error {
	home := filepath.Dir(root)
	temp, err := makeStaging(filepath.Dir(home))
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if err := errors.Join(os.Chmod(temp, 0o755), writeAll(m, filepath.Join(temp, "root"), files, from)); err != nil {
		return err
	}
	// Another process may have staged the same files meanwhile, and be using them.
	if os.Rename(temp, home) == nil || isAt(m, root, files.known) {
		return nil
	}
	if err := os.RemoveAll(home); err != nil {
		return err
	}
	return os.Rename(temp, home)
}

func writeAll(m record.Manifest, root string, files pool, from origin) error {
	if err := makeFolders(m, root); err != nil {
		return err
	}
	times, twins, seen := timesFor(m, from.modified), make([]int, len(m)), map[ledger.Digest]int{}
	for i, entry := range m {
		twins[i] = seen[entry.Digest]
		seen[entry.Digest]++
	}
	err := inParallel(len(m), func(i int) error {
		switch entry := m[i]; {
		case entry.Digest != "":
			return files.put(pooled{entry, twins[i], times[i]}, pathOf(entry, root), func() (io.ReadCloser, error) {
				if from.open == nil {
					return nil, fmt.Errorf("%q is %w", entry.Path, ErrNotCached)
				}
				return from.open(i, entry)
			})
		case entry.Link != "":
			return os.Symlink(string(entry.Link), pathOf(entry, root))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := dateFolders(m, root, times); err != nil {
		return err
	}
	if !inOrder(m, func(i int) time.Time { return modifiedAt(pathOf(m[i], root)) }) {
		return errOrderLost
	}
	return nil
}

func makeFolders(m record.Manifest, root string) error {
	made := map[string]bool{filepath.Dir(root): true}
	var mkdir func(dir string) error
	mkdir = func(dir string) error {
		if made[dir] {
			return nil
		}
		made[dir] = true
		return errors.Join(mkdir(filepath.Dir(dir)), os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)) // whatever the umask
	}
	if len(m) == 0 {
		return mkdir(root)
	}
	for _, entry := range m {
		dir := pathOf(entry, root)
		if !entry.IsFolder() {
			dir = filepath.Dir(dir)
		}
		if err := mkdir(dir); err != nil {
			return err
		}
	}
	return nil
}

// dateFolders gives a folder of an ordered input its own time or, if it is not listed, that of the newest entry in it.
func dateFolders(m record.Manifest, root string, times []time.Time) error {
	ordered, dates := byOrder(m), map[string]time.Time{}
	for _, i := range ordered {
		for dir := path.Dir(string(m[i].Path)); dir != "."; dir = path.Dir(dir) {
			dates[dir] = times[i]
		}
	}
	for _, i := range ordered {
		if m[i].IsFolder() {
			dates[string(m[i].Path)] = times[i]
		}
	}
	for dir, date := range dates {
		if err := os.Chtimes(filepath.Join(root, filepath.FromSlash(dir)), time.Time{}, date); err != nil {
			return err
		}
	}
	return nil
}

// modifiedAt is the zero time for a path that cannot be read.
func modifiedAt(path string) time.Time {
	info, _ := os.Lstat(path)
	return (&InputFile{info: info}).modified()
}

// isAt reports whether root holds these files and no others.
func isAt(m record.Manifest, root string, known *digests) bool {
	files, err := ListFiles(root)
	if err != nil {
		return false
	}
	if len(m) == 0 {
		return len(files) == 1 && files[0].Path == "." && files[0].isFolder()
	}
	for _, folder := range foldersOf(files) {
		if _, listed := FindEntry(m, folder.Path); listed {
			files = append(files, folder)
		}
	}
	files = sortedByPath(files)
	if len(files) != len(m) || !inOrder(m, func(i int) time.Time { return files[i].modified() }) {
		return false
	}
	return inParallel(len(m), func(i int) (err error) {
		file := &files[i]
		found := record.Entry{Path: record.Bytes(file.Path), Executable: file.Executable, Link: record.Bytes(file.Link), Order: m[i].Order}
		if file.Open != nil {
			found.Digest, found.Size, err = known.hash(file.info, file.Open)
		}
		if found != m[i] {
			return fs.ErrNotExist
		}
		return err
	}) == nil
}

const stagingPrefix = ".staging-"

func makeStaging(inputs string) (string, error) {
	// Inputs may be private, and their copies must be readable inside any container.
	made := os.MkdirAll(inputs, 0o700)
	removeAbandonedStaging(inputs)
	temp, err := os.MkdirTemp(inputs, stagingPrefix)
	if err != nil {
		return "", fmt.Errorf("cannot write to the cache; choose another with --cache: %w", cmp.Or(made, err))
	}
	return temp, nil
}

// removeAbandonedStaging removes the partial copies of processes that were killed a day ago or more.
func removeAbandonedStaging(inputs string) {
	entries, _ := os.ReadDir(inputs)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), stagingPrefix) {
			continue
		}
		// Should its maker only have slept, the new name makes it fail, where a part of its files could pass for all.
		path := filepath.Join(inputs, entry.Name())
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour && os.Rename(path, path+"~") == nil {
			os.RemoveAll(path + "~")
		}
	}
}
