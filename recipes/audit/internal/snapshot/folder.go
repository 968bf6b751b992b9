package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
)

var errSwapped = errors.New("it was replaced while it was being read")

func (b *builder) readFolder(ctx context.Context) error {
	b.Source = Filesystem
	root, err := os.OpenRoot(b.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return err
	}
	return b.walk(ctx, root, "", entries)
}

// walk opens each entry through its parent's descriptor and compares it with
// what was listed, so a path swapped for a link is never followed.
func (b *builder) walk(ctx context.Context, folder *os.Root, prefix string, entries []fs.DirEntry) error {
	for _, entry := range entries {
		name := path.Join(prefix, entry.Name())
		if entry.Name() == ".git" || slices.Contains(b.own, name) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		admitted, err := b.admit(name)
		if admitted {
			err = b.visit(ctx, folder, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) visit(ctx context.Context, folder *os.Root, name string) error {
	info, err := folder.Lstat(path.Base(name))
	switch {
	case err != nil:
		b.unreadable(name, err)
	case info.IsDir():
		return b.descend(ctx, folder, name, info)
	case info.Mode()&fs.ModeSymlink != 0:
		b.Skipped = append(b.Skipped, Omission{name, "symbolic link"})
	case !info.Mode().IsRegular():
		b.Skipped = append(b.Skipped, Omission{name, "not a regular file"})
	case hardLinked(info):
		b.Unreadable = append(b.Unreadable, Omission{name, "it has other hard links, which may lie outside the folder; copy it"})
	default:
		if err := b.readFile(folder, name, info); errors.Is(err, errTooLarge) {
			return err
		} else if err != nil {
			b.unreadable(name, err)
		}
	}
	return nil
}

func (b *builder) descend(ctx context.Context, parent *os.Root, name string, listed fs.FileInfo) error {
	folder, err := parent.OpenRoot(path.Base(name))
	if err != nil {
		b.unreadable(name, err)
		return nil
	}
	defer folder.Close()
	entries, err := fs.ReadDir(folder.FS(), ".")
	if opened, statErr := folder.Stat("."); err == nil && (statErr != nil || !os.SameFile(listed, opened)) {
		err = errSwapped
	}
	switch {
	case err != nil:
		b.unreadable(name, err)
	case slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "pyvenv.cfg" }):
		b.Skipped = append(b.Skipped, Omission{name, "virtual environment"})
	default:
		return b.walk(ctx, folder, name, entries)
	}
	return nil
}

func (b *builder) readFile(folder *os.Root, name string, listed fs.FileInfo) error {
	file, err := openListed(folder, path.Base(name), listed)
	if err != nil {
		return err
	}
	defer file.Close()
	return b.read(File{Path: name, Size: listed.Size(), Executable: listed.Mode()&0o100 != 0}, file)
}

// openListed does not block when the file has become a FIFO.
func openListed(folder *os.Root, name string, listed fs.FileInfo) (*os.File, error) {
	file, err := folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(listed, opened) {
		return nil, errors.Join(errSwapped, file.Close())
	}
	return file, nil
}

// unreadable keeps the cause alone: a plan holds no path of the host.
func (b *builder) unreadable(name string, err error) {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	b.Unreadable = append(b.Unreadable, Omission{name, err.Error()})
}
