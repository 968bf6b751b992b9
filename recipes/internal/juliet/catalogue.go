package juliet

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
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

// catalogue lists the cases by name.
func (s *suite) catalogue() ([]*testCase, error) {
	var (
		walk errgroup.Group
		mu   sync.Mutex
		all  []*testCase
		list func(dir string) error
	)
	list = func(dir string) error {
		entries, err := fs.ReadDir(s.FS, dir)
		for _, entry := range entries {
			if entry.IsDir() {
				walk.Go(func() error { return list(dir + "/" + entry.Name()) })
			}
		}
		found := casesAmong(entries, dir)
		mu.Lock()
		defer mu.Unlock()
		all = append(all, found...)
		return err
	}
	walk.Go(func() error { return list("testcases") })
	if err := walk.Wait(); err != nil {
		return nil, fmt.Errorf("%s: %w", s.location, err)
	}
	slices.SortFunc(all, func(a, b *testCase) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.dir, b.dir))
	})
	for i := 1; i < len(all); i++ {
		if first, second := all[i-1], all[i]; first.name == second.name {
			return nil, fmt.Errorf("%s: the case %s has files in both %s and %s; keep one copy", s.location, first.name, first.dir, second.dir)
		}
	}
	return all, nil
}

// casesAmong groups a folder's files.
func casesAmong(entries []fs.DirEntry, dir string) (cases []*testCase) {
	byName := map[string]*testCase{}
	for _, entry := range entries {
		name, isCase := caseOf(entry.Name())
		if !isCase || entry.IsDir() {
			continue
		}
		c := byName[name]
		if c == nil {
			c = &testCase{name: name, dir: dir}
			byName[name], cases = c, append(cases, c)
		}
		c.suffixes = append(c.suffixes, entry.Name()[len(name):])
	}
	return cases
}

// caseOf takes the extension from a file's name, and then any part, such as "a" or "_bad".
func caseOf(file string) (name string, isCase bool) {
	stem, extension, _ := strings.Cut(file, ".")
	if extension != "c" && extension != "cpp" && extension != "h" {
		return "", false
	}
	for i := range len(stem) {
		if !isWord(stem[i]) {
			return "", false
		}
	}
	last, lastWord := len(stem)-1, strings.LastIndexByte(stem, '_')
	switch {
	case isCaseName(stem):
		return stem, true
	case lastWord < 0 || lastWord == last:
		return "", false
	case 'a' <= stem[last] && stem[last] <= 'e' && isCaseName(stem[:last]):
		return stem[:last], true
	}
	return stem[:lastWord], isCaseName(stem[:lastWord])
}

// isCaseName looks for the form CWE121_Weakness__variant_01.
func isCaseName(name string) bool {
	rest, isCWE := strings.CutPrefix(name, "CWE")
	number, rest, _ := strings.Cut(rest, "_")
	if !isCWE || len(number) > 6 || !isNumber(number) || len(rest) < len("w__v_01") {
		return false
	}
	family, flow := rest[:len(rest)-len("_01")], rest[len(rest)-len("_01"):]
	return flow[0] == '_' && isNumber(flow[1:]) && strings.Contains(family[1:len(family)-1], "__")
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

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
