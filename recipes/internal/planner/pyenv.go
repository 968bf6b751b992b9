package planner

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

var pyenvRoot = lazy.Regexp(`(?m)^export PYENV_ROOT="(/[^"]*)"$`)

// behindShim returns the program that a shim of pyenv would start in dir, or "" if it would pass
// the word on to the rest of the PATH. Asking pyenv itself takes longer than planning does.
func behindShim(shim, dir string) (program string, isShim bool) {
	if filepath.Base(filepath.Dir(shim)) != "shims" {
		return "", false
	}
	root := pyenvRoot().FindStringSubmatch(head(shim))
	if root == nil {
		return "", false
	}
	for _, version := range pyenvVersions(root[1], dir) {
		if version == "system" {
			break
		}
		program := filepath.Join(pyenvPrefix(filepath.Join(root[1], "versions"), version), "bin", filepath.Base(shim))
		if filepath.IsLocal(version) && isExecutable(program) {
			return program, true
		}
	}
	return "", true
}

// pyenvVersions lists the chosen versions, or else those of `pyenv global`.
func pyenvVersions(root, dir string) []string {
	if chosen := chosenVersions(dir); len(chosen) > 0 {
		return chosen
	}
	return versionsIn(head(filepath.Join(root, "version")))
}

// chosenVersions lists the versions that `pyenv shell` or `pyenv local` chose.
func chosenVersions(dir string) []string {
	if chosen := os.Getenv("PYENV_VERSION"); chosen != "" {
		return strings.Split(chosen, ":")
	}
	dir, _ = filepath.Abs(dir) // without a current folder, planning fails anyway
	text := head(filepath.Join(dir, ".python-version"))
	for text == "" && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		text = head(filepath.Join(dir, ".python-version"))
	}
	return versionsIn(text)
}

func versionsIn(text string) (versions []string) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 && !strings.HasPrefix(words[0], "#") {
			versions = append(versions, words[0])
		}
	}
	return versions
}

// pyenvPrefix is a version's folder. One such as 3.12 stands for the latest that begins so.
func pyenvPrefix(versions, version string) string {
	entries, _ := os.ReadDir(versions) // then no program is found
	latest, highest := version, -1
	for _, entry := range entries {
		if entry.Name() == version {
			return filepath.Join(versions, version)
		}
		rest, begins := strings.CutPrefix(entry.Name(), version+".")
		minor, patch, hasBoth := strings.Cut(rest, ".")
		if !hasBoth {
			minor, patch = "0", rest
		}
		high, notMinor := strconv.Atoi(minor)
		low, notPatch := strconv.Atoi(patch)
		if rank := high<<16 + low; begins && notMinor == nil && notPatch == nil && rank > highest {
			latest, highest = entry.Name(), rank
		}
	}
	return filepath.Join(versions, latest)
}

// IsPyenvPython reports whether a folder is a Python that pyenv built. It runs from
// any path, if the loader is told where its library is.
func IsPyenvPython(folder string) bool {
	versions := filepath.Dir(folder)
	_, noShims := os.Stat(filepath.Join(versions, "..", "shims"))
	libraries, _ := filepath.Glob(filepath.Join(folder, "lib", "python*", "os.py")) // a bad pattern finds none
	return filepath.Base(versions) == "versions" && noShims == nil && len(libraries) > 0 && !IsConda(folder)
}
