package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/custody/custody/transports/userfile"
)

const maxRedirects = 10

type downloader struct {
	transport http.RoundTripper
	// patience is how long the server may stay silent. A whole download has no
	// deadline, since a large file on a slow line is legitimate.
	patience time.Duration
	maxSize  int64
}

func newDownloader() downloader {
	return downloader{transport: http.DefaultTransport, patience: time.Minute, maxSize: maxDownload}
}

func (d downloader) download(ctx context.Context, path string, pin Pin) error {
	if pin.Size > d.maxSize {
		return d.tooLarge()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(d.patience, func() {
		cancel(fmt.Errorf("the server sent nothing for %s; try again", d.patience))
	})
	defer watchdog.Stop()

	response, err := d.request(ctx, pin.URL)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch announced := response.ContentLength; {
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("the server answered %d %s; check the address, or pass --source NAME=PATH",
			response.StatusCode, http.StatusText(response.StatusCode))
	case announced > d.maxSize:
		return d.tooLarge()
	case announced >= 0 && pin.Size != 0 && announced != pin.Size:
		return fmt.Errorf("the file %w", sizeMismatch(announced, pin))
	}
	return d.store(path, pin, watchedReader{response.Body, func() { watchdog.Reset(d.patience) }})
}

func (d downloader) request(ctx context.Context, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Scheme != "https" {
		return nil, errors.New("only https:// addresses are fetched; pass --source NAME=PATH for a file from elsewhere")
	}
	// Otherwise the client would undo a Content-Encoding that is part of the pinned bytes.
	request.Header.Set("Accept-Encoding", "identity")
	client := http.Client{Transport: d.transport, CheckRedirect: checkRedirect}
	response, err := client.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		// The wrapper repeats the address, with any token in its query.
		return nil, wrapped.Err
	}
	return response, err
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if next.URL.Scheme != "https" {
		return fmt.Errorf("the server redirects to %s, which is not HTTPS", Public(next.URL.String()))
	}
	if len(earlier) > maxRedirects {
		return fmt.Errorf("the server redirects more than %d times", maxRedirects)
	}
	return nil
}

// store puts content at path if it matches the pin, and leaves nothing otherwise.
func (d downloader) store(path string, pin Pin, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return userfile.Place(filepath.Dir(path), func(file *os.File) (string, error) {
		// Several users may read one cache, whatever the umask.
		return path, errors.Join(d.copyPinned(file, pin, content), file.Chmod(0o644))
	})
}

func (d downloader) copyPinned(partial io.Writer, pin Pin, content io.Reader) error {
	limit := d.maxSize
	if pin.Size != 0 {
		limit = pin.Size
	}
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(partial, hash), io.LimitReader(content, limit+1))
	if err != nil {
		return err
	}
	switch {
	case size > d.maxSize:
		return d.tooLarge()
	case size > limit:
		return fmt.Errorf("the file %w: it has more than %d bytes", errMismatch, limit)
	case pin.Size != 0 && size != pin.Size:
		return fmt.Errorf("the file %w", sizeMismatch(size, pin))
	}
	if err := compareDigest(hash.Sum(nil), pin); err != nil {
		return fmt.Errorf("the file %w", err)
	}
	return nil
}

func (d downloader) tooLarge() error {
	return fmt.Errorf("the file is over the download limit of %d bytes; get it yourself and pass --source NAME=PATH", d.maxSize)
}

type watchedReader struct {
	reader io.Reader
	alive  func()
}

func (w watchedReader) Read(p []byte) (int, error) {
	w.alive()
	return w.reader.Read(p)
}

// Public drops the parts of an address that may hold a secret. Only what is left is stored or shown.
func Public(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "a malformed address"
	}
	parsed.User, parsed.RawQuery, parsed.ForceQuery, parsed.Fragment = nil, "", false, ""
	return parsed.String()
}
