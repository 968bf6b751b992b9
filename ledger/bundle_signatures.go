package ledger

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
)

var errTooManySignatures = fmt.Errorf("a receipt or plan is limited to %d signatures", maxSignatures)

func signatureName(signature []byte) string { return Sum(signature).Encoded() + signatureSuffix }

// signaturesOf is outside every trial, since nothing in a sealed trial may change.
func (l *Ledger) signaturesOf(subject Digest) (string, error) {
	if err := checkDigest(subject); err != nil {
		return "", err
	}
	return filepath.Join(l.dir, signaturesDir, subject.Encoded()), nil
}

// AddSignature keeps a signature over the receipt or plan with this digest, and returns its path.
func (l *Ledger) AddSignature(subject Digest, signature []byte) (string, error) {
	dir, err := l.signaturesOf(subject)
	if err != nil {
		return "", err
	}
	if held, _ := os.ReadDir(dir); len(held) >= maxSignatures {
		return "", fmt.Errorf("%w; remove some from %s", errTooManySignatures, dir)
	}
	if err := errors.Join(l.create(), l.disk.mkdirAll(dir)); err != nil {
		return "", err
	}
	file, err := folder{disk: l.disk, dir: dir, tmp: filepath.Dir(dir)}.putBytes(signatureName(signature), signature)
	return filepath.Join(dir, file.Path), err
}

// Signatures returns those kept for the receipt or plan with this digest, the newest first.
func (l *Ledger) Signatures(subject Digest) ([][]byte, error) {
	dir, err := l.signaturesOf(subject)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.Type().IsRegular() || leftByDesktop(entry.Name()) || !strings.HasSuffix(entry.Name(), signatureSuffix)
	})
	if len(entries) > maxSignatures {
		return nil, fmt.Errorf("%s: %w", dir, errTooManySignatures)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int {
		return cmp.Or(modified(b).Compare(modified(a)), strings.Compare(a.Name(), b.Name()))
	})
	var signatures [][]byte
	for _, entry := range entries {
		signature, err := readLimited(os.DirFS(dir), entry.Name(), maxSignatureBytes)
		if signatureName(signature) != entry.Name() {
			signature = withoutCarriageReturns(signature)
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

func modified(entry fs.DirEntry) time.Time {
	if info, err := entry.Info(); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}
