package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/internal/layout"
)

// Signatures returns those kept for the receipt or plan with this digest, the newest first.
func Signatures(at *ledger.Ledger, subject ledger.Digest) ([][]byte, error) {
	dir, err := signaturesOf(at.Dir(), subject)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.Type().IsRegular() || layout.LeftByDesktop(entry.Name()) || !strings.HasSuffix(entry.Name(), layout.SignatureSuffix)
	})
	if len(entries) > layout.MaxSignatures {
		return nil, fmt.Errorf("%s: %w", dir, layout.ErrTooManySignatures)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int {
		return cmp.Or(modified(b).Compare(modified(a)), strings.Compare(a.Name(), b.Name()))
	})
	var signatures [][]byte
	for _, entry := range entries {
		signature, err := readSignature(dir, entry)
		if signatureName(signature) != entry.Name() {
			signature = layout.WithoutCarriageReturns(signature)
		}
		if err == nil && signatureName(signature) != entry.Name() {
			err = fmt.Errorf("%s does not have the digest that names it; remove it, and add signatures with `custody sign`", entry.Name())
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
		signatures = append(signatures, signature)
	}
	return signatures, nil
}

func readSignature(dir string, entry fs.DirEntry) ([]byte, error) {
	if info, err := entry.Info(); err == nil && info.Size() > layout.MaxSignatureBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB", entry.Name(), layout.MaxSignatureBytes>>10)
	}
	return os.ReadFile(filepath.Join(dir, entry.Name()))
}

func modified(entry fs.DirEntry) time.Time {
	if info, err := entry.Info(); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// signatureName is that of a signature's file.
func signatureName(signature []byte) string {
	return ledger.Sum(signature).Encoded() + layout.SignatureSuffix
}

// signaturesOf is the folder, in the ledger in dir, of the signatures on a receipt or plan.
// It is outside every trial, since nothing in a sealed trial may change.
func signaturesOf(dir string, subject ledger.Digest) (string, error) {
	if err := layout.CheckDigest(subject); err != nil {
		return "", err
	}
	return filepath.Join(dir, layout.SignaturesDir, subject.Encoded()), nil
}
