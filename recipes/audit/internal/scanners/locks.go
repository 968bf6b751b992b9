package scanners

import (
	"cmp"
	"path"
	"strings"

	"deps.dev/util/pypi"
	"github.com/pelletier/go-toml/v2"

	judge "github.com/custody/custody/oracle/audit"
)

// lockedPackage is an entry of uv.lock or poetry.lock.
type lockedPackage struct {
	Name    string `toml:"name"`
	Version string `toml:"version"`
	// Source has one key that names its kind for uv, and a type and a url for Poetry.
	Source map[string]any `toml:"source"`
}

func (r *reader) readLock(name, text string) {
	var lock struct {
		Packages []lockedPackage `toml:"package"`
	}
	// The parser's message is left out: it would quote the file.
	if toml.Unmarshal([]byte(text), &lock) != nil || lock.Packages == nil {
		r.skip(name, "it is not TOML with a list of packages; lock the project again")
		return
	}
	var headers []int
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "[[package]]" {
			headers = append(headers, i+1)
		}
	}
	for i, entry := range lock.Packages {
		record := judge.Requirement{File: name, Line: 1, Package: pypi.CanonPackageName(entry.Name), Version: entry.Version, Pinned: true, Locked: true}
		if len(headers) == len(lock.Packages) {
			record.Line = headers[i]
		}
		if !IsRelease(entry.Name, cmp.Or(entry.Version, "0")) {
			r.skip(name, "entry %d has no valid name or version", i+1)
			continue
		}
		record.Index, record.Origin = entry.origin(path.Base(name) == "poetry.lock")
		r.Requirements = append(r.Requirements, record)
	}
}

// origin returns the entry's index, or else what kind of source it has. Both are empty for the default index.
func (p lockedPackage) origin(poetry bool) (index, origin string) {
	if poetry && len(p.Source) == 0 {
		return "", ""
	}
	address := p.Source["registry"]
	if poetry && p.Source["type"] == "legacy" {
		address = p.Source["url"]
	}
	typed, _ := address.(string)
	if index, ok := Index(typed); ok {
		return index, ""
	}
	for _, kind := range []string{"git", "path", "directory", "file", "editable", "virtual", "url"} {
		if p.Source["type"] == kind || !poetry && p.Source[kind] != nil {
			return "", "a source of the kind " + kind
		}
	}
	return "", "a source that is no index"
}
