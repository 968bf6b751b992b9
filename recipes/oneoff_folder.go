package recipes

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/custody/custody/transports/secrets"
)

// A one-off command's folder is copied into memory. These bounds also catch a command given in a home folder.
const (
	maxOneOffBytes = 1 << 30
	maxOneOffFiles = 100_000
)

// excluded spells the user's globs as a recipe's, which start at the top of the input.
func (o OneOff) excluded() (globs []string) {
	for _, glob := range o.Exclude {
		if !strings.Contains(strings.TrimSuffix(glob, "/"), "/") {
			glob = "**/" + glob
		}
		globs = append(globs, glob)
	}
	return globs
}

// survey checks the size of what would be copied, and lists the files of secrets among it that were not asked for.
func (o OneOff) survey() (leftOut []string, err error) {
	var files, size int64
	globs := o.excluded()
	err = filepath.WalkDir(o.Dir, func(hostPath string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(o.Dir, hostPath) // the walk began there
		name = filepath.ToSlash(name)
		skipped := entry.Name() == ".git" || entry.Name() == ".custody" ||
			slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(path.Clean("/" + glob)[1:], name) })
		switch {
		case name == ".":
			return nil
		case skipped && entry.IsDir():
			return fs.SkipDir
		case skipped:
			return nil
		case !secrets.Allows(o.AllowSecrets, name) && o.isFileOfSecrets(name, hostPath):
			leftOut = append(leftOut, name)
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if files, size = files+1, size+info.Size(); files > maxOneOffFiles || size > maxOneOffBytes {
			return fmt.Errorf("this folder holds more than the %d GiB or %d files that a one-off command may copy; "+
				"leave some out with --exclude, or write a recipe that names its inputs (`custody init`)", maxOneOffBytes>>30, maxOneOffFiles)
		}
		return nil
	})
	return leftOut, err
}

// isFileOfSecrets goes by a file's name, and by the content of a small one that is no program.
func (o OneOff) isFileOfSecrets(name, hostPath string) bool {
	info, err := os.Stat(hostPath)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	if secrets.IsFileOfSecrets(name) {
		return true
	}
	isProgram := secrets.IsCode(name) || path.Ext(name) == ".sh" || strings.EqualFold(path.Base(name), "makefile")
	if info.Size() > secrets.MaxFileOfSecrets || isProgram || secrets.IsThirdParty(name) {
		return false
	}
	content, _ := os.ReadFile(hostPath) // staging reports a file that cannot be read
	return secrets.HoldsLittleElse(content)
}

var globSyntax = regexp.MustCompile(`[*?\[\]{}\\]`)

// exactly is the glob of one file.
func exactly(name string) string {
	return "./" + strings.ToValidUTF8(globSyntax.ReplaceAllString(name, `\$0`), "*")
}
