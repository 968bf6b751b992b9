package propose

import (
	"path"
	"slices"
	"strings"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/transports/lazy"
)

const (
	maxContextFiles = 12
	// maxCommonName is how many modules may share a name before a mention of it says nothing.
	maxCommonName = 8
)

var (
	guardLike = lazy.Regexp(`secur|auth|permission|deps|dependencies|middleware|guard|valid|saniti|(^|/)(main|app)\.py$`)
	testLike  = lazy.Regexp(`(^|/)(tests?/|test_|conftest\.py$)|_tests?\.py$`)
)

// relations indexes the Python files once, so that choosing context does not grow with their number.
type relations struct {
	guards []string
	// By module name: the files that are that module, import it, or only mention it.
	modules, importers, mentioners map[string][]string
	imports                        map[string][]string // the module names that a file imports
	lines                          map[string][]string
}

func moduleName(file string) string {
	if path.Base(file) == "__init__.py" {
		return path.Base(path.Dir(file))
	}
	return strings.TrimSuffix(path.Base(file), path.Ext(file))
}

func (t *Tree) relate() *relations {
	r := &relations{
		modules: map[string][]string{}, importers: map[string][]string{}, mentioners: map[string][]string{},
		imports: map[string][]string{}, lines: map[string][]string{},
	}
	for _, file := range t.Files {
		if file.IsPython() && file.Text != "" {
			r.modules[moduleName(file.Path)] = append(r.modules[moduleName(file.Path)], file.Path)
			r.lines[file.Path] = slices.Collect(strings.Lines(file.Text))
			if guardLike().MatchString(file.Path) && !testLike().MatchString(file.Path) {
				r.guards = append(r.guards, file.Path)
			}
		}
	}
	for _, file := range t.Files {
		r.index(file.Path)
	}
	return r
}

func (r *relations) index(file string) {
	separates := func(c rune) bool {
		return c != '_' && c < 0x80 && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z')
	}
	for _, line := range r.lines[file] {
		line = strings.TrimSpace(line)
		importing := strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "from ")
		users := r.mentioners
		if importing {
			users = r.importers
		}
		for word := range strings.FieldsFuncSeq(line, separates) {
			if known := users[word]; r.modules[word] != nil && (known == nil || known[len(known)-1] != file) {
				users[word] = append(known, file)
				if importing {
					r.imports[file] = append(r.imports[file], word)
				}
			}
		}
	}
}

// related lists files in the order in which they may hold a guard. Tests come last.
func (r *relations) related(file string) []string {
	var imported []string
	for _, name := range r.imports[file] {
		if len(r.modules[name]) <= maxCommonName {
			imported = append(imported, r.modules[name]...)
		}
	}
	name := moduleName(file)
	groups := [][]string{imported, r.guards, r.importers[name]}
	if len(r.modules[name]) <= maxCommonName {
		groups = append(groups, r.mentioners[name])
	}
	var code, tests []string
	for _, other := range slices.Concat(groups...) {
		if strings.Contains(other, "test") && testLike().MatchString(other) {
			tests = append(tests, other)
		} else {
			code = append(code, other)
		}
	}
	return append(code, tests...)
}

// context chooses what a model sees of a candidate: the flagged file and those
// on its trace, cut to fit, then as many related files as fit whole. With tools
// the model fetches the related files itself.
func (t *Tree) context(c candidate.Candidate, config judge.Config) (excerpts []judge.Excerpt, omitted int) {
	r := t.relations()
	room := config.ContextBytes
	seen := map[string]bool{}
	for _, step := range slices.Concat([]candidate.Step{{File: c.File, Line: c.Line}}, c.Steps) {
		file := t.byPath[step.File]
		if file == nil || seen[step.File] {
			continue
		}
		seen[step.File] = true
		lines := r.lines[step.File]
		if lines == nil {
			lines = slices.Collect(strings.Lines(file.Text))
		}
		if step.Line < 1 || step.Line > len(lines) || room <= 0 || len(excerpts) == maxContextFiles {
			omitted++
			continue
		}
		from, to, size := window(lines, step.Line, room/2)
		excerpts, room = append(excerpts, judge.Excerpt{File: step.File, From: from, To: to}), room-size
	}
	for _, name := range r.related(c.File) {
		switch size := len(t.byPath[name].Text); {
		case seen[name]:
		case size > room || len(excerpts) == maxContextFiles || config.ToolSteps > 0:
			omitted++
		default:
			excerpts, room = append(excerpts, judge.Excerpt{File: name, From: 1, To: len(r.lines[name])}), room-size
		}
		seen[name] = true
	}
	return excerpts, omitted
}

// window grows around a line while it fits, upwards three times as fast, since guards come before sinks.
func window(lines []string, line, room int) (from, to, size int) {
	from, to, size = line, line, len(lines[line-1])
	for grew := true; grew; {
		grew = false
		for range 3 {
			if from > 1 && size+len(lines[from-2]) <= room {
				from, size, grew = from-1, size+len(lines[from-2]), true
			}
		}
		if to < len(lines) && size+len(lines[to]) <= room {
			to, size, grew = to+1, size+len(lines[to]), true
		}
	}
	return from, to, size
}
