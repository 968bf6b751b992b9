// Package source obtains pinned files: from the cache, or over HTTPS when the
// caller allows it. It never hands out a file that it has not just checked
// against its pin, and it does not look inside the files.
package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/custody/custody/transports/lazy"
)

// maxDownload is the size in bytes of the largest file that Get downloads.
const maxDownload = 16 << 30

var (
	// errNotFetched reports a source that must be downloaded when that was not allowed.
	errNotFetched = errors.New("pass --fetch to download it, or --source NAME=PATH to use a copy that you have")
	// errMismatch reports bytes other than the pinned ones.
	errMismatch = errors.New("does not match its pin")
)

// Pin names a file by its content and says where it is published.
type Pin struct {
	URL string
	// SHA256 is the digest as 64 lower-case hexadecimal digits.
	SHA256 string
	// Size is the length in bytes, or 0 when it is not stated.
	Size int64
}

var bareDigest = lazy.Regexp(`^[0-9a-f]{64}$`)

func (p Pin) validate() error {
	if !bareDigest().MatchString(p.SHA256) {
		return fmt.Errorf("sha256 %q is not 64 lower-case hexadecimal digits; copy what sha256sum prints", p.SHA256)
	}
	if p.Size < 0 {
		return fmt.Errorf("size %d is negative; give the file's length in bytes", p.Size)
	}
	return nil
}

// Get returns the path of the pinned file in the cache. A file that is missing
// or damaged there is downloaded, but only when fetch is true.
func Get(ctx context.Context, cacheDir string, pin Pin, fetch bool) (path string, err error) {
	return newDownloader().get(ctx, cacheDir, pin, fetch)
}

func (d downloader) get(ctx context.Context, cacheDir string, pin Pin, fetch bool) (string, error) {
	if err := pin.validate(); err != nil {
		return "", err
	}
	path := CachePath(cacheDir, pin)
	err := Check(path, pin)
	switch {
	case err == nil:
		return path, nil
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errMismatch):
		return "", err
	case fetch:
		if err := d.download(ctx, path, pin); err != nil {
			return "", fmt.Errorf("fetch %s: %w", Public(pin.URL), err)
		}
		return path, nil
	case errors.Is(err, errMismatch):
		return "", fmt.Errorf("the cached copy of %s cannot be used: %w; %w", Public(pin.URL), err, errNotFetched)
	default:
		return "", fmt.Errorf("%s is not in the cache; %w", Public(pin.URL), errNotFetched)
	}
}

// CachePath is where Get keeps the pinned file. Nothing says that it is there, or intact.
func CachePath(cacheDir string, pin Pin) string {
	return filepath.Join(cacheDir, "sources", "sha256", pin.SHA256)
}

// Check compares the file at path with the pin's size and digest.
func Check(path string, pin Pin) error {
	if err := pin.validate(); err != nil {
		return err
	}
	// Opening a named pipe would block, so look first.
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; the pin names a single file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()

	var mismatch error
	if pin.Size != 0 && info.Size() != pin.Size {
		mismatch = sizeMismatch(info.Size(), pin)
	} else {
		hash := sha256.New()
		if _, err := io.Copy(hash, file); err != nil {
			return err
		}
		if mismatch = compareDigest(hash.Sum(nil), pin); mismatch == nil {
			return nil
		}
	}
	if change := convertedLineEndings(io.NewSectionReader(file, 0, info.Size()), pin); change != "" {
		return fmt.Errorf("%s %w only because its line endings were converted from %s; "+
			"get the original bytes again (in git, with core.autocrlf=false)", path, errMismatch, change)
	}
	return fmt.Errorf("%s %w", path, mismatch)
}

func sizeMismatch(size int64, pin Pin) error {
	return fmt.Errorf("%w: it has %d bytes, not %d", errMismatch, size, pin.Size)
}

func compareDigest(sum []byte, pin Pin) error {
	if got := hex.EncodeToString(sum); got != pin.SHA256 {
		return fmt.Errorf("%w: its sha256 is %s, not %s", errMismatch, got, pin.SHA256)
	}
	return nil
}
