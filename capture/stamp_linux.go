package capture

import (
	"io/fs"
	"syscall"
)

func stampOf(info fs.FileInfo) (_ stamp, known bool) {
	if info == nil {
		return stamp{}, false
	}
	stat, known := info.Sys().(*syscall.Stat_t)
	// Images of file systems often give every file the same time, at the epoch.
	if !known || stat.Ctim.Sec <= 1 {
		return stamp{}, false
	}
	return stamp{device: stat.Dev, inode: stat.Ino, size: stat.Size, modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano()}, true
}
