package scanners

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/transports/lazy"
)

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
		if isLock(name) || isRequirements(name) {
			r.enqueue(name)
		}
	}
	r.readQueue()
	for _, name := range names {
		switch ecosystem := unreadEcosystem(name, texts); {
		case ecosystem == "", r.queued[name]:
		case slices.Contains(excludedEcosystems, ecosystem):
			r.Excluded = append(r.Excluded, name)
		default:
			r.Unsupported = append(r.Unsupported, name)
			r.skip(name, "this kind of manifest is not checked; to accept that, pass --exclude-ecosystem %s", ecosystem)
		}
	}
	r.Indexes = slices.Compact(slices.Sorted(slices.Values(r.Indexes)))
	return r.Dependencies
}

func (r *reader) readQueue() {
	for ; len(r.queue) > 0; r.queue = r.queue[1:] {
		name := r.queue[0]
		text, readable := r.texts[name]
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
	packageName = lazy.Regexp(`^[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?$`)
	version     = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9.!+_-]*$`)
)

// IsRelease reports whether a name and a version are ones that PyPI could hold.
func IsRelease(name, release string) bool {
	return len(name) <= 200 && len(release) <= 100 && packageName().MatchString(name) && version().MatchString(release)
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
