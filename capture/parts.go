package capture

import (
	"io"
	"os"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// stagePart returns the folder that holds the input or, if a manifest of some of its files is given, just those.
func (c *containers) stagePart(input record.Input, manifest ledger.Digest) (string, error) {
	whole := Staged(input, c.cache)
	if manifest == "" || manifest == input.Manifest {
		return whole, nil
	}
	input.Manifest = manifest
	part, err := replay.ManifestOf(c.trial, input)
	if err != nil {
		return "", err
	}
	err = Stage(part, c.cache, func(_ int, entry record.Entry) (io.ReadCloser, error) { return os.Open(pathOf(entry, whole)) })
	return Staged(input, c.cache), err
}
