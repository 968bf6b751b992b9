package observer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/oracle/record"
)

// maxVisits bounds a search, which links to folders could make endless.
const maxVisits = 2_000_000

// found is something that an output covers.
type found struct {
	// resolved is its path with no link in it.
	resolved string
	stat     unix.Stat_t
	problem  string
}

// search finds what a step's outputs cover. No process of the step may be alive.
type search struct {
	// within are the folders into which a link may lead. The observer can read more than its steps should.
	within []string
	// byPath is by the path in the step's folder, as a record spells it.
	byPath map[string]*found
	visits int
	// above holds the folders that the search is in, to which a link leads nowhere new.
	above []string
}

func (o *observer) search(folder string, step *record.Step) *search {
	s := &search{within: []string{folder}, byPath: map[string]*found{}}
	inputs, _ := filepath.Glob(o.job.Root + "/inputs/*")
	for _, place := range append(inputs, o.space.scratch, o.space.tmp) {
		if resolved, err := filepath.EvalSymlinks(place); err == nil {
			s.within = append(s.within, resolved)
		}
	}
	for _, output := range step.Outputs {
		s.visit(folder, "", strings.Split(output, "/"), true)
	}
	if step.Keep.Written {
		s.visit(folder, "", nil, false)
	}
	return s
}

func (s *search) exhausted() bool { return s.visits > maxVisits }

// visit finds what the elements cover beneath resolved, which has this name. With none left that is everything.
func (s *search) visit(resolved, name string, elements []string, followFolders bool) {
	if s.visits++; s.exhausted() {
		return
	}
	entry, isLink := s.resolve(resolved)
	isFolder := entry.problem == "" && entry.stat.Mode&unix.S_IFMT == unix.S_IFDIR
	switch {
	case entry.problem == problemMissing && !isLink, !isFolder && name == "":
	case !isFolder:
		if !slices.ContainsFunc(elements, func(element string) bool { return element != "**" }) {
			s.byPath[name] = entry
		}
	case isLink && (!followFolders || slices.Contains(s.above, entry.resolved)):
	default:
		s.above = append(s.above, entry.resolved)
		s.enter(entry.resolved, name, elements, followFolders)
		s.above = s.above[:len(s.above)-1]
	}
}

func (s *search) enter(folder, name string, elements []string, followFolders bool) {
	descend := func(child string, rest []string) {
		s.visit(filepath.Join(folder, child), path.Join(name, spell(child)), rest, followFolders)
	}
	if len(elements) > 0 && !strings.ContainsAny(elements[0], record.Wildcards) {
		descend(elements[0], elements[1:])
		return
	}
	anyDepth := len(elements) > 0 && elements[0] == "**"
	if anyDepth {
		if s.enter(folder, name, elements[1:], followFolders); len(elements) == 1 {
			return
		}
	}
	children, err := os.ReadDir(folder)
	if err != nil && len(elements) == 0 && name != "" {
		s.byPath[name] = &found{problem: problemUnreadable}
	}
	for _, child := range children {
		switch {
		case len(elements) == 0:
			descend(child.Name(), nil)
		case anyDepth:
			descend(child.Name(), elements)
		case record.MatchesName(elements[0], spell(child.Name())):
			descend(child.Name(), elements[1:])
		}
	}
}

// resolve follows a path whose last element alone may be a link.
func (s *search) resolve(resolved string) (entry *found, isLink bool) {
	entry = &found{resolved: resolved}
	err := unix.Lstat(resolved, &entry.stat)
	if isLink = err == nil && entry.stat.Mode&unix.S_IFMT == unix.S_IFLNK; isLink {
		if entry.resolved, err = filepath.EvalSymlinks(resolved); err == nil {
			err = unix.Lstat(entry.resolved, &entry.stat)
		}
	}
	inside := func(place string) bool { return strings.HasPrefix(entry.resolved+"/", place+"/") }
	switch kind := entry.stat.Mode & unix.S_IFMT; {
	case errors.Is(err, fs.ErrNotExist):
		entry.problem = problemMissing
	case err != nil:
		entry.problem = problemUnreadable
	case isLink && !slices.ContainsFunc(s.within, inside):
		entry.problem = "a link that leads out of the unit's folders"
	case kind != unix.S_IFREG && kind != unix.S_IFDIR:
		entry.problem = problemIrregular
	}
	return entry, isLink
}

// spell writes the bytes of a name that are not UTF-8 as %XX.
func spell(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	var out strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		text := ""
		if r == utf8.RuneError && size == 1 {
			text = fmt.Sprintf("%%%02X", name[0])
		}
		out.WriteString(cmp.Or(text, name[:size]))
		name = name[size:]
	}
	return out.String()
}
