package store

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/internal/layout"
)

// disk is every change that the ledger relies on after a crash.
type disk struct {
	// before runs ahead of each step, so that tests can fail or crash there.
	before func(op string, paths ...string) error
}

func (d disk) step(op string, do func() error, paths ...string) (err error) {
	if d.before != nil {
		err = d.before(op, paths...)
	}
	if err == nil {
		err = do()
	}
	if err != nil {
		return fmt.Errorf("cannot %s %s: %w", op, paths[len(paths)-1], layout.BareCause(err))
	}
	return nil
}

// create writes a new read-only file and syncs it, but not its folder.
func (d disk) create(path string, content io.Reader) (ledger.File, error) {
	var file *os.File
	var written ledger.File
	err := d.step("write", func() (err error) {
		if file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444); err != nil {
			return err
		}
		digester := digest.SHA256.Digester()
		written.Size, err = io.Copy(io.MultiWriter(file, digester.Hash()), content)
		written.Digest = digester.Digest()
		return err
	}, path)
	if err == nil {
		err = d.step("sync", file.Sync, path)
	}
	if file != nil {
		err = errors.Join(err, file.Close())
	}
	return written, err
}

func (d disk) syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it refuses to sync a folder
	}
	return d.sync("sync folder", dir)
}

func (d disk) sync(op, path string) error {
	return d.step(op, func() error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	}, path)
}

// rename moves a synced file or folder into place, durably.
func (d disk) rename(from, to string) error {
	if err := d.step("rename", func() error { return os.Rename(from, to) }, from, to); err != nil {
		return err
	}
	return d.syncDir(filepath.Dir(to))
}

// mkdirAll makes the missing folders of dir, durably.
func (d disk) mkdirAll(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := d.mkdirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := d.step("make folder", func() error { return os.Mkdir(dir, 0o755) }, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return d.syncDir(filepath.Dir(dir))
}

// folder is a trial's or a shard's files. They appear whole or not at all,
// because they are written in tmp first.
type folder struct {
	disk     disk
	dir, tmp string
}

func (f folder) tempName() string { return filepath.Join(f.tmp, randomHex(8)) }

// put stores content at the path that name gives for its digest.
func (f folder) put(content io.Reader, name func(ledger.Digest) string) (ledger.File, error) {
	temp := f.tempName()
	defer os.Remove(temp)
	file, err := f.disk.create(temp, content)
	if err != nil {
		return ledger.File{}, err
	}
	file.Path = name(file.Digest)
	return file, f.disk.rename(temp, filepath.Join(f.dir, file.Path))
}

func (f folder) putBytes(path string, data []byte) (ledger.File, error) {
	return f.put(bytes.NewReader(data), func(ledger.Digest) string { return path })
}

// makeLayout creates the folders that units write to. Git drops them while they are empty.
func (f folder) makeLayout() error {
	for _, sub := range []string{layout.OwnersDir, layout.PacketsDir, layout.BlobsDir} {
		if err := f.disk.mkdirAll(filepath.Join(f.dir, sub)); err != nil {
			return err
		}
	}
	return nil
}

func randomHex(size int) string {
	b := make([]byte, size)
	rand.Read(b)
	return hex.EncodeToString(b)
}

func now() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000000Z") }
