package planner

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/process"
)

// IsConda reports whether a folder is an environment of conda, mamba or pixi.
func IsConda(folder string) bool {
	info, err := os.Stat(filepath.Join(folder, "conda-meta"))
	return err == nil && info.IsDir()
}

// nestedEnvironments gives, by their paths inside an input that roles work in, the other
// inputs that are environments. A link stands in for each, so that no unit copies it.
func (p *Planner) nestedEnvironments(name, root string) map[string]string {
	nested := map[string]string{}
	outer, err := realPath(root)
	if err != nil || !p.Worked[name] {
		return nil
	}
	for other, in := range p.inputs {
		if in.Path == "" || other == name {
			continue
		}
		inner, _ := realPath(p.Path(in.Path)) // planning that input reports it
		if inside, found := strings.CutPrefix(inner, outer+"/"); found && process.IsEnvironment(inner) {
			nested[inside] = other
		}
	}
	return nested
}

// standIn is the link from a path inside one input to another input. It is
// relative, so it also holds in a copy under /scratch and on the process transport.
func standIn(inside, input string) string {
	return strings.Repeat("../", strings.Count(inside, "/")+2) + "inputs/" + input
}

var standInLink = lazy.Regexp(`^(?:\.\./)+inputs/([^/]+)$`)

// standsFor returns the input for which an entry stands in, or "".
func standsFor(entry record.Entry) string {
	if match := standInLink().FindStringSubmatch(string(entry.Link)); match != nil && string(entry.Link) == standIn(string(entry.Path), match[1]) {
		return match[1]
	}
	return ""
}
