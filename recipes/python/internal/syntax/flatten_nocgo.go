//go:build !cgo

package syntax

import "errors"

// Available returns nil if this build can parse.
func Available() error {
	return errors.New("this build of custody has no Python parser (it was built with CGO_ENABLED=0): " +
		"it verifies and replays audits, but a new audit needs a build with cgo and a C compiler")
}

func flatten([]byte) (flatTree, int, error) { return flatTree{}, 0, Available() }
