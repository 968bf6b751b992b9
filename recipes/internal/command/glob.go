package command

import (
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/custody/custody/oracle/record"
)

// eachMatch visits the pinned files that a glob matches, with each one's path inside its input.
func (p *drafter) eachMatch(glob string, visit func(name string, variables []variable) error) error {
	input, pattern := splitInput(glob)
	if _, known := p.manifests[input]; !known {
		return fmt.Errorf("a glob starts with an input, like /inputs/NAME/*.txt: %w", p.noSuchInput(input))
	}
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a valid glob", glob)
	}
	m := matcher{drafter: p, pattern: pattern, taken: map[string]bool{}}
	if err := m.walk("/inputs/"+input, ".", nil); err != nil {
		return err
	}
	slices.Sort(m.names)
	for _, name := range m.names {
		if !utf8.ValidString(name) {
			return fmt.Errorf("the file name %q is not UTF-8; rename it", name)
		}
		full := path.Join("/inputs", input, name)
		dir, file := path.Split(full)
		err := visit(name, []variable{
			{name: "path", text: full, optional: true},
			{name: "dir", text: path.Clean(dir), optional: true},
			{name: "file", text: file, optional: true},
			{name: "stem", text: strings.TrimSuffix(file, path.Ext(file)), optional: true},
		})
		if err != nil {
			return fmt.Errorf("%s: %w", full, err)
		}
	}
	return nil
}

// maxLinkedFolders bounds a glob's walk, which links among folders could make exponential.
const maxLinkedFolders = 10_000

// matcher finds a glob's files, also in folders that links stand for.
type matcher struct {
	*drafter
	pattern string
	names   []string
	// taken holds the real paths that have matched, so that a second way to a file makes no second case.
	taken  map[string]bool
	linked int
}

// walk matches the files beneath a folder of the inputs, which the glob sees as dir. Around holds the folders that led to it.
func (m *matcher) walk(folder, dir string, around []string) error {
	input, _ := splitInput(folder)
	type linkedFolder struct{ name, resolved string }
	var linked []linkedFolder
	for _, entry := range m.beneath(folder) {
		full := path.Join("/inputs", input, string(entry.Path))
		name := path.Join(dir, strings.TrimPrefix(full, folder))
		if entry.Link != "" && m.mayMatchBeneath(name) {
			resolved := m.Links.Resolve(full)
			if remedy := m.Links[full].Remedy; remedy != "" {
				return fmt.Errorf("%s is a link to a folder outside the input, whose files the glob would miss; %s", full, remedy)
			}
			if len(m.beneath(resolved)) > 0 && !m.isFile(resolved) {
				linked = append(linked, linkedFolder{name, resolved})
				continue
			}
		}
		if !entry.IsFolder() && !m.taken[full] && doublestar.MatchUnvalidated(m.pattern, name) {
			m.names, m.taken[full] = append(m.names, name), true
		}
	}
	for _, link := range linked {
		if slices.Contains(around, link.resolved) {
			continue
		}
		if m.linked++; m.linked > maxLinkedFolders {
			return fmt.Errorf("the glob leads through more than the limit of %d linked folders", maxLinkedFolders)
		}
		if err := m.walk(link.resolved, link.name, append(around, link.resolved)); err != nil {
			return err
		}
	}
	return nil
}

// beneath returns the entries in a folder, given by its path in a unit.
func (m *matcher) beneath(folder string) record.Manifest {
	if !strings.HasPrefix(folder, "/inputs/") {
		return nil
	}
	input, dir := splitInput(folder)
	manifest := m.manifests[input]
	if dir == "." {
		return manifest
	}
	from := func(name string) int {
		return sort.Search(len(manifest), func(i int) bool { return string(manifest[i].Path) >= name })
	}
	return manifest[from(dir+"/"):from(dir+"0")] // '0' follows '/'
}

func (m *matcher) isFile(name string) bool {
	_, _, err := m.inputFile(name)
	return err == nil
}

// mayMatchBeneath reports whether the pattern could match something inside a folder of this name.
func (m *matcher) mayMatchBeneath(folder string) bool {
	for end := range len(m.pattern) + 1 {
		start := m.pattern[:end]
		goesOn := end < len(m.pattern) && m.pattern[end] == '/' || end == len(m.pattern) && path.Base(start) == "**"
		// A cut inside braces leaves no pattern, and then any folder may.
		if goesOn && (!doublestar.ValidatePattern(start) || doublestar.MatchUnvalidated(start, folder)) {
			return true
		}
	}
	return false
}
