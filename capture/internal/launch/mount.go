package launch

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// CheckMount refuses a path at which an input cannot be seen.
func CheckMount(target string) error {
	if !path.IsAbs(target) || path.Clean(target) != target || strings.ContainsRune(target, 0) {
		return fmt.Errorf("%q is not a plain absolute path", target)
	}
	top, below, _ := strings.Cut(target[1:], "/")
	whole := slices.Contains([]string{"", "bin", "etc", "lib", "lib64", "sbin", "tmp", "usr"}, top) && below == ""
	own := slices.Contains([]string{"dev", "inputs", "proc", "scratch", "sys"}, top) || strings.HasPrefix(top, ".custody-")
	if whole || own || strings.HasPrefix(target+"/", "/tmp/case/") {
		return fmt.Errorf("an input cannot be seen at %s, which the container needs for itself", target)
	}
	return nil
}
