package recipes

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/secrets"
)

var (
	// namedModules takes the rest of a statement, so it may find more names than are imported, and never fewer.
	namedModules = lazy.Regexp(`(?:\bimport|\bfrom|(?:^|[\s"'])-m["',]*)[ \t]*((?:\\\r?\n|[\w., \t"'])+)`)
	identifier   = lazy.Regexp(`\w+`)
	// loadsAnyModule finds the ways to import what no statement names.
	loadsAnyModule = lazy.Regexp(`\b(?:importlib|__import__|pkgutil|runpy|pickle|shelve)\b`)
)

// unusedPackages gives the glob of the packages in a Python of pyenv, if neither the command nor the files in dir
// import any. They are all that its owner ever installed, which is mostly far more than Python itself.
func unusedPackages(python, command, dir string, files []string) []string {
	const glob = "lib/python*/site-packages"
	if !planner.IsPyenvPython(python) {
		return nil
	}
	installed := map[string]bool{}
	entries, _ := filepath.Glob(filepath.Join(python, glob, "*")) // IsPyenvPython has tried the pattern
	for _, entry := range entries {
		name, _, _ := strings.Cut(filepath.Base(entry), ".")
		installed[name] = true
	}
	imports := func(text string) bool {
		return loadsAnyModule().MatchString(text) || slices.ContainsFunc(namedModules().FindAllStringSubmatch(text, -1), func(match []string) bool {
			return slices.ContainsFunc(identifier().FindAllString(match[1], -1), func(name string) bool { return installed[name] })
		})
	}
	fileImports := func(name string) bool {
		if !secrets.IsCode(name) && !slices.Contains([]string{"", ".sh", ".bash", ".mk"}, path.Ext(name)) {
			return false
		}
		text, _ := os.ReadFile(filepath.Join(dir, name)) // staging reports a file that cannot be read
		return imports(string(text))
	}
	if installed["sitecustomize"] || imports(command) || slices.ContainsFunc(files, fileImports) {
		return nil
	}
	return []string{glob}
}
