package evidence

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// CheckOutside refuses to have a file written where it would damage evidence: inside
// any trial, in or over one of the sources, or under a bundle's name. It follows links.
func CheckOutside(path string, sources ...string) error {
	dir, err := nearestExisting(path)
	for previous := ""; err == nil && dir != previous; dir, previous = filepath.Dir(dir), dir {
		if slices.ContainsFunc(sources, func(source string) bool { return sameFile(dir, source) }) {
			return fmt.Errorf("%s is part of the evidence %s, which would then no longer verify; write it elsewhere", path, dir)
		}
		if holdsAny(dir, "trial.json") && holdsAny(dir, "plan.json") {
			return fmt.Errorf("%s is inside the trial %s, which would then no longer verify; write it elsewhere", path, dir)
		}
	}
	if hasExtension(path, bundleExtension) && !IsLedger(path) {
		return fmt.Errorf("%s is a name for a bundle, which only `custody export` writes; choose another", path)
	}
	return err
}

// nearestExisting resolves path or, where that is yet to be made, the nearest folder above it.
func nearestExisting(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	for {
		resolved, err := filepath.EvalSymlinks(path)
		if err == nil || path == filepath.Dir(path) {
			return resolved, err
		}
		path = filepath.Dir(path)
	}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
