package recipes

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/process"
	"github.com/custody/custody/transports/secrets"
)

// A one-off command's folder is copied into memory. These bounds also catch a command given in a home folder.
const (
	maxOneOffBytes = 1 << 30
	maxOneOffFiles = 100_000
)

// surveyed is what a folder holds, by paths inside it.
type surveyed struct {
	// leftOut are the files of secrets that were not asked for.
	files, leftOut, environments []string
}

// ErrLargeFolder says that a folder is too large to be copied for a command.
var ErrLargeFolder = fmt.Errorf("this folder holds more than the %d GiB or %d files that a one-off command may copy", maxOneOffBytes>>30, maxOneOffFiles)

// survey checks the size of what would be copied. Environments are not.
func (o OneOff) survey() (found surveyed, err error) {
	var files, size int64
	exclusions, err := planner.ParseExclusions(o.Exclude, o.Dir)
	if err != nil {
		return found, err
	}
	err = filepath.WalkDir(o.Dir, func(hostPath string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(o.Dir, hostPath) // the walk began there
		name = filepath.ToSlash(name)
		skipped := entry.Name() == ".git" || entry.Name() == ".custody" || exclusions.Excludes(name, entry.Type())
		switch {
		case name == ".":
			return nil
		case skipped && entry.IsDir():
			return fs.SkipDir
		case skipped:
			return nil
		case entry.IsDir() && process.IsEnvironment(hostPath):
			found.environments = append(found.environments, name)
			return fs.SkipDir
		case !secrets.Allows(o.AllowSecrets, name) && o.isFileOfSecrets(name, hostPath):
			found.leftOut = append(found.leftOut, name)
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		files, size = files+1, size+info.Size()
		if files > maxOneOffFiles || size > maxOneOffBytes {
			return fmt.Errorf("%w; leave some out with --exclude, or write a recipe that names its inputs (`custody init`)", ErrLargeFolder)
		}
		if info.Mode().IsRegular() {
			found.files = append(found.files, name)
		}
		return nil
	})
	return found, err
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

var globSyntax = lazy.Regexp(`[*?\[\]{}\\]`)

// exactly is the glob of one file.
func exactly(name string) string {
	return "./" + strings.ToValidUTF8(globSyntax().ReplaceAllString(name, `\$0`), "*")
}
