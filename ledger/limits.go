package ledger

import "errors"

// The limits on blobs.
const (
	// MaxBlobBytes bounds a blob that is read whole, and MaxOutputBytes one that is streamed.
	MaxBlobBytes   = 128 << 20
	MaxOutputBytes = 4 << 40
)

// ErrTooLarge marks a record or blob past its limit. The packet stays usable.
var ErrTooLarge = errors.New("too large to store")
