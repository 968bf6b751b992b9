package propose

import (
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/python"
)

var (
	fixtureFolders = strings.Fields("testdata test_data test-data fixtures __tests__ e2e cypress doc docs documentation")
	proseEndings   = strings.Fields(".md .rst .adoc .mdx .po .pot")
	sampleParts    = strings.Fields("example sample template dist test spec")
)

// isBundled reports whether a path is that of someone else's JavaScript, whose keys are its authors' and public.
func isBundled(name string) bool {
	vendored := strings.Contains("/"+name, "/vendor/") || strings.Contains("/"+name, "/node_modules/")
	return vendored && (path.Ext(name) == ".js" || path.Ext(name) == ".map")
}

// isSavedPage reports whether a path is that of a web page which a test reads. Its keys are the ones that its site sends to everyone.
func isSavedPage(name string) bool { return python.IsTest(name) && path.Ext(name) == ".html" }

// isFixture reports whether a path is that of a test, a test's data, documentation, a sample of a settings file, or a bundled library.
func isFixture(name string) bool {
	name = strings.ToLower(name)
	folders, parts := strings.Split(path.Dir(name), "/"), strings.Split(path.Base(name), ".")
	return python.IsTest(name) || isBundled(name) || slices.Contains(proseEndings, path.Ext(name)) || parts[0] == "readme" ||
		slices.ContainsFunc(folders, func(folder string) bool { return slices.Contains(fixtureFolders, folder) }) ||
		slices.ContainsFunc(parts[1:], func(part string) bool { return slices.Contains(sampleParts, part) })
}

// MarkFixtures notes in the manifest which files' findings are counted apart.
func (t *Tree) MarkFixtures() {
	for i, entry := range t.Manifest.Files {
		t.Manifest.Files[i].Fixture = isFixture(entry.Path)
	}
}
