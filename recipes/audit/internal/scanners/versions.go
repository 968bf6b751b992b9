package scanners

import (
	"cmp"
	"slices"
	"strings"

	"deps.dev/util/semver"

	"github.com/custody/custody/oracle/audit/release"
)

// order compares two versions, if it can read both.
type order func(a, b string) (result int, ok bool)

// ecosystems gives, for OSV's names, the type of a package URL and the order of versions.
var ecosystems = map[string]struct {
	kind    string
	compare order
}{
	"PyPI":      {"pypi", by(semver.PyPI)},
	"npm":       {"npm", by(semver.NPM)},
	"Go":        {"golang", compareSemver},
	"crates.io": {"cargo", by(semver.Cargo)},
	"Maven":     {"maven", by(semver.Maven)},
	"NuGet":     {"nuget", by(semver.NuGet)},
	"RubyGems":  {"gem", by(semver.RubyGems)},
	"Packagist": {"composer", unordered},
	"Debian":    {"deb", compareDebian},
	"Ubuntu":    {"deb", compareDebian},
	"Alpine":    {"apk", unordered},
}

func by(system semver.System) order {
	return func(a, b string) (int, bool) {
		x, errX := system.Parse(a)
		y, errY := system.Parse(b)
		if a == "" || b == "" || errX != nil || errY != nil || x.IsWildcard() || y.IsWildcard() {
			return 0, false
		}
		return x.Compare(y), true
	}
}

// compareSemver also reads Go's spellings, v1.2.3 and go1.22.1.
func compareSemver(a, b string) (int, bool) {
	bare := func(version string) string { return strings.TrimPrefix(strings.TrimPrefix(version, "go"), "v") }
	return by(semver.NPM)(bare(a), bare(b))
}

func unordered(string, string) (int, bool) { return 0, false }

// span is one of OSV's ranges.
type span struct {
	Type   string  `json:"type"`
	Events []event `json:"events"`
}

// event has one field set. A limit is not read, which can only widen a range.
type event struct {
	Introduced   string `json:"introduced"`
	Fixed        string `json:"fixed"`
	LastAffected string `json:"last_affected"`
}

func (e event) version() string { return cmp.Or(e.Introduced, e.Fixed, e.LastAffected) }

func (a affected) fixes() (versions []string) {
	for _, s := range a.Ranges {
		for _, e := range s.Events {
			if e.Fixed != "" && s.Type != "GIT" {
				versions = append(versions, e.Fixed)
			}
		}
	}
	return versions
}

// place holds a version that is not listed letter for letter against the list and the ranges.
func (a affected) place(version string, compare order) (status, reason string) {
	_, readable := compare(version, version)
	if slices.ContainsFunc(a.Versions, func(listed string) bool { result, ok := compare(version, listed); return ok && result == 0 }) {
		return release.Affected, "the advisory lists this version"
	}
	bounded := len(a.Versions) > 0
	for _, s := range a.Ranges {
		if s.Type == "GIT" {
			continue
		}
		within := compare
		if s.Type == "SEMVER" {
			within = compareSemver
		}
		inside, ok := s.holds(version, within)
		if inside && ok {
			return release.Affected, "the version is in an affected range"
		}
		bounded, readable = true, readable && ok
	}
	switch {
	case !bounded:
		return release.Undecided, "the advisory gives no versions"
	case !readable:
		return release.Undecided, "the version cannot be compared with the advisory's"
	}
	return release.NotAffected, "the version is neither listed nor in an affected range"
}

// holds goes by the last event at or before the version. Events may come in any order.
func (s span) holds(version string, compare order) (inside, ok bool) {
	var last event
	for _, e := range s.Events {
		if e.version() == "" {
			continue
		}
		if ok = true; e.Introduced == "0" {
			last = cmp.Or(last, e)
			continue
		}
		position, readable := compare(e.version(), version)
		if !readable {
			return false, false
		}
		if position > 0 || position == 0 && e.LastAffected != "" {
			continue
		}
		// At one version, a range starts after a fix and before its own last affected release.
		later, _ := compare(e.version(), last.version())
		if last.version() == "" || last.Introduced == "0" || later > 0 || later == 0 && (e.LastAffected != "" || last.Fixed != "") {
			last = e
		}
	}
	return last.Introduced != "", ok
}

// compareDebian orders EPOCH:UPSTREAM-REVISION as deb-version(7) describes.
func compareDebian(a, b string) (int, bool) {
	split := func(version string) (epoch, upstream, revision string) {
		epoch, upstream, found := strings.Cut(version, ":")
		if !found {
			epoch, upstream = "", version
		}
		if dash := strings.LastIndexByte(upstream, '-'); dash >= 0 {
			return epoch, upstream[:dash], upstream[dash+1:]
		}
		return epoch, upstream, ""
	}
	epochA, upstreamA, revisionA := split(a)
	epochB, upstreamB, revisionB := split(b)
	result := cmp.Or(compareRuns(epochA, epochB), compareRuns(upstreamA, upstreamB), compareRuns(revisionA, revisionB))
	return result, startsWithDigit(upstreamA) && startsWithDigit(upstreamB)
}

// compareRuns takes turns: characters by their weight, and then digits as a number.
func compareRuns(a, b string) int {
	for a != "" || b != "" {
		for ; weight(a) != 0 || weight(b) != 0; a, b = a[1:], b[1:] {
			if weight(a) != weight(b) {
				return cmp.Compare(weight(a), weight(b))
			}
		}
		var x, y string
		x, a = cutNumber(a)
		y, b = cutNumber(b)
		if result := cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)); result != 0 {
			return result
		}
	}
	return 0
}

// weight puts a tilde first, then the end of a run, then letters, then the rest.
func weight(text string) int {
	switch {
	case text == "" || startsWithDigit(text):
		return 0
	case text[0] == '~':
		return -1
	case 'a' <= text[0]|0x20 && text[0]|0x20 <= 'z':
		return int(text[0])
	}
	return int(text[0]) + 256
}

func cutNumber(text string) (number, rest string) {
	rest = strings.TrimLeft(text, "0123456789")
	return strings.TrimLeft(text[:len(text)-len(rest)], "0"), rest
}

func startsWithDigit(text string) bool { return text != "" && '0' <= text[0] && text[0] <= '9' }
