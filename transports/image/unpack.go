package image

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/transports/compressed"
)

const (
	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
	// The kernel's own limits on resolving a path.
	maxLinks = 40
	maxPath  = 4096
)

// unpacker applies layers to a folder. It follows links as the image would see
// them, and os.Root refuses whatever a mistake in that might let out.
type unpacker struct {
	root    *os.Root
	size    int64
	entries int
	// fresh holds the current layer's paths and their parents, which its whiteouts spare.
	fresh map[string]bool
	// omitted holds the devices and pipes, so that hard links to them are omitted too.
	omitted map[string]bool
	// folders remembers what resolve found, until something is removed.
	folders map[string]string
	buffer  []byte
}

func newUnpacker(root *os.Root) *unpacker {
	return &unpacker{root: root, omitted: map[string]bool{}, folders: map[string]string{}, buffer: make([]byte, 256<<10)}
}

func unpack(dir string, img *image, layers blobDir) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	u := newUnpacker(root)
	for i, layer := range img.manifest.Layers {
		if err := u.applyBlob(layers, layer.Digest, img.config.RootFS.DiffIDs[i]); err != nil {
			// Damage shows as a strange archive long before the digest is reached.
			if damage := layers.check(layer.Digest); damage != nil {
				return damage
			}
			return fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	return nil
}

// applyBlob also checks the layer against the configuration. Engines identify an
// image by that, so the sandbox and an engine cannot be shown different files.
func (u *unpacker) applyBlob(layers blobDir, stored, diffID v1.Hash) error {
	blob, err := layers.open(stored)
	if err != nil {
		return err
	}
	defer blob.Close()
	plain, err := compressed.Open(blob)
	if err != nil {
		return err
	}
	defer plain.Close()
	content := io.LimitReader(plain, maxSize)
	digester := digest.SHA256.Digester()
	if stored != diffID {
		content = io.TeeReader(content, digester.Hash())
	}
	if err := u.apply(content); err != nil {
		return err
	}
	for _, rest := range []io.Reader{content, blob} {
		if _, err := io.Copy(io.Discard, rest); err != nil {
			return err
		}
	}
	if stored != diffID && digester.Digest().String() != diffID.String() {
		return fmt.Errorf("its content is %s, but the image's configuration says %s", digester.Digest(), diffID)
	}
	return nil
}

func (u *unpacker) apply(layer io.Reader) error {
	u.fresh = map[string]bool{}
	archive := tar.NewReader(layer)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := u.count(header.Size); err != nil {
			return err
		}
		if err := u.applyEntry(header, archive); err != nil {
			return fmt.Errorf("entry %.200q: %w", header.Name, withoutPath(err))
		}
	}
}

// withoutPath drops the file names that the system's errors repeat unquoted.
func withoutPath(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

func (u *unpacker) count(size int64) error {
	if size < 0 || size > maxSize-u.size {
		return errTooLarge
	}
	u.size += size
	u.entries++
	if u.entries > maxEntries {
		return errTooManyEntries
	}
	return nil
}

var errTooManyEntries = fmt.Errorf("the image is over the limit of %d files", maxEntries)

func (u *unpacker) applyEntry(header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	target, err := u.locate(header.Name)
	if err != nil || target == "." {
		return err
	}
	dir, base := path.Dir(target), path.Base(target)
	if base == opaqueWhiteout {
		return u.hideChildren(dir)
	}
	if hidden, ok := strings.CutPrefix(base, whiteoutPrefix); ok {
		if hidden == "" || hidden == "." || hidden == ".." {
			return errors.New("the whiteout names no file")
		}
		return u.hide(path.Join(dir, hidden))
	}
	for name := target; name != "." && !u.fresh[name]; name = path.Dir(name) {
		u.fresh[name] = true
	}
	if existing, err := u.root.Lstat(target); err == nil {
		if existing.IsDir() && header.Typeflag == tar.TypeDir {
			return nil
		}
		if err := u.remove(target); err != nil {
			return err
		}
	}
	delete(u.omitted, target)
	return u.create(target, header, content)
}

func (u *unpacker) create(target string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return u.mkdir(target)
	case tar.TypeReg, tar.TypeGNUSparse:
		return u.writeFile(target, header, content)
	case tar.TypeSymlink:
		return u.root.Symlink(header.Linkname, target)
	case tar.TypeLink:
		original, err := u.locate(header.Linkname)
		if err != nil {
			return err
		}
		if !u.omitted[original] {
			return u.root.Link(original, target)
		}
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
	default:
		return fmt.Errorf("unknown entry type %q", header.Typeflag)
	}
	u.omitted[target] = true
	return nil
}

