//go:build !linux

package process

import "io/fs"

func changeTime(fs.FileInfo) int64 { return 0 }
