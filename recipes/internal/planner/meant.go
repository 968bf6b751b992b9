package planner

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/process"
)

// ShellsProgram returns the file that the caller's shell would start for a word in dir, or "".
func ShellsProgram(word, dir string) string {
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		program := filepath.Join(folder, word)
		if !filepath.IsAbs(folder) || !isExecutable(program) {
			continue
		}
		if chosen, isShim := behindShim(program, dir); !isShim || chosen != "" {
			return cmp.Or(chosen, program)
		}
	}
	return ""
}

func isExecutable(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// InHostRuntime reports whether units on the host see a path as it is.
func InHostRuntime(name string) bool { return Within(name, runtimeFolders...) }

// compareWithMeant looks into a word for which a unit would start the host's program at seen, or none, while the user
// may mean another: that of an environment which the script activates, or else that of the user's shell.
//
// A one-off command means what it would in the shell. A recipe's plan must not depend on who runs it, so
// its author must say which is meant, unless the shell's is merely the Python that every shell of theirs starts with.
func (s *programSearch) compareWithMeant(word string, seen sighting) {
	if strings.Contains(word, "/") || seen.input != "" || seen.outside != "" {
		return
	}
	if s.lost.built != "" && s.look(path.Join(s.lost.bin, word)) != (sighting{}) {
		meant := path.Join(s.lost.built, "bin", word)
		s.Meant = append(s.Meant, meant)
		s.refuse(fmt.Errorf("activate looks for %s in %s, which is not in the host runtime; %s", word, s.lost.built, s.mountAdvice(meant)))
		return
	}
	if s.shellsPath == "" || s.env["PATH"] != s.shellsPath {
		return
	}
	meant := ShellsProgram(word, s.Dir)
	if meant == "" || isSameProgram(meant, seen.host) {
		return
	}
	s.Meant = append(s.Meant, meant)
	if seen.host == "" {
		return // it fails for all to see
	}
	both := fmt.Sprintf("your shell's %s is %s, and the host runtime's is %s; for yours, %s", word, meant, seen.host, s.adviceFor(meant))
	const setImage = `set image = "host" in [runtime]`
	switch {
	case s.File.Generated:
		s.refuse(errors.New(both + "; for the host's, add --image host"))
	case isDefaultPython(filepath.Dir(filepath.Dir(meant)), s.Dir):
		s.warnOnce(both + "; a recipe gets the host's, and to say that you mean it, " + setImage)
	default:
		s.refuse(errors.New(both + "; for the host's, " + setImage))
	}
}

// isDefaultPython reports whether an installation is conda's base, or pyenv's global version while dir chooses none.
func isDefaultPython(prefix, dir string) bool {
	if _, err := os.Stat(filepath.Join(prefix, "condabin")); err == nil {
		return IsConda(prefix)
	}
	return IsPyenvPython(prefix) && len(chosenVersions(dir)) == 0
}

func (s *programSearch) refuse(err error) { s.refusal = cmp.Or(s.refusal, err) }

// isSameProgram is false for a virtual environment's link to the host's Python, which has other packages.
func isSameProgram(meant, host string) bool {
	a, _ := os.Stat(meant)
	b, err := os.Stat(host)
	return err == nil && os.SameFile(a, b) && !process.IsEnvironment(path.Dir(path.Dir(meant)))
}

// adviceFor says how a command can get a program of this machine.
func (s *programSearch) adviceFor(program string) string {
	switch {
	case s.look(program).outside == "" && InHostRuntime(program):
		return "give that path"
	case s.File.Generated:
		return s.mountAdvice(program)
	}
	return s.mountAdvice(program) + ", and put its bin on the role's PATH"
}

// lostEnvironment is a virtual environment whose activate puts a folder on the PATH that units do not see.
type lostEnvironment struct {
	// built is the path at which it was made, and bin where a unit has its programs.
	built, bin string
}

var builtAt = lazy.Regexp(`(?m)^\s*(?:export )?VIRTUAL_ENV=["']?(/[^"'\n]*)`)

// activate follows a virtual environment's script of that name.
func (s *programSearch) activate(script string) {
	built := builtAt().FindStringSubmatch(head(s.look(script).input))
	bin := path.Dir(s.absolute(script))
	if built == nil || s.Transport == "process" || Within(s.Links.Resolve(built[1]), "/inputs") {
		s.env["PATH"] = bin + ":" + s.env["PATH"]
		return
	}
	s.lost = lostEnvironment{built[1], bin}
}

// startedByMake finds the first words of a makefile's commands, and of its variables' values.
var startedByMake = lazy.Regexp(`(?m)(?:^\t[@+-]*|^\w+ *[:?]?=|&&|[|;]|\$\(shell) *([A-Za-z][\w.+-]*)`)

// compareMakefile is compareWithMeant for the programs that a makefile seems to start.
func (s *programSearch) compareMakefile() {
	for _, name := range makefiles {
		for _, match := range startedByMake().FindAllStringSubmatch(head(s.look(name).input), -1) {
			if word := match[1]; !slices.Contains(builtins, word) {
				_, seen := s.locate(word, s.env["PATH"])
				s.compareWithMeant(word, seen)
			}
		}
	}
}
