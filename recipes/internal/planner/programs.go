package planner

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle/record"
)

// maxScriptBytes bounds what is read of a file to find the programs that it starts.
const maxScriptBytes = 1 << 20

// Command is a command line as a step starts it.
type Command struct {
	Argv []string
	Env  map[string]string
	// Dir is where it starts, or "" for a folder that holds no input.
	Dir string
	// Typed says that the user wrote it, and so may mean the programs of their own shell.
	Typed bool
	// ThroughHostScripts also follows the host's own shell scripts, as is worth it for a tool under study.
	// The arguments of such a tool are custody's, so what a script does with them gets no warning.
	ThroughHostScripts bool
}

// OnHost reports whether the recipe will run on this machine's own /usr.
func (p *Planner) OnHost(c *Common) bool {
	return cmp.Or(p.Image, c.Runtime.Platforms[runtime.GOARCH], c.Runtime.Image, record.Host) == record.Host
}

// HostPrograms lists the host's programs that a command names: itself or, through shells, wrappers
// and the inputs' scripts, others. It refuses a command that could not start in the host runtime.
func (p *Planner) HostPrograms(c *Common, command Command) ([]string, error) {
	if !p.OnHost(c) || runtime.GOOS != "linux" {
		p.Draft.Programs = slices.Concat(p.Draft.Programs, command.Argv[:1], c.Runtime.Tools)
		return nil, nil
	}
	s := &programSearch{Planner: p, dir: command.Dir, read: map[string]bool{}, throughHost: command.ThroughHostScripts}
	s.trusting = len(c.Runtime.Tools) > 0 || s.throughHost
	s.env = map[string]string{"PATH": capture.HostPath, "CUSTODY_INPUTS": "/inputs", "CUSTODY_SCRATCH": "/scratch"}
	maps.Copy(s.env, command.Env)
	if name, inScratch := strings.CutPrefix(command.Dir, "/scratch/"); inScratch && p.Worked[name] {
		s.copied = name
	}
	if searched := command.Env["PATH"]; strings.Contains(searched, "$PATH") || strings.Contains(searched, "${PATH}") {
		s.warnOnce("no shell reads env, so $PATH there names no folder; the host's is " + capture.HostPath)
	}
	meansHost := p.Image != "" || c.Runtime.Image != "" || p.Builtin != nil || command.Env["PATH"] != "" && !p.File.Generated
	if command.Typed && !meansHost {
		s.shellsPath = s.env["PATH"]
	}
	if err := s.command(command.Argv); err != nil {
		return nil, err
	}
	if s.refusal != nil {
		return nil, s.refusal
	}
	if len(s.found) == 1 && awaitsProgram(command.Argv) {
		s.warnUnknown(command.Argv[0] + " gets its program from the cases")
	}
	return slices.Compact(slices.Sorted(slices.Values(s.found))), nil
}

// programSearch follows one command line as a unit would.
type programSearch struct {
	*Planner
	env map[string]string
	// copied is the input of which /scratch holds a copy, or "".
	dir, copied string
	// trusting says that the recipe lists its tools itself.
	trusting    bool
	throughHost bool
	// shellsPath is the PATH that stands for that of the user's shell, or "".
	shellsPath string
	lost       lostEnvironment

	// refusal holds whether or not the script comes to that program.
	refusal error
	read    map[string]bool
	found   []string
}

// command notes the programs of a command that is certain to be started.
func (s *programSearch) command(argv []string) error {
	word := argv[0]
	name, seen := s.locate(word, s.env["PATH"])
	if base := s.missingBase(name); base != "" {
		return s.unseen(word, "belongs to a virtual environment made from", base)
	}
	s.compareWithMeant(word, seen)
	switch {
	case seen.host != "":
		if _, usual := s.locate(word, capture.HostPath); usual == seen && !strings.Contains(word, "/") {
			s.found = append(s.found, word)
		} else {
			s.found = append(s.found, seen.host)
		}
		if s.throughHost {
			s.hostScript(seen.host)
		}
		return s.arguments(argv)
	case seen.input != "":
		if err := s.script(seen, false); err != nil {
			return err
		}
		return s.arguments(argv)
	case seen.outside == word && Within(word, "/tmp"):
		return nil // the unit may make its own
	case seen.outside == word:
		return &absentError{word, s.mountAdvice(word)}
	case seen.outside != "":
		return s.unseen(word, "leads to", seen.outside)
	}
	return s.absent(word)
}

