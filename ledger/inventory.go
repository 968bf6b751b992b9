package ledger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/ledger/internal/layout"
)

var dirPattern = regexp.MustCompile(`^(owners|printed|(packets|blobs)(/sha256)?)$`)

// inventory hashes every file of a trial, and refuses what does not belong there.
func inventory(fsys fs.FS) ([]File, error) {
	var files []File
	if err := listFiles(fsys, ".", &files); err != nil {
		return nil, err
	}
	slices.SortFunc(files, byPath)
	return files, onAllCores(len(files), func(i int) error { return hashFile(fsys, &files[i]) })
}

// onAllCores calls do for each index below n, and returns the error of the lowest that fails.
func onAllCores(n int, do func(i int) error) error {
	errs := make([]error, n)
	var workers sync.WaitGroup
	var next atomic.Int64
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
				if errs[i] = do(i); errs[i] != nil {
					next.Store(int64(n)) // the lower ones have all begun
				}
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

func byPath(a, b File) int { return strings.Compare(a.Path, b.Path) }

// listFiles goes through packets, then owners, then blobs. A packet is written
// last, so a listing of a running trial never holds one without what it names.
func listFiles(fsys fs.FS, dir string, files *[]File) error {
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return err
	}
	for _, entry := range slices.Backward(entries) {
		switch name := path.Join(dir, entry.Name()); {
		case layout.LeftByDesktop(entry.Name()):
		case entry.IsDir() && dirPattern.MatchString(name):
			if err := listFiles(fsys, name, files); err != nil {
				return err
			}
		case !layout.MatchesAny(layout.TrialFiles, name):
			return fmt.Errorf("%q is not a file of a trial; move it out", name)
		case !entry.Type().IsRegular():
			return fmt.Errorf("%s is not a regular file; verification follows no links", name)
		case len(*files) == layout.MaxTrialFiles:
			return fmt.Errorf("more than the limit of %d files", layout.MaxTrialFiles)
		default:
			*files = append(*files, File{Path: name})
		}
	}
	return nil
}

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func hashFile(fsys fs.FS, file *File) error {
	content, err := fsys.Open(file.Path)
	if err != nil {
		return err
	}
	defer content.Close()
	limit := int64(MaxBlobBytes)
	switch path.Dir(file.Path) {
	case layout.PacketsDir:
		limit = layout.MaxPacketBytes
	case layout.BlobsDir, layout.PrintedDir:
		limit = MaxOutputBytes
	}
	if info, err := content.Stat(); err == nil && info.Size() > limit {
		return fmt.Errorf("%s is larger than the limit of %d MiB", file.Path, limit>>20)
	}
	digester, buffer := digest.SHA256.Digester(), copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	if file.Size, err = io.CopyBuffer(digester.Hash(), io.LimitReader(content, limit), buffer[:]); err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	file.Digest = digester.Digest()
	if dir, name := path.Split(file.Path); strings.HasSuffix(dir, "/sha256/") && name != file.Digest.Encoded() {
		return fmt.Errorf("%s was changed: its content does not have the digest that names it", file.Path)
	}
	return nil
}

// readChecked reads a whole file that must have the given digest.
func readChecked(fsys fs.FS, name string, want Digest, limit int64) ([]byte, error) {
	data, err := readLimited(fsys, name, limit)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing", name)
	} else if err != nil {
		return nil, err
	}
	if Sum(data) != want {
		return nil, fmt.Errorf("%s changed while it was being read", name)
	}
	return data, nil
}

func readBlob(fsys fs.FS, d Digest) ([]byte, error) {
	if err := layout.CheckDigest(d); err != nil {
		return nil, err
	}
	return readChecked(fsys, layout.BlobPath(d), d, MaxBlobBytes)
}

// lineEndHint explains a mismatch that a checkout's line-end conversion caused.
func lineEndHint(data []byte) string {
	if bytes.HasSuffix(data, []byte("\r\n")) {
		return " (its line ends were converted to CRLF: check it out again with its " + layout.AttributesFile + ")"
	}
	return ""
}

func readLimited(fsys fs.FS, name string, limit int64) ([]byte, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB", name, limit>>10)
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, nil
}
