package planner

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unknownText stands for what only the running shell can know. No real word holds it.
const unknownText = "\x00"

const (
	maxScripts   = 1000
	maxWordBytes = 64 << 10
)

var (
	shells = []string{"sh", "bash", "dash", "ash", "ksh", "zsh"}
	// wrappers start the first program that their arguments name.
	wrappers = []string{
		"env", "time", "timeout", "nice", "ionice", "chrt", "taskset", "numactl", "stdbuf", "nohup", "setsid", "setarch", "prlimit",
		"xargs", "flock", "valgrind", "strace", "ltrace", "perf", "mpirun", "mpiexec", "xvfb-run",
	}
	// builtins are a shell's own, though /usr has programs of these names.
	builtins = []string{"[", "test", "echo", "printf", "true", "false", "pwd", "kill"}
)

func isShell(word string) bool { return slices.Contains(shells, path.Base(word)) }

// awaitsProgram holds for a wrapper with no path among its arguments, which could be that of something built.
func awaitsProgram(argv []string) bool {
	return slices.Contains(wrappers, path.Base(argv[0])) && !strings.Contains(strings.Join(argv[1:], " "), "/")
}

// arguments notes the programs that a shell or a wrapper is told to start.
func (s *programSearch) arguments(argv []string) error {
	switch {
	case isShell(argv[0]):
		return s.shellArguments(argv[1:])
	case slices.Contains(wrappers, path.Base(argv[0])):
		s.wrapped(argv[1:])
	case path.Base(argv[0]) == "make":
		s.compareMakefile()
	}
	return nil
}

func (s *programSearch) shellArguments(args []string) error {
	isText := false
	for i, arg := range args {
		switch {
		case i > 0 && strings.HasSuffix(args[i-1], "o") && !strings.HasPrefix(args[i-1], "--"): // as in -eo pipefail
		case strings.HasPrefix(arg, "--"):
		case strings.HasPrefix(arg, "-"), strings.HasPrefix(arg, "+"):
			isText = isText || strings.Contains(arg, "c")
		case isText && (s.read[arg] || len(s.read) > maxScripts): // a text can start itself
			return nil
		case isText:
			s.read[arg] = true
			s.shell(arg)
			return nil
		default:
			return s.script(s.look(arg), true)
		}
	}
	s.warnUnknown("a shell gets its commands from the cases")
	return nil
}

func (s *programSearch) wrapped(args []string) {
	for i, arg := range args {
		if name, value, assigns := strings.Cut(arg, "="); assigns && !strings.HasPrefix(arg, "-") {
			s.env[name] = value
		}
		if arg == "" || strings.HasPrefix(arg, "-") || strings.Contains(arg, "=") {
			continue
		}
		_, seen := s.locate(arg, s.env["PATH"])
		if seen == (sighting{}) {
			s.compareWithMeant(arg, seen)
		}
		// Such a subcommand, as of perf, is also the name of a program.
		if seen != (sighting{}) && arg != "stat" && !Within(seen.outside, "/tmp") {
			s.possible(args[i:])
			return
		}
	}
}

// possible notes the programs of a command that a script may or may not come to.
func (s *programSearch) possible(argv []string) {
	err := s.command(argv)
	if absent, isAbsent := errors.AsType[*absentError](err); isAbsent && absent.advice == "" {
		return // a function, a builtin, or something that the script can do without
	}
	if err != nil && s.Transport != "process" {
		s.warnOnce(err.Error())
	}
}

// shell notes the programs that a script names.
func (s *programSearch) shell(text string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(strings.ReplaceAll(text, unknownText, "${_}")), "")
	if err != nil {
		s.warnUnknown("custody cannot parse a shell's commands")
		return
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				s.env[node.Name.Value] = s.spell(node.Value.Parts)
			}
		case *syntax.WordIter:
			delete(s.env, node.Name.Value)
		case *syntax.CallExpr:
			var argv []string
			for _, word := range node.Args {
				argv = append(argv, s.spell(word.Parts))
			}
			s.call(argv)
		}
		return true
	})
}

func (s *programSearch) call(argv []string) {
	if len(argv) == 0 || strings.TrimSpace(argv[0]) == "" {
		return
	}
	// A variable may hold a whole command.
	argv = slices.Concat(strings.Fields(argv[0]), argv[1:])
	switch word := argv[0]; {
	case slices.Contains(builtins, word):
	case word == "exec" || word == "command":
		if len(argv) > 1 && !strings.HasPrefix(argv[1], "-") {
			s.call(argv[1:])
		}
	case word == "cd" && len(argv) == 2:
		if !strings.Contains(argv[1], unknownText) {
			s.dir = s.absolute(argv[1])
		}
	case (word == "." || word == "source") && len(argv) > 1:
		if path.Base(argv[1]) == "activate" {
			s.activate(argv[1])
		} else {
			_ = s.script(s.look(argv[1]), true) // it fails only for an interpreter
		}
	case word == "eval" || strings.Contains(word, unknownText) && !strings.Contains(word, "/"):
		s.warnUnknown("a shell chooses a program as it runs")
	case !strings.Contains(word, unknownText):
		s.possible(argv)
	}
}

// spell gives a word's text, as far as that is known beforehand.
func (s *programSearch) spell(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.TrimPrefix(part.Value, `\`))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(s.spell(part.Parts))
		case *syntax.ParamExp:
			text.WriteString(s.variable(part))
		default:
			text.WriteString(unknownText)
		}
		// Values that are built from each other could double at each line.
		if text.Len() > maxWordBytes {
			return unknownText
		}
	}
	return text.String()
}

func (s *programSearch) variable(use *syntax.ParamExp) string {
	if use.Param == nil || use.Repl != nil || use.Slice != nil || use.Index != nil || use.Exp != nil {
		return unknownText
	}
	if value, known := s.env[use.Param.Value]; known {
		return value
	}
	return unknownText
}

func (s *programSearch) warnUnknown(cause string) {
	if !s.trusting && !s.File.Generated {
		s.warnOnce(cause + ", so some of the host's programs may not be fingerprinted; list them as tools in [runtime]")
	}
}

func (s *programSearch) warnOnce(message string) {
	if !slices.Contains(s.programWarnings, message) {
		s.programWarnings = append(s.programWarnings, message)
		s.Warnf("role", "%s", message)
	}
}
