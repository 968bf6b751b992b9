package libraries

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture/internal/rooted"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/lazy"
)

const inputPrefix = "/inputs/"

// runtimeFolders hold all the programs and libraries that the host runtime shows.
var runtimeFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}

// Surveyor makes lists.
type Surveyor struct {
	// Root stands in for the machine's own in tests.
	Root string
	// Path is where programs are looked for.
	Path string
	// Hash gives the files' digests, and "" for one that cannot be read.
	Hash func([]File) []ledger.Digest
	// Remember returns what compute does, which depends only on the content that key stands for.
	Remember func(key ledger.Digest, compute func() []string) []string
}

// File is a regular file, by its path on this machine.
type File struct {
	Path string
	Info fs.FileInfo
}

// Input is one of a plan's.
type Input struct {
	Name   string
	Digest ledger.Digest
	// Staged is its copy in the cache.
	Staged   string
	Manifest func() record.Manifest
}

// survey is one list in the making.
type survey struct {
	Surveyor
	root   rooted.Root
	loader *loader
	roots  map[string]*surveyed
}

// surveyed is a root, with the other roots that it needs.
type surveyed struct {
	entries []string
	needs   []string
}

var linkOption = lazy.Regexp(`["\s]-l([A-Za-z][\w+.-]*)`)

// Survey lists what the tools and the inputs need of the host. Commands is any text that holds the plan's.
func (asked Surveyor) Survey(tools map[string]ledger.Digest, inputs []Input, commands []byte) *List {
	s := &survey{Surveyor: asked, root: rooted.Root(asked.Root), roots: map[string]*surveyed{}}
	s.loader = newLoader(s.root)
	list := new(List)
	add := func(name string, digest ledger.Digest, needs []string) {
		if len(needs) > 0 {
			list.Users = append(list.Users, User{name, digest, s.closure(needs)})
		}
	}
	for _, tool := range slices.Sorted(maps.Keys(tools)) {
		add(tool, tools[tool], s.needsOfProgram(s.program(tool)))
	}
	for _, input := range inputs {
		add(inputPrefix+input.Name, input.Digest, s.locate(s.Remember(input.Digest, input.wants)))
	}
	var linked []string
	for _, match := range linkOption().FindAllSubmatch(commands, -1) {
		linked = append(linked, string(match[1]))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(linked))) {
		add("-l"+name, "", s.loader.linkable("lib"+name+".so", "lib"+name+".a"))
	}
	for _, name := range slices.Sorted(maps.Keys(s.roots)) {
		if entries := s.roots[name].entries; len(entries) > 0 {
			list.Roots = append(list.Roots, Root{name, entries})
		}
	}
	return list
}

// closure surveys the roots and all that they need, and returns those that exist.
func (s *survey) closure(queue []string) (found []string) {
	seen := map[string]bool{"": true}
	for ; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if seen[name] {
			continue
		}
		seen[name] = true
		if s.roots[name] == nil {
			s.roots[name] = s.read(name)
		}
		if root := s.roots[name]; len(root.entries) > 0 {
			found, queue = append(found, name), append(queue, root.needs...)
		}
	}
	slices.Sort(found)
	return found
}

// visible returns what a path comes to in the host runtime, or nil.
func (s *survey) visible(name string) (resolved string, _ fs.FileInfo) {
	resolved, err := s.root.Resolve(name)
	if err != nil || !rooted.Within(resolved, runtimeFolders...) {
		return "", nil
	}
	info, _ := os.Lstat(s.root.Host(resolved)) // nil if it has just gone
	return resolved, info
}

func (s *survey) read(name string) *surveyed {
	switch resolved, info := s.visible(name); {
	case info == nil:
	case info.IsDir():
		return s.readFolder(resolved)
	case info.Mode().IsRegular():
		sum := s.Hash([]File{{s.root.Host(resolved), info}})[0]
		return &surveyed{[]string{shortOrUnread(sum) + " ."}, s.needsOfProgram(resolved)}
	}
	return new(surveyed)
}

