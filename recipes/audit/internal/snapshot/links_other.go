//go:build !unix

package snapshot

import "io/fs"

func hardLinked(fs.FileInfo) bool { return false }
