package planner

import (
	"cmp"
	"os"
	"path"
	"strings"

	"github.com/custody/custody/capture"
)

// sighting is what a path comes to in a unit. With no field set there is nothing, or something that the unit makes.
type sighting struct {
	// host is a file of the host runtime, input the staged copy of an input's file, and outside a path that units cannot see.
	host, input, outside string
	// installed says that the input is mounted at its own path.
	installed bool
}

func (s *programSearch) absolute(name string) string {
	if !path.IsAbs(name) {
		name = path.Join(cmp.Or(s.dir, "/tmp/case"), name)
	}
	if s.copied != "" && Within(name, "/scratch/"+s.copied) {
		return "/inputs" + strings.TrimPrefix(name, "/scratch")
	}
	return name
}

func (s *programSearch) look(name string) sighting {
	end := s.Links.Resolve(s.absolute(name))
	if Within(end, runtimeFolders...) {
		resolved, err := realPath(end)
		switch {
		case err != nil:
			return sighting{}
		case Within(resolved, runtimeFolders...):
			return sighting{host: end}
		}
		end = s.Links.Resolve(resolved)
	}
	if _, inHome, found := strings.Cut(end, "/~/"); found {
		home, _ := os.UserHomeDir()
		return sighting{outside: path.Join(home, inHome)}
	}
	if inside, found := strings.CutPrefix(end, "/inputs/"); found {
		input, file, _ := strings.Cut(inside, "/")
		planned, known := s.Draft.Plan.Inputs[input]
		if !known {
			return sighting{}
		}
		return existing(sighting{input: path.Join(capture.Staged(planned, s.Cache), file), installed: planned.Mount != ""})
	}
	if Within(end, unitFolders...) || Within(end, "/tmp/case") {
		return sighting{}
	}
	return existing(sighting{outside: end})
}

func existing(seen sighting) sighting {
	if _, err := os.Stat(cmp.Or(seen.input, seen.outside)); err != nil {
		return sighting{}
	}
	return seen
}

// locate searches the PATH for a word without a slash, and returns the path that it comes to.
func (s *programSearch) locate(word, searchPath string) (string, sighting) {
	if strings.Contains(word, "/") {
		return word, s.look(word)
	}
	for folder := range strings.SplitSeq(searchPath, ":") {
		candidate := path.Join(cmp.Or(folder, "."), word)
		seen := s.look(candidate)
		if isExecutable(cmp.Or(seen.host, seen.input)) {
			return candidate, seen
		}
		if seen.outside != "" && (s.Transport == "process" || Within(s.absolute(candidate), "/inputs")) {
			return candidate, seen
		}
	}
	return word, sighting{}
}
