// Package pages finds the variables that template files print without escaping. It reads the
// tags that Jinja, Django and Tornado share, and evaluates nothing.
package pages

import (
	"path"
	"slices"
	"strings"
)

// maxFiles bounds the templates that are read for one page, through extends and include.
const maxFiles = 16

// IsTemplate reports whether a file's name is that of an HTML template.
func IsTemplate(name string) bool {
	return slices.Contains([]string{".html", ".htm", ".xhtml", ".jinja", ".jinja2", ".j2"}, path.Ext(name))
}

// Index holds a snapshot's templates. The zero value is empty.
type Index struct{ byBase map[string][]*page }

type page struct {
	path string
	data []byte

	read bool
	// marked holds what it says not to escape, and plain all else that it prints.
	marked, plain []Output
	// uses names the templates that it extends or includes.
	uses []string
}

// Add notes a template, which is read only if code renders it.
func (x *Index) Add(filePath string, data []byte) {
	if x.byBase == nil {
		x.byBase = map[string][]*page{}
	}
	base := path.Base(filePath)
	x.byBase[base] = append(x.byBase[base], &page{path: filePath, data: data})
}

// Unescaped returns what the template of that name, and those that it uses, print as it is.
// Of several with one name, it takes the nearest to the file from. Escaping says whether the engine escapes by default.
func (x *Index) Unescaped(from, name string, escaping bool) []Output {
	var outputs []Output
	for names, i := []string{name}, 0; i < len(names) && i < maxFiles; i++ {
		p := x.nearest(from, names[i])
		if p == nil {
			continue
		}
		if !p.read {
			p.scan()
		}
		if outputs = append(outputs, p.marked...); !escaping {
			outputs = append(outputs, p.plain...)
		}
		for _, used := range p.uses {
			if len(names) < maxFiles && !slices.Contains(names, used) {
				names = append(names, used)
			}
		}
	}
	return outputs
}

func (x *Index) nearest(from, name string) *page {
	var best *page
	bestShared, folders := -1, strings.Split(from, "/")
	for _, p := range x.byBase[path.Base(name)] {
		if !strings.HasSuffix("/"+p.path, path.Join("/", name)) {
			continue
		}
		shared := 0
		for folder := range strings.SplitSeq(path.Dir(p.path), "/") {
			if shared == len(folders) || folder != folders[shared] {
				break
			}
			shared++
		}
		if shared > bestShared || shared == bestShared && (len(p.path) < len(best.path) || len(p.path) == len(best.path) && p.path < best.path) {
			best, bestShared = p, shared
		}
	}
	return best
}
