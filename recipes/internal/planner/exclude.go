package planner

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/custody/custody/transports/lazy"
)

// Exclusions are globs that leave files out of a folder, read as the lines of a .gitignore are.
type Exclusions []exclusion

type exclusion struct {
	glob string
	// anyDepth matches the glob against a file's name, and not its path.
	anyDepth, onlyFolders, takesBack bool
}

// ParseExclusions reads the globs that leave files out of the folder root.
func ParseExclusions(globs []string, root string) (Exclusions, error) {
	all := make(Exclusions, len(globs))
	for i, written := range globs {
		glob, takesBack := strings.CutPrefix(withSlashes(written), "!")
		glob, onlyFolders := strings.CutSuffix(glob, "/")
		clean := withoutRoot(path.Clean("/" + glob)[1:], root)
		if !doublestar.ValidatePattern(clean) || slices.Contains(strings.Split(glob, "/"), "..") {
			return nil, fmt.Errorf("exclude: %q is not a valid glob inside the input", written)
		}
		all[i] = exclusion{glob: clean, anyDepth: !strings.Contains(glob, "/"), onlyFolders: onlyFolders, takesBack: takesBack}
	}
	return all, nil
}

var escaped = lazy.Regexp(`\\.`)

// withSlashes reads a backslash that has nothing to escape as Windows' separator.
func withSlashes(glob string) string {
	return escaped().ReplaceAllStringFunc(glob, func(pair string) string {
		if strings.ContainsAny(pair[1:], `*?[]{}\!#,^- `) {
			return pair
		}
		return "/" + pair[1:]
	})
}

// withoutRoot shortens a glob that begins with the folder's own path, as src/.env does in the
// input src. That would else leave nothing out. It stays if the folder holds one of that name too.
func withoutRoot(glob, root string) string {
	root, _ = filepath.Abs(root) // listing it reports that
	first, _, _ := strings.Cut(glob, "/")
	if _, err := os.Lstat(filepath.Join(root, first)); err == nil {
		return glob
	}
	for at := strings.LastIndex(glob, "/"); at > 0; at = strings.LastIndex(glob[:at], "/") {
		if strings.HasSuffix(filepath.ToSlash(root), "/"+glob[:at]) {
			return glob[at+1:]
		}
	}
	return glob
}

// Excludes reports whether an entry, whose folder is not excluded, is. The last glob that matches decides.
func (all Exclusions) Excludes(name string, mode fs.FileMode) bool {
	for _, e := range slices.Backward(all) {
		if e.matches(name, mode) {
			return !e.takesBack
		}
	}
	return false
}

func (e exclusion) matches(name string, mode fs.FileMode) bool {
	if e.onlyFolders && mode.IsRegular() {
		return false
	}
	if e.anyDepth {
		return doublestar.MatchUnvalidated(e.glob, path.Base(name))
	}
	// To doublestar, though not to git, data/** also means data itself.
	if folder, contents := strings.CutSuffix(e.glob, "/**"); contents {
		return doublestar.MatchUnvalidated(folder+"/**/*", name)
	}
	return doublestar.MatchUnvalidated(e.glob, name)
}

// excludesPath is Excludes for a link that is not reached by a walk, so its folders are asked about too.
func (all Exclusions) excludesPath(name string) bool {
	for mode := fs.ModeSymlink; name != "."; name, mode = path.Dir(name), fs.ModeDir {
		if all.Excludes(name, mode) {
			return true
		}
	}
	return false
}

// warnOfNamesakes points out a plain name, such as data, that left out something at the top and something
// deeper too. The second is easily overlooked, unless it is a tool's own, as hidden files and __pycache__ are.
func (p *Planner) warnOfNamesakes(input string, all Exclusions, leftOut []string) {
	for _, e := range all {
		if !e.anyDepth || strings.HasPrefix(e.glob, ".") || strings.Contains(e.glob, "__") || !slices.Contains(leftOut, e.glob) {
			continue
		}
		deeper := slices.IndexFunc(leftOut, func(name string) bool { return strings.HasSuffix(name, "/"+e.glob) })
		if deeper >= 0 {
			p.Warnf("inputs."+input+".exclude", "exclude %q also leaves out %q; write %q for the top alone, or %q for every depth",
				e.glob, leftOut[deeper], "./"+e.glob, "**/"+e.glob)
		}
	}
}
