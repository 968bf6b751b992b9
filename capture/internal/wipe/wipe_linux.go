package wipe

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// maxDepth bounds the open descriptors; anything deeper is moved to the top and removed from there.
const maxDepth = 32

// OpenFolder opens a folder for the other functions, without following a link.
func OpenFolder(parent int, name string) (int, error) {
	return unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
}

// Names lists an open folder.
func Names(folder int) ([]string, error) {
	if _, err := unix.Seek(folder, 0, io.SeekStart); err != nil {
		return nil, err
	}
	var names []string
	var buffer [4096]byte
	for {
		n, err := unix.Getdents(folder, buffer[:])
		if n <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

// Contents empties an open folder.
func Contents(folder int) error {
	names, err := Names(folder)
	if err != nil {
		return err
	}
	return Entries(folder, names...)
}

// Entries removes the named entries of an open folder.
func Entries(folder int, names ...string) error {
	w := wiper{top: folder, pending: names}
	for len(w.pending) > 0 {
		name := w.pending[0]
		w.pending = w.pending[1:]
		if err := w.remove(folder, name, 0); err != nil {
			return &os.PathError{Op: "remove", Path: name, Err: err}
		}
	}
	return nil
}

// Folder removes a folder and all in it. It is no error if there is none.
func Folder(path string) error {
	folder, err := OpenFolder(unix.AT_FDCWD, path)
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	if err != nil {
		return &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(folder)
	if err := Contents(folder); err != nil {
		return err
	}
	return os.Remove(path)
}

type wiper struct {
	top     int
	pending []string
}

func (w *wiper) remove(parent int, name string, depth int) error {
	err := unix.Unlinkat(parent, name, 0)
	if errors.Is(err, unix.EISDIR) {
		err = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
	}
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	if !errors.Is(err, unix.ENOTEMPTY) {
		return err
	}
	if err := unix.Fchmodat(parent, name, 0o700, 0); err != nil {
		return err
	}
	if depth == maxDepth {
		moved := strconv.FormatUint(rand.Uint64(), 36)
		w.pending = append(w.pending, moved)
		return unix.Renameat(parent, name, w.top, moved)
	}
	folder, err := OpenFolder(parent, name)
	if err != nil {
		return err
	}
	defer unix.Close(folder)
	names, err := Names(folder)
	for i := 0; i < len(names) && err == nil; i++ {
		err = w.remove(folder, names[i], depth+1)
	}
	if err != nil {
		return err
	}
	return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
}
