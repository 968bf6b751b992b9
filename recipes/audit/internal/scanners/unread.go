package scanners

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

// This file knows the files that pin dependencies in a form that is not read, so that an audit can name them.

var (
	anywherePin = lazy.Regexp(`[\w\]"'] ?===? ?\d+\.\d`)
	linePin     = lazy.Regexp(`(?m)^[A-Za-z0-9][\w.\[\],-]* ?===? ?\d\S*\s*($|[;#\\])`)
	projectPin  = lazy.Regexp(`[\w\]"'(] ?===? ?\d+\.\d|\[tool\.poetry[\w.-]*dependencies\][^\[]*= *"\d`)
	condaPin    = lazy.Regexp(`(?m)^\s*- [\w.:-]+ ?==? ?\d`)
	scriptPin   = lazy.Regexp(`(?m)^# /// script\n(#.*\n)*?#.*== ?\d`)
	installPin  = lazy.Regexp(`(pip3?|conda|mamba|uv tool) install(.*\\\n)*.*\w==?\d`)
	npmPin      = lazy.Regexp(`ependencies"\s*:\s*\{[^}]*:\s*"\d`)
)

// unreadKinds is in order: the first whose pattern fits a file's name, in lower case, and whose test its text passes, gives the ecosystem.
var unreadKinds = []struct {
	ecosystem, names string
	pins             func() *regexp.Regexp
	// locks are the files beside it that hold its pins too, and are read or named themselves.
	locks string
}{
	{ecosystem: "pipenv", names: "pipfile.lock"},
	{ecosystem: "pipenv", names: "pipfile", pins: anywherePin, locks: "Pipfile.lock"},
	{ecosystem: "pdm", names: "pdm.lock"},
	{ecosystem: "pylock", names: "pylock.toml pylock.*.toml"},
	{ecosystem: "conda", names: "conda-lock.y*ml *.conda-lock.y*ml conda-*.lock pixi.lock"},
	{ecosystem: "conda", names: "*environment*.y*ml *env.y*ml conda*.y*ml meta.yaml", pins: condaPin},
	{ecosystem: "conda", names: "pixi.toml", pins: anywherePin, locks: "pixi.lock"},
	{ecosystem: "python", names: "pyproject.toml", pins: projectPin, locks: "uv.lock poetry.lock pdm.lock pylock.toml pixi.lock"},
	{ecosystem: "python", names: "setup.py setup.cfg tox.ini noxfile.py", pins: anywherePin},
	{ecosystem: "python", names: "*.txt *.in *.pip *.lock *.frozen *.freeze *requirements* *constraints*", pins: linePin},
	{ecosystem: "python", names: "*.py", pins: scriptPin},
	{ecosystem: "python", names: "*dockerfile* containerfile*", pins: installPin},
	{ecosystem: "npm", names: "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb deno.lock"},
	{ecosystem: "npm", names: "package.json", pins: npmPin, locks: "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb"},
	{ecosystem: "go", names: "go.mod"},
	{ecosystem: "cargo", names: "cargo.lock"},
	{ecosystem: "rubygems", names: "gemfile.lock gems.locked"},
	{ecosystem: "packagist", names: "composer.lock"},
	{ecosystem: "maven", names: "pom.xml *gradle.lockfile build.gradle build.gradle.kts *.versions.toml build.sbt"},
	{ecosystem: "nuget", names: "packages.lock.json packages.config *.csproj *.fsproj directory.packages.props paket.lock"},
	{ecosystem: "pub", names: "pubspec.lock"},
	{ecosystem: "hex", names: "mix.lock"},
	{ecosystem: "conan", names: "conan.lock"},
	{ecosystem: "cran", names: "renv.lock"},
	{ecosystem: "other", names: "*.lock *.lockfile *-lock.json *-lock.y*ml *.lock.json *.lock.hcl package.resolved manifest.toml cabal.project.freeze"},
}

// Ecosystems lists the names under which manifests that are not read can be excluded.
func Ecosystems() (names []string) {
	for _, kind := range unreadKinds {
		names = append(names, kind.ecosystem)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// unreadEcosystem returns the ecosystem of a file that pins dependencies, or "".
func unreadEcosystem(name string, texts map[string]string) string {
	base := strings.ToLower(path.Base(name))
	named := func(pattern string) bool {
		fits, _ := path.Match(pattern, base) // the patterns are well formed
		return fits
	}
	beside := func(lock string) bool {
		_, held := texts[path.Join(path.Dir(name), lock)]
		return held
	}
	for _, kind := range unreadKinds {
		if !slices.ContainsFunc(strings.Fields(kind.names), named) || slices.ContainsFunc(strings.Fields(kind.locks), beside) {
			continue
		}
		if kind.pins == nil || kind.pins().MatchString(texts[name]) {
			return kind.ecosystem
		}
	}
	return ""
}
