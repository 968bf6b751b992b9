//go:build !linux

package capture

import "io/fs"

// stampOf knows none: nothing runs here, so files are staged only to be exported.
func stampOf(fs.FileInfo) (_ stamp, known bool) { return stamp{}, false }
