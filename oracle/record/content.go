package record

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
)

// MaxInlineStream is the longest stream that a record of version 2 holds itself. A longer one is a blob.
const MaxInlineStream = 1 << 20

var (
	// ErrDigestOnly says that a stream or a file was kept only by its digest.
	ErrDigestOnly = errors.New("it was kept only by its digest")
	// ErrAbsent says that an observation has no such file.
	ErrAbsent = errors.New("the run left no such file")
)

// Blob stands for content that its record does not hold.
type Blob struct {
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
	// DigestOnly says that the trial does not hold the content either.
	DigestOnly bool `json:"digest_only,omitzero"`
}

// Store opens the blobs that an observation names.
type Store interface {
	OpenBlob(digest string) (io.ReadCloser, error)
}

// ReadFrom has Open find the observation's blobs in store.
func (o *Observation) ReadFrom(store Store) { o.store = store }

// Locate returns a source's content if the record holds it, and otherwise the blob that stands for it.
func (o *Observation) Locate(source string) (Bytes, *Blob, error) {
	switch source {
	case Stdout:
		return o.Stdout, o.StdoutBlob, nil
	case Stderr:
		return o.Stderr, o.StderrBlob, nil
	}
	file := o.File(source)
	if file == nil || file.Problem != "" {
		return "", nil, ErrAbsent
	}
	return file.Data, file.Blob(), nil
}

// File returns the output file that a source names, or nil.
func (o *Observation) File(source string) *OutputFile {
	if source == Calls {
		return o.Calls
	}
	path, isFile := strings.CutPrefix(source, FilePrefix)
	i, found := slices.BinarySearchFunc(o.Files, path, func(f OutputFile, path string) int { return strings.Compare(f.Path, path) })
	if !found { // version 1 keeps the order of declaration
		i = slices.IndexFunc(o.Files, func(f OutputFile) bool { return f.Path == path })
	}
	if !isFile || i < 0 {
		return nil
	}
	return &o.Files[i]
}

// Blob is nil for a file that has a problem, or whose content is its Data.
func (f *OutputFile) Blob() *Blob {
	if f.Problem != "" || int64(len(f.Data)) >= f.Size && !f.DigestOnly {
		return nil
	}
	return &Blob{f.Digest, f.Size, f.DigestOnly}
}

// Size is the length of a source's content, wherever that is kept; 0 if there is none.
func (o *Observation) Size(source string) int64 {
	text, blob, _ := o.Locate(source)
	if blob != nil {
		return blob.Size
	}
	return int64(len(text))
}

// Open streams a source's content: Stdout, Stderr, or FilePrefix and a path.
// A blob's digest is checked again at its end.
func (o *Observation) Open(source string) (io.ReadCloser, error) {
	text, blob, err := o.Locate(source)
	switch {
	case err != nil:
		return nil, err
	case blob == nil:
		return io.NopCloser(strings.NewReader(string(text))), nil
	case blob.DigestOnly:
		return nil, ErrDigestOnly
	case o.store == nil:
		return nil, errors.New("the observation was not read from a trial, so its blobs are not at hand")
	}
	return o.store.OpenBlob(blob.Digest)
}

// Head returns the first bytes of a source, no more than limit.
func (o *Observation) Head(source string, limit int64) (string, error) {
	if text, blob, err := o.Locate(source); blob == nil {
		return string(text[:min(int64(len(text)), limit)]), err
	}
	content, err := o.Open(source)
	if err != nil {
		return "", err
	}
	defer content.Close()
	var head strings.Builder
	head.Grow(int(min(o.Size(source), limit)))
	_, err = io.Copy(&head, io.LimitReader(content, limit))
	return head.String(), err
}

// Is reports whether a source is exactly this text. It opens no blob.
func (o *Observation) Is(source string, text Bytes) bool {
	own, blob, err := o.Locate(source)
	if blob == nil {
		return err == nil && own == text
	}
	return blob.Size == int64(len(text)) && blob.Digest == string(digest.FromString(string(text)))
}