// absentError says that a program is not in the host runtime.
type absentError struct {
	program string
	// advice is set if the program is elsewhere on this machine.
	advice string
}

func (e *absentError) Error() string {
	return fmt.Sprintf("%q is not in the host runtime, which is this machine's /usr; %s", e.program,
		cmp.Or(e.advice, "install it there, make it an input, or use an image"))
}

// absent explains a program that is nowhere to be seen, unless a unit may make it.
func (s *programSearch) absent(word string) error {
	mayBeMade := func(name string) bool { return !path.IsAbs(name) || Within(name, "/scratch", "/tmp", "/inputs") }
	if strings.Contains(word, "/") {
		if mayBeMade(word) {
			return nil
		}
		return &absentError{program: word}
	}
	for folder := range strings.SplitSeq(s.env["PATH"], ":") {
		isInstalled := Within(folder, "/tmp") && s.look(folder) != (sighting{})
		if mayBeMade(folder) && !isInstalled {
			return nil
		}
	}
	own := ShellsProgram(word, s.Dir)
	if own == "" {
		return &absentError{program: word}
	}
	return &absentError{word, fmt.Sprintf("yours is %s, so %s", own, s.adviceFor(own))}
}

// unseen refuses a program of an input that needs a file which no container shows. The process transport hides nothing.
func (s *programSearch) unseen(word, relation, file string) error {
	if s.Transport == "process" {
		return nil
	}
	return fmt.Errorf("%s %s %s, which is not in the host runtime; %s", word, relation, file, s.mountAdvice(file))
}

// missingBase returns the Python from which a program's virtual environment was made, if units cannot see it.
func (s *programSearch) missingBase(program string) string {
	if !strings.Contains(program, "/") || !strings.HasPrefix(path.Base(program), "python") {
		return ""
	}
	for line := range strings.Lines(head(s.look(path.Join(path.Dir(program), "../pyvenv.cfg")).input)) {
		key, value, _ := strings.Cut(line, "=")
		if home := strings.TrimSpace(value); strings.TrimSpace(key) == "home" && s.look(home).outside != "" {
			return path.Join(home, "python3")
		}
	}
	return ""
}

// script notes the interpreter of an input's file and, if that is a shell, the programs in it.
// Those of an installation, such as conda's wrappers, are not the user's to explain.
func (s *programSearch) script(seen sighting, readByShell bool) error {
	if seen.input == "" || s.read[seen.input] {
		return nil
	}
	s.read[seen.input] = true
	text := head(seen.input)
	first, _, _ := strings.Cut(text, "\n")
	interpreter := strings.Fields(strings.TrimPrefix(first, "#!"))
	if !readByShell {
		if !strings.HasPrefix(first, "#!") || len(interpreter) == 0 {
			return nil
		}
		if last := interpreter[len(interpreter)-1]; strings.HasSuffix(first, last+"\r") && !strings.HasPrefix(last, "-") {
			return fmt.Errorf("%s has Windows' line ends, so its first line names no program; save it with LF", path.Base(seen.input))
		}
		if outside := s.look(interpreter[0]).outside; outside == interpreter[0] {
			return s.unseen(path.Base(seen.input), "is a script for", outside)
		}
		// The empty word stands for the script, which is followed here.
		if err := s.command(append(interpreter, "")); err != nil && s.Transport != "process" {
			return fmt.Errorf("the first line of %s: %w", path.Base(seen.input), err)
		}
	}
	if !seen.installed && (readByShell || slices.ContainsFunc(interpreter, isShell)) {
		s.shell(text)
	}
	return nil
}

// hostScript notes the programs that one of the host's starts if it is a shell script, as Debian's valgrind is.
func (s *programSearch) hostScript(name string) {
	if s.read[name] {
		return
	}
	s.read[name] = true
	text := head(name)
	first, _, _ := strings.Cut(text, "\n")
	if interpreter, isScript := strings.CutPrefix(first, "#!"); isScript && slices.ContainsFunc(strings.Fields(interpreter), isShell) {
		outer := maps.Clone(s.env)
		s.env["0"] = name
		s.shell(text)
		s.env = outer
	}
}

// head returns the start of a file, or nothing.
func head(name string) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxScriptBytes))
	return string(data)
}
