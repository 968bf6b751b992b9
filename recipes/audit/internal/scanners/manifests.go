package scanners

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/candidate"
)

// unsupported gives the ecosystem of each kind of manifest that is known and not read.
var unsupported = map[string]string{
	"Pipfile.lock": "pipenv", "pdm.lock": "pdm", "pylock.toml": "pylock", "conda-lock.yml": "conda", "pixi.lock": "conda",
	"package-lock.json": "npm", "npm-shrinkwrap.json": "npm", "yarn.lock": "npm", "pnpm-lock.yaml": "npm", "bun.lock": "npm",
	"go.mod": "go", "Cargo.lock": "cargo", "Gemfile.lock": "rubygems", "composer.lock": "packagist",
	"pom.xml": "maven", "gradle.lockfile": "maven", "packages.lock.json": "nuget",
	"pubspec.lock": "pub", "mix.lock": "hex", "conan.lock": "conan", "renv.lock": "cran",
}

// Ecosystems lists the names under which unsupported manifests can be excluded.
func Ecosystems() []string { return slices.Compact(slices.Sorted(maps.Values(unsupported))) }

// reader gathers the dependencies of one snapshot.
type reader struct {
	judge.Dependencies
	texts map[string]string
	// queue holds the manifests still to be read, included files among them.
	queue  []string
	queued map[string]bool
}

// ReadManifests reads the manifests among names, from masked text only. Those that texts
// lacks are not text, or not regular files.
func ReadManifests(names []string, texts map[string]string, excludedEcosystems []string) judge.Dependencies {
	r := &reader{texts: texts, queued: map[string]bool{}}
	for _, name := range names {
		switch ecosystem := unsupported[path.Base(name)]; {
		case isLock(name) || isRequirements(name):
			r.enqueue(name)
		case ecosystem == "":
		case slices.Contains(excludedEcosystems, ecosystem):
			r.Excluded = append(r.Excluded, name)
		default:
			r.Unsupported = append(r.Unsupported, name)
			r.skip(name, "this kind of manifest is not checked; to accept that, pass --exclude-ecosystem %s", ecosystem)
		}
	}
	for ; len(r.queue) > 0; r.queue = r.queue[1:] {
		name := r.queue[0]
		text, readable := texts[name]
		switch {
		case !readable:
			r.skip(name, "it is a link, too large or not text")
			continue
		case isLock(name):
			r.readLock(name, text)
		default:
			r.readRequirements(name, text)
		}
		r.Manifests = append(r.Manifests, name)
	}
	r.Indexes = slices.Compact(slices.Sorted(slices.Values(r.Indexes)))
	return r.Dependencies
}

func isLock(name string) bool {
	return path.Base(name) == "uv.lock" || path.Base(name) == "poetry.lock"
}

func isRequirements(name string) bool {
	return path.Ext(name) == ".txt" && (strings.Contains(strings.ToLower(path.Base(name)), "requirements") || path.Base(path.Dir(name)) == "requirements")
}

func (r *reader) enqueue(name string) {
	if !r.queued[name] {
		r.queue, r.queued[name] = append(r.queue, name), true
	}
}

func (r *reader) skip(name, format string, args ...any) {
	r.Unread = append(r.Unread, candidate.Skip{File: name, Reason: fmt.Sprintf(format, args...)})
}

var (
	packageName = regexp.MustCompile(`^[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?$`)
	version     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.!+_-]*$`)
)

// IsRelease reports whether a name and a version are ones that PyPI could hold.
func IsRelease(name, release string) bool {
	return len(name) <= 200 && len(release) <= 100 && packageName.MatchString(name) && version.MatchString(release)
}

// Index returns an index's URL as it is compared and shown: with no user, query or final slash.
// It reports false for anything but an HTTP URL.
func Index(typed string) (string, bool) {
	// A user part may hold ${VARIABLES}, which are no part of a valid URL.
	scheme, rest, _ := strings.Cut(strings.TrimSpace(typed), "://")
	rest, _, _ = strings.Cut(rest, "?")
	if authority, _, _ := strings.Cut(rest, "/"); strings.Contains(authority, "@") {
		rest = rest[strings.LastIndexByte(authority, '@')+1:]
	}
	parsed, err := url.Parse(scheme + "://" + rest)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return "", false
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host) + strings.TrimRight(parsed.EscapedPath(), "/"), true
}
