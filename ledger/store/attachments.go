package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/internal/layout"
)

// AddSignature keeps a signature over the receipt or plan with this digest, and returns its path.
func AddSignature(at *ledger.Ledger, subject ledger.Digest, signature []byte) (string, error) {
	l := open(at)
	dir, err := signaturesOf(l.dir, subject)
	if err != nil {
		return "", err
	}
	if held, _ := os.ReadDir(dir); len(held) >= layout.MaxSignatures {
		return "", fmt.Errorf("%w; remove some from %s", layout.ErrTooManySignatures, dir)
	}
	if err := errors.Join(l.create(), l.disk.mkdirAll(dir)); err != nil {
		return "", err
	}
	file, err := folder{disk: l.disk, dir: dir, tmp: filepath.Dir(dir)}.putBytes(signatureName(signature), signature)
	return filepath.Join(dir, file.Path), err
}

// KeepUpstream stores the bundle of a trial from elsewhere, whose outputs a trial of this ledger takes.
func KeepUpstream(at *ledger.Ledger, receipt ledger.Digest, bundle io.Reader) error {
	l := open(at)
	dir := filepath.Join(l.dir, layout.UpstreamDir)
	if err := errors.Join(l.create(), l.disk.mkdirAll(dir)); err != nil {
		return err
	}
	_, err := folder{disk: l.disk, dir: l.dir, tmp: dir}.put(bundle, func(ledger.Digest) string { return ledger.UpstreamName(receipt) })
	return err
}
