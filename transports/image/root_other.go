//go:build !linux

package image

import (
	"errors"
	"io/fs"
)

func changeTime(fs.FileInfo) int64 { return 0 }

func syncTree(string) error {
	return errors.New("unpacked images are Linux only; use --transport docker or podman")
}