// mkdir and writeFile set modes explicitly, since the umask may hide files from the sandbox's user.
func (u *unpacker) mkdir(name string) error {
	if err := u.root.Mkdir(name, 0o755); err != nil {
		return err
	}
	return u.root.Chmod(name, 0o755)
}

func (u *unpacker) writeFile(name string, header *tar.Header, content io.Reader) error {
	mode := fs.FileMode(0o644)
	if header.Mode&0o111 != 0 {
		mode = 0o755
	}
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	// The wrapper hides ReadFrom, which would allocate a buffer for every file.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, u.buffer)
	if err := errors.Join(err, file.Chmod(mode), file.Close()); err != nil {
		return err
	}
	// Python's compiled files and make depend on modification times.
	return u.root.Chtimes(name, header.ModTime, header.ModTime)
}

// locate turns an entry's name into a path whose parents are real folders.
func (u *unpacker) locate(name string) (string, error) {
	if len(name) > maxPath {
		return "", syscall.ENAMETOOLONG
	}
	if slices.Contains(strings.Split(name, "/"), "..") {
		return "", errors.New(`a name with ".." could lead out of the image`)
	}
	dir, base := path.Split(path.Clean("/" + name))
	resolved, known := u.folders[dir]
	if !known {
		var err error
		if resolved, err = u.resolve(dir); err != nil {
			return "", err
		}
		u.folders[dir] = resolved
	}
	return path.Join(resolved, base), nil
}

// resolve follows the links in dir with the image's top as "/", and makes the folders that are missing.
func (u *unpacker) resolve(dir string) (string, error) {
	resolved, pending := ".", strings.Split(dir, "/")
	for links := 0; len(pending) > 0; {
		next := path.Join(".", path.Join("/", resolved, pending[0]))
		pending = pending[1:]
		info, err := u.root.Lstat(next)
		switch {
		case len(next) > maxPath:
			return "", syscall.ENAMETOOLONG
		case errors.Is(err, fs.ErrNotExist):
			if err := errors.Join(u.count(0), u.mkdir(next)); err != nil {
				return "", err
			}
		case err != nil:
			return "", err
		case info.Mode()&fs.ModeSymlink != 0:
			links++
			if links > maxLinks {
				return "", syscall.ELOOP
			}
			destination, err := u.root.Readlink(next)
			if err != nil {
				return "", err
			}
			next = resolved
			if path.IsAbs(destination) {
				next = "."
			}
			pending = append(strings.Split(destination, "/"), pending...)
		case !info.IsDir():
			return "", syscall.ENOTDIR
		}
		resolved = next
	}
	return resolved, nil
}

// hide removes what lower layers put at or beneath name.
func (u *unpacker) hide(name string) error {
	if !u.fresh[name] {
		return u.remove(name)
	}
	if info, err := u.root.Lstat(name); err == nil && info.IsDir() {
		return u.hideChildren(name)
	}
	return nil
}

func (u *unpacker) hideChildren(dir string) error {
	folder, err := u.root.Open(dir)
	if err != nil {
		return err
	}
	children, err := folder.Readdirnames(0)
	if err := errors.Join(err, folder.Close()); err != nil {
		return err
	}
	for _, child := range children {
		if err := u.hide(path.Join(dir, child)); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) remove(name string) error {
	clear(u.folders)
	return u.root.RemoveAll(name)
}
