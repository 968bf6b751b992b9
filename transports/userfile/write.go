package userfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Write is Replace with the given content.
func Write(path string, data []byte) error { return Replace(path, Content(data)) }

// Content fills a file with data.
func Content(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Replace makes path hold what fill writes, whole or not at all. A file that is
// there keeps its permissions, and a link to it stays a link.
func Replace(path string, fill func(io.Writer) error) error {
	if err := replace(path, fill); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func replace(path string, fill func(io.Writer) error) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	old, absent := os.Stat(path)
	if _, name := filepath.Split(path); name == "" || absent == nil && !old.Mode().IsRegular() {
		return errors.New("it is a folder or a device; name a file")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return Place(filepath.Dir(path), func(file *os.File) (string, error) {
		if absent == nil {
			_ = file.Chmod(old.Mode().Perm()) // some file systems have no modes
		}
		buffered := bufio.NewWriterSize(file, 256<<10)
		if err := fill(buffered); err != nil {
			return "", err
		}
		return path, buffered.Flush()
	})
}

// Place fills a temporary file in dir, syncs it, and moves it to the path that fill returns.
// After an error it leaves nothing.
func Place(dir string, fill func(*os.File) (path string, err error)) error {
	file, err := os.OpenFile(filepath.Join(dir, ".custody-"+rand.Text()[:8]), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	path, err := fill(file)
	if err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
