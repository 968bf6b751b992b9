package evidence

import (
	"fmt"
	"os"
	"path/filepath"
)

// CheckOutside refuses to have a file written where it would damage the evidence.
func (v *Verified) CheckOutside(path string) error {
	existing := path // folders on the way may be yet to be made
	for _, err := os.Stat(existing); err != nil && existing != filepath.Dir(existing); _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	if within(existing, v.Source.Path) {
		return fmt.Errorf("%s is part of the evidence %s, which would then no longer verify; write it elsewhere", path, v.Source.Path)
	}
	if hasExtension(path, bundleExtension) {
		return fmt.Errorf("%s is a name for a bundle, which only `custody export` writes; choose another", path)
	}
	return nil
}

// within reports whether dir is the folder outer or lies beneath it, whatever links lead there.
func within(dir, outer string) bool {
	outerInfo, err := os.Stat(outer)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	for previous := ""; err == nil && dir != previous; dir, previous = filepath.Dir(dir), dir {
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, outerInfo) {
			return true
		}
	}
	return false
}
