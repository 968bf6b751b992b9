package layout

import (
	"fmt"
	"path/filepath"

	"github.com/opencontainers/go-digest"
)

// ErrTooManySignatures is the refusal past MaxSignatures.
var ErrTooManySignatures = fmt.Errorf("a receipt or plan is limited to %d signatures", MaxSignatures)

// SignatureName is that of a signature's file.
func SignatureName(signature []byte) string {
	return digest.FromBytes(signature).Encoded() + SignatureSuffix
}

// SignaturesOf is the folder, in the ledger in dir, of the signatures on a receipt or plan.
// It is outside every trial, since nothing in a sealed trial may change.
func SignaturesOf(dir string, subject digest.Digest) (string, error) {
	if err := CheckDigest(subject); err != nil {
		return "", err
	}
	return filepath.Join(dir, SignaturesDir, subject.Encoded()), nil
}
