package juliet

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/internal/lazy"
)

// testCase is one case of the suite, as far as its files' names tell.
type testCase struct {
	name string
	dir  string
	// suffixes are what follows the name in each file's: "a.c", "_bad.cpp", ".h".
	suffixes []string
	// sources goes with suffixes, once the case has been read.
	sources []*sourceFile
}

var caseFile = lazy.Regexp(`^(CWE\d{1,6}_\w+__\w+_\d\d)((?:[a-e]|_[A-Za-z0-9]+)?\.(?:c|cpp|h))$`)

// catalogue lists the cases by name.
func (s *suite) catalogue() ([]*testCase, error) {
	byName := map[string]*testCase{}
	err := fs.WalkDir(s, "testcases", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		id, suffix, isCase := splitFileName(entry.Name())
		if !isCase {
			return nil
		}
		if byName[id] == nil {
			byName[id] = &testCase{name: id, dir: path.Dir(name)}
		}
		c := byName[id]
		if c.dir != path.Dir(name) {
			return fmt.Errorf("the case %s has files in both %s and %s; keep one copy", id, c.dir, path.Dir(name))
		}
		c.suffixes = append(c.suffixes, suffix)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.location, err)
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *testCase) int { return strings.Compare(a.name, b.name) }), nil
}

func splitFileName(name string) (id, suffix string, isCase bool) {
	match := caseFile().FindStringSubmatch(name)
	if match == nil {
		return "", "", false
	}
	return match[1], match[2], true
}

func (c *testCase) cwe() int {
	n, _ := strconv.Atoi(c.name[len("CWE"):strings.IndexByte(c.name, '_')])
	return n
}

// family is the name without its flow.
func (c *testCase) family() string { return c.name[:len(c.name)-len("_01")] }

func (c *testCase) flow() int {
	n, _ := strconv.Atoi(c.name[len(c.name)-len("01"):])
	return n
}

func (c *testCase) language() string {
	if slices.ContainsFunc(c.suffixes, func(suffix string) bool { return path.Ext(suffix) == ".cpp" }) {
		return "c++"
	}
	return "c"
}

func (c *testCase) path(suffix string) string { return c.dir + "/" + c.name + suffix }

// read scans the case's files.
func (c *testCase) read(s *suite) error {
	for _, suffix := range c.suffixes {
		text, err := s.read(c.path(suffix))
		if err != nil {
			return err
		}
		c.sources = append(c.sources, scan(string(text), c.name))
	}
	return nil
}

// has reports whether any of the case's files has the trait.
func (c *testCase) has(t trait) bool {
	return slices.ContainsFunc(c.sources, func(f *sourceFile) bool { return f.traits&t != 0 })
}
