package layout

import (
	"errors"
	"fmt"
	"io"

	"github.com/opencontainers/go-digest"
)

// Checked reads a file, and fails at its end unless it has the digest.
func Checked(content io.Reader, want digest.Digest, name string) io.Reader {
	return &checkedReader{content, want.Verifier(), name}
}

type checkedReader struct {
	content  io.Reader
	verifier digest.Verifier
	name     string
}

func (r *checkedReader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	_, _ = r.verifier.Write(p[:n]) // hashing cannot fail
	if errors.Is(err, io.EOF) && !r.verifier.Verified() {
		err = fmt.Errorf("%s changed while it was being read", r.name)
	}
	return n, err
}
