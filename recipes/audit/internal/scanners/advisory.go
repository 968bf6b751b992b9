package scanners

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"deps.dev/util/pypi"
	"github.com/go-json-experiment/json"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/audit/release"
	"github.com/custody/custody/transports/lazy"
)

// Advisories holds an SBOM's packages against OSV records. Where it cannot order
// versions it says so, and never that a package is safe. The zero value is empty.
type Advisories struct {
	Listed []release.Advisory
	// byName finds entries by the last part of their package's name.
	byName map[string][]affected
}

type affected struct {
	Package struct {
		Ecosystem string `json:"ecosystem"`
		Name      string `json:"name"`
	} `json:"package"`
	Versions []string `json:"versions"`
	Ranges   []span   `json:"ranges"`

	advisory string
}

// Add reads one OSV record.
func (s *Advisories) Add(text []byte) error {
	var record struct {
		ID        string     `json:"id"`
		Aliases   []string   `json:"aliases"`
		Summary   string     `json:"summary"`
		Withdrawn string     `json:"withdrawn"`
		Affected  []affected `json:"affected"`
	}
	if err := json.Unmarshal(text, &record); err != nil {
		return fmt.Errorf("it is not one OSV advisory in JSON: %w", err)
	}
	named := slices.DeleteFunc(record.Affected, func(a affected) bool { return a.Package.Name == "" })
	switch {
	case record.ID == "":
		return errors.New("it is not one OSV advisory: it has no id")
	case len(named) == 0 && record.Withdrawn == "":
		return fmt.Errorf("%s names no package; use the record of one of its aliases that does", record.ID)
	}
	s.Listed = append(s.Listed, release.Advisory{
		ID: record.ID, Aliases: record.Aliases, Summary: record.Summary, Withdrawn: record.Withdrawn != "", Digest: ledger.Sum(text),
	})
	if s.byName == nil {
		s.byName = map[string][]affected{}
	}
	for _, entry := range named {
		if entry.advisory = record.ID; record.Withdrawn == "" {
			key := lastPart(entry.Package.Name)
			s.byName[key] = append(s.byName[key], entry)
		}
	}
	return nil
}

func lastPart(name string) string {
	return pypi.CanonPackageName(path.Base(strings.ReplaceAll(name, ":", "/")))
}

// installed is a package in the terms that advisories use.
type installed struct {
	// kind is the type of its package URL, and distro the release of its operating system.
	kind, distro  string
	name, version string
}

var sourceRPMSuffix = lazy.Regexp(`-[^-]+-[^-]+\.src\.rpm$`)

// identify goes by a system package's source, as its distribution's advisories do.
func identify(c Component) installed {
	if c.PyPI {
		return installed{kind: "pypi", name: c.Name, version: c.Version}
	}
	p := installed{version: c.Version}
	p.kind, p.name, _ = strings.Cut(c.Name, "/")
	if name, err := url.PathUnescape(p.name); err == nil {
		p.name = name
	}
	if slices.Contains([]string{"deb", "apk", "rpm"}, p.kind) {
		qualifiers, _ := url.ParseQuery(strings.ReplaceAll(c.Qualifiers, "+", "%2B")) // what cannot be read is absent
		p.name, p.distro = path.Base(p.name), qualifiers.Get("distro")
		source, version, _ := strings.Cut(qualifiers.Get("upstream"), "@")
		source = sourceRPMSuffix().ReplaceAllString(source, "")
		p.name, p.version = cmp.Or(source, p.name), cmp.Or(version, p.version)
	}
	return p
}

// Match returns a match for each package and each advisory that names it, sorted.
func (s *Advisories) Match(components []Component) (matches []release.Match) {
	for _, c := range components {
		p := identify(c)
		name, err := url.PathUnescape(c.Name)
		if err != nil {
			name = c.Name
		}
		entries := s.byName[lastPart(p.name)]
		if p.kind == "rpm" { // its advisories name the built package, or its source
			entries = slices.Concat(entries, s.byName[lastPart(name)])
		}
		for _, entry := range entries {
			if status, reason := entry.judge(p); status != "" {
				matches = append(matches, release.Match{
					Advisory: entry.advisory, Package: strings.ToValidUTF8(name, "?"), Version: strings.ToValidUTF8(c.Version, "?"),
					Status: status, Reason: reason, FixedIn: entry.fixes(),
				})
			}
		}
	}
	// An advisory may have an entry for each series of releases, and the gravest stands.
	identity := func(a, b release.Match) int {
		return cmp.Or(cmp.Compare(a.Advisory, b.Advisory), cmp.Compare(a.Package, b.Package), cmp.Compare(a.Version, b.Version))
	}
	gravity := []string{release.Affected, release.Undecided, release.NotAffected}
	slices.SortStableFunc(matches, func(a, b release.Match) int {
		return cmp.Or(identity(a, b), slices.Index(gravity, a.Status)-slices.Index(gravity, b.Status))
	})
	return slices.CompactFunc(matches, func(a, b release.Match) bool { return identity(a, b) == 0 })
}

// judge returns no status for a namesake of the entry's package.
func (a affected) judge(p installed) (status, reason string) {
	family, series, _ := strings.Cut(a.Package.Ecosystem, ":")
	system, known := ecosystems[family]
	switch {
	case p.kind == "other" || p.kind == "generic" || !known:
		return release.Undecided, "the name is the same, and it may be the package of " + a.Package.Ecosystem
	case p.kind != system.kind:
		return "", ""
	case p.kind != "pypi" && !strings.EqualFold(p.name, strings.ReplaceAll(a.Package.Name, ":", "/")):
		return "", ""
	case p.distro != "" && !sameDistro(p.distro, family, series):
		return "", ""
	case slices.Contains(a.Versions, p.version):
		return release.Affected, "the advisory lists this version"
	}
	return a.place(p.version, system.compare)
}

// sameDistro compares Syft's name for a release, such as alpine-3.18.4, with OSV's, Alpine:v3.18 or Ubuntu:Pro:18.04:LTS.
func sameDistro(distro, family, series string) bool {
	name, number, _ := strings.Cut(distro, "-")
	if !strings.EqualFold(name, family) {
		// A derived system installs its parent's packages under a name of its own.
		return !slices.Contains([]string{"debian", "ubuntu", "alpine"}, name)
	}
	for part := range strings.SplitSeq(series, ":") {
		if part = strings.TrimPrefix(part, "v"); startsWithDigit(part) && startsWithDigit(number) {
			return strings.HasPrefix(number+".", part+".")
		}
	}
	return true
}
