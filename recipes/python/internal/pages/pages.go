// Package pages finds the variables that template files print, and whether they escape them. It reads the
// tags that Jinja, Django and Tornado share, and evaluates nothing.
package pages

import (
	"bytes"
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
type Index struct {
	pages  []*page
	byBase map[string][]*page
}

type page struct {
	path string
	data []byte

	read    bool
	outputs []Output
	// uses names the templates that it extends or includes.
	uses []string
}

// Add notes a template, which is read only when it is needed.
func (x *Index) Add(filePath string, data []byte) {
	if x.byBase == nil {
		x.byBase = map[string][]*page{}
	}
	base := path.Base(filePath)
	p := &page{path: filePath, data: data}
	x.pages, x.byBase[base] = append(x.pages, p), append(x.byBase[base], p)
}

// Marked returns what any template with HTML in it says not to escape, in the order in which they were added.
func (x *Index) Marked() (outputs []Output) {
	for _, p := range x.pages {
		if !mayMark(p.data) || !bytes.Contains(p.data, []byte("</")) { // the second is the text of a mail or a message
			continue
		}
		p.scan()
		for _, output := range p.outputs {
			if output.Marked {
				outputs = append(outputs, output)
			}
		}
	}
	return outputs
}

// Outputs returns what the template of that name, and those that it uses, print.
// Of several with one name, it takes the nearest to the file from.
func (x *Index) Outputs(from, name string) []Output {
	var outputs []Output
	for names, i := []string{name}, 0; i < len(names) && i < maxFiles; i++ {
		p := x.nearest(from, names[i])
		if p == nil {
			continue
		}
		p.scan()
		outputs = append(outputs, p.outputs...)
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

func mayMark(page []byte) bool {
	return slices.ContainsFunc([]string{"safe", "autoescape", "raw ", "{{!"}, func(mark string) bool { return bytes.Contains(page, []byte(mark)) })
}
