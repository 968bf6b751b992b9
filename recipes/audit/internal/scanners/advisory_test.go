package scanners

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

func record(ecosystem, name, versions string) string {
	return fmt.Sprintf(`{"id":"TEST-1","affected":[{"package":{"ecosystem":%q,"name":%q},%s}]}`, ecosystem, name, versions)
}

// ranged takes events such as introduced=0.
func ranged(kind string, events ...string) string {
	for i, e := range events {
		events[i] = `{"` + strings.Replace(e, "=", `":"`, 1) + `"}`
	}
	return fmt.Sprintf(`"ranges":[{"type":%q,"events":[%s]}]`, kind, strings.Join(events, ","))
}

func statuses(advisory, purl string) (string, error) {
	var set Advisories
	if err := set.Add([]byte(advisory)); err != nil {
		return "", err
	}
	report, err := ParseReport(fmt.Appendf(nil, `{"bomFormat":"CycloneDX","components":[{"name":"lib","version":"1.0","purl":%q}]}`, purl))
	if err != nil {
		return "", err
	}
	var found []string
	for _, match := range set.Match(report.Components) {
		found = append(found, match.Status)
	}
	return strings.Join(found, " "), nil
}

func TestMatch(t *testing.T) {
	const yes, no, maybe, absent = "affected", "not_affected", "undecided", ""
	for advisory, packages := range map[string]map[string]string{
		record("PyPI", "Zope.Lib", ranged("ECOSYSTEM", "introduced=2.0", "last_affected=2.10", "fixed=1.4", "introduced=0")): {
			"pypi/zope-lib@0.0.1a1": yes, "pypi/zope_lib@1.4rc1": yes, "pypi/zope-lib@1.4.0": no, "pypi/zope-lib@2.0": yes, "pypi/zope-lib@2.9": yes,
			"pypi/zope-lib@2.10.0": yes, "pypi/zope-lib@2.10.post1": no, "pypi/zope-lib@UNKNOWN": maybe, "npm/zope-lib@1.0.0": absent,
		},
		record("PyPI", "lib", ranged("ECOSYSTEM", "introduced=1", "introduced=2", "fixed=2", "last_affected=3")): {"pypi/lib@2": yes, "pypi/lib@4": no},
		record("PyPI", "lib", ranged("ECOSYSTEM", "last_affected=1", "introduced=1")):                            {"pypi/lib@1": yes, "pypi/lib@1.1": no},
		record("PyPI", "lib", `"versions":["1.0"]`):                                                              {"pypi/lib@1.0.0": yes, "pypi/lib@1.1": no, "generic/lib@1.1": maybe},
		record("PyPI", "lib", ranged("GIT", "introduced=0", "fixed=abc")):                                        {"pypi/lib@1.0": maybe},
		record("npm", "@a/core", ranged("SEMVER", "introduced=0", "fixed=7.10.0")): {
			"npm/%40a/core@7.9.0": yes, "npm/%40a/core@7.10.0-beta.1": yes, "npm/%40a/core@7.10.0": no, "npm/%40b/core@7.9.0": absent,
		},
		record("Go", "stdlib", ranged("SEMVER", "introduced=1.21.0-0", "fixed=1.21.5")): {"golang/stdlib@1.21.4": yes, "golang/stdlib@go1.21.5": no},
		record("Go", "example.org/x/net", ranged("SEMVER", "introduced=0", "fixed=0.7.0")): {
			"golang/example.org/x/net@v0.0.0-20200101000000-abcdefabcdef": yes, "golang/example.org/x/net@v0.7.0": no,
		},
		record("Maven", "org.a:core", ranged("ECOSYSTEM", "introduced=2.0-beta9", "fixed=2.15.0")): {"maven/org.a/core@2.14.1": yes, "maven/org.a/core@2.0-alpha1": no},
		record("Debian:12", "openssl", ranged("ECOSYSTEM", "introduced=0", "fixed=3.0.19-1~deb12u2")): {
			"deb/debian/libssl3@3.0.9-1?distro=debian-12&upstream=openssl":          yes,
			"deb/debian/libssl3@3.0.19-1~deb12u2?distro=debian-12&upstream=openssl": no,
			"deb/debian/libssl3@9:1?distro=debian-12.4&upstream=openssl%403.0.1-1":  yes,
			"deb/debian/openssl@1.1.1?distro=debian-11":                             absent,
		},
		record("Alpine:v3.18", "musl", ranged("ECOSYSTEM", "introduced=0", "fixed=1.2.4-r1")):                                            {"apk/alpine/musl@1.2.4-r2?distro=alpine-3.18.4": maybe},
		record("Hex", "lib", `"versions":["2"]`):                                                                                         {"hex/lib@1": maybe},
		record("Red Hat", "openssl", `"versions":["2"]`):                                                                                 {"rpm/redhat/openssl-libs@1?upstream=openssl-1.1.1k-5.el8.src.rpm": maybe},
		`{"id":"TEST-1","withdrawn":"2020-01-01T00:00:00Z","affected":[{"package":{"ecosystem":"PyPI","name":"lib"},"versions":["1"]}]}`: {"pypi/lib@1": absent},
	} {
		for purl, want := range packages {
			if got, err := statuses(advisory, "pkg:"+purl); err != nil || got != want {
				t.Errorf("%s: got %q, %v; want %q from\n%s", purl, got, err, want, advisory)
			}
		}
	}
}

func TestDebianOrder(t *testing.T) {
	ascending := []string{"1.0~~", "1.0~rc1", "1.0", "1.0-1~deb12u1", "1.0-1", "1.0-1+b1", "1.0-10", "1.0a", "1.0+dfsg", "1.0.1", "1.9", "1.010", "1:0.1"}
	for i, a := range ascending {
		for j, b := range ascending {
			if got, ok := compareDebian(a, b); !ok || got != cmp.Compare(i, j) {
				t.Errorf("%s against %s: got %d, %t", a, b, got, ok)
			}
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add(record("Debian:12", "lib", ranged("ECOSYSTEM", "introduced=0", "fixed=1:2~a-1")), "pkg:deb/debian/lib@1-1?distro=debian-12")
	f.Add(record("PyPI", "lib", ranged("ECOSYSTEM", "introduced=1", "last_affected=2")), "pkg:pypi/lib@1.5")
	f.Fuzz(func(t *testing.T, advisory, purl string) {
		if got, _ := statuses(advisory, purl); strings.Contains(got, " ") {
			t.Errorf("one package and one advisory gave several matches: %s", got)
		}
	})
}