func shortOrUnread(digest ledger.Digest) string {
	if digest == "" {
		return "unreadable"
	}
	return Short(digest)
}

// program finds a command's file, or "".
func (s *survey) program(name string) string { return s.root.Find(name, s.Path) }

// needsOfProgram lists the roots that a program or a library needs directly.
func (s *survey) needsOfProgram(file string) []string {
	if file == "" {
		return nil
	}
	wants := wantsOf(s.root.Host(file), path.Dir(file))
	if words := s.root.Interpreter(file); len(words) > 0 {
		wants = append(wants, wantProgram+words[0])
		if path.Base(words[0]) == "env" {
			wants = append(wants, wantProgram+words[len(words)-1])
		}
	}
	return append(s.locate(wants), s.companions(file)...)
}

// A want is a program's name or path after wantProgram, or a library's name and the folders to try first, with colons between.
const wantProgram = "run "

// wantsOf lists what the loader would look for. Origin is the file's folder, or "" for one outside the host runtime.
func wantsOf(hostPath, origin string) (wants []string) {
	object := rooted.ReadObject(hostPath)
	if object == nil {
		return nil
	}
	var search string
	for _, folder := range object.Search {
		folder = strings.NewReplacer("${ORIGIN}", origin+"/.", "$ORIGIN", origin+"/.").Replace(folder)
		if folder = path.Clean(folder); rooted.Within(folder, runtimeFolders...) && (origin != "" || slices.Contains(object.Search, folder)) {
			search += ":" + folder
		}
	}
	for _, name := range append(object.Needed, object.Loader) {
		if name != "" {
			wants = append(wants, name+search)
		}
	}
	return wants
}

// locate turns wants into roots.
func (s *survey) locate(wants []string) (roots []string) {
	for _, want := range wants {
		if name, isProgram := strings.CutPrefix(want, wantProgram); isProgram {
			roots = append(roots, s.program(name))
		} else {
			parts := strings.Split(want, ":")
			roots = append(roots, s.loader.find(parts[0], parts[1:]))
		}
	}
	return roots
}

// mayBeObject spares most files their opening.
func mayBeObject(name string, executable bool) bool {
	return executable || strings.HasSuffix(name, ".so") || strings.HasSuffix(name, ".node") || strings.Contains(name, ".so.")
}

// without drops the wants for libraries that their folder or input brings along.
func without(wants []string, own map[string]bool) []string {
	wants = slices.DeleteFunc(wants, func(want string) bool {
		name, _, _ := strings.Cut(want, ":")
		return own[name]
	})
	return slices.Compact(slices.Sorted(slices.Values(wants)))
}

var venvSetting = lazy.Regexp(`(?m)^(home|version|version_info) *= *(/.*|\d+\.\d+)`)

// wants lists what the input's programs need from outside it.
func (in Input) wants() (wants []string) {
	own := map[string]bool{}
	for _, entry := range in.Manifest() {
		name, staged := string(entry.Path), filepath.Join(in.Staged, filepath.FromSlash(string(entry.Path)))
		own[path.Base(name)] = true
		switch {
		case path.Base(path.Dir(name)) == "bin" && rooted.Within(string(entry.Link), runtimeFolders...):
			wants = append(wants, wantProgram+string(entry.Link))
		case entry.Digest == "":
		case path.Base(name) == "pyvenv.cfg":
			settings := map[string]string{}
			for _, match := range venvSetting().FindAllStringSubmatch(string(rooted.Root("").Head(staged, 1<<16)), -1) {
				settings[strings.TrimSuffix(match[1], "_info")] = strings.TrimSpace(match[2])
			}
			wants = append(wants, wantProgram+settings["home"]+"/python"+settings["version"])
		case mayBeObject(name, entry.Executable):
			wants = append(wants, wantsOf(staged, "")...)
		}
	}
	return without(wants, own)
}
