package juliet

import (
	"iter"
	"slices"
	"strings"
)

// trait is something that a file does.
type trait uint

const (
	usesNetwork trait = 1 << iota
	runsCommands
	usesFiles
	definesBad
	definesGood
	// needsOwnUnit marks what the scanner does not understand well enough to put beside another case.
	needsOwnUnit
)

// calls gives the library functions that reach outside the process.
var calls = func() map[string]trait {
	all := map[string]trait{}
	for t, names := range map[trait]string{
		usesNetwork:  "socket getaddrinfo gethostbyname gethostbyaddr",
		runsCommands: "system popen execl execle execlp execv execve execvp posix_spawn posix_spawnp _wsystem _wpopen",
		usesFiles:    "fopen freopen open openat creat mkstemp mktemp tmpfile tmpnam tempnam remove rename unlink _wfopen _wopen",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = t
		}
	}
	return all
}()

// sourceFile is what choosing and batching need to know of a C or C++ file.
type sourceFile struct {
	traits trait
	// context is the lines that bring in headers and namespaces, in order.
	context []string
	// includesOwn says that the file includes its case's header.
	includesOwn bool
	// macros are defined or undefined here. Private names are at file scope and do not hold the case's name.
	macros, private []string
}

// knownMacros says, of the macros that the suite's conditions test, that a shared build defines none.
var knownMacros = []string{"_WIN32", "OMITBAD", "OMITGOOD", "INCLUDEMAIN"}

// typeWords are the keywords that can stand where a declared name might.
var typeWords = strings.Fields("struct union class enum void char short int long float double unsigned const")

// scanner follows one file. It is no parser: it knows the suite's few shapes,
// and marks a file with any other as needsOwnUnit.
type scanner struct {
	sourceFile
	caseName   string
	conditions []condition

	previous       string
	braces, parens int
	// statement is the file-scope declaration so far, without what its brackets hold.
	statement []string
}

type condition struct{ known, taken bool }

func scan(text, caseName string) *sourceFile {
	s := &scanner{caseName: caseName}
	for line := range logicalLines(text) {
		switch {
		case line[0] == "#" && len(line) > 1:
			s.directive(line[1], line[2:])
		case s.active():
			for _, token := range line {
				s.token(token)
			}
		}
	}
	s.distrust(s.braces != 0 || s.parens != 0 || len(s.conditions) > 0 || len(s.statement) > 0)
	return new(s.sourceFile)
}

func (s *scanner) distrust(reason bool) {
	if reason {
		s.traits |= needsOwnUnit
	}
}

func (s *scanner) active() bool {
	return !slices.Contains(s.conditions, condition{known: true, taken: false})
}

func (s *scanner) directive(name string, args []string) {
	operand, innermost := strings.Join(args, ""), len(s.conditions)-1
	switch {
	case name == "if" || name == "ifdef" || name == "ifndef":
		known := name != "if" && slices.Contains(knownMacros, operand)
		s.distrust(!known && s.active())
		s.conditions = append(s.conditions, condition{known, name == "ifndef"})
	case name == "else" && innermost >= 0:
		s.conditions[innermost].taken = !s.conditions[innermost].taken
	case name == "elif" && innermost >= 0:
		s.conditions[innermost].known = false
		s.distrust(s.active())
	case name == "endif" && innermost >= 0:
		s.conditions = s.conditions[:innermost]
	case !s.active():
	case name == "include":
		s.include(operand)
	case (name == "define" || name == "undef") && len(args) > 0:
		// Such macros change what headers declare, or what the scanner took for known.
		s.distrust(args[0][0] == '_' || args[0] == "NDEBUG" || slices.Contains(knownMacros, args[0]) || slices.Contains(args, "#"))
		s.macros = appendNew(s.macros, args[0])
		for _, token := range args[1:] {
			s.traits |= calls[token]
		}
	default:
		s.distrust(true)
	}
}

func (s *scanner) include(header string) {
	if header == `"`+s.caseName+`.h"` {
		s.includesOwn = true
		return
	}
	s.distrust(s.braces > 0 || !strings.HasPrefix(header, "<") && !strings.HasPrefix(header, `"std_`))
	s.context = appendNew(s.context, "#include "+header)
}

func (s *scanner) token(token string) {
	switch token {
	case "(":
		s.traits |= calls[s.previous] | s.entry(s.previous)
	case "__func__", "__FUNCTION__", "__PRETTY_FUNCTION__", "__COUNTER__", "__BASE_FILE__", "__INCLUDE_LEVEL__", "__attribute__", "_Pragma", "asm", "__asm__":
		s.distrust(true)
	}
	if s.braces == 0 && s.parens == 0 {
		s.fileScope(token)
	}
	switch token {
	case "(", "[":
		s.parens++
	case ")", "]":
		s.parens--
	case "{":
		s.braces++
	case "}":
		// A function or a namespace ends with its brace; a type or an initialiser goes on.
		if s.braces--; s.braces == 0 && len(s.statement) > 0 && (s.statement[0] == "namespace" || slices.Contains(s.statement, "(")) {
			s.statement = s.statement[:0]
		}
	}
	s.previous = token
}

// entry tells whether a function's name is that of a role.
func (s *scanner) entry(function string) trait {
	switch strings.TrimPrefix(strings.TrimPrefix(function, s.caseName), "_") {
	case "bad":
		return definesBad
	case "good":
		return definesGood
	}
	return 0
}

// fileScope takes the next token that no bracket holds.
func (s *scanner) fileScope(token string) {
	last := len(s.statement) - 1
	declares := len(token) == 1 && strings.ContainsAny(token, "([{=,;:") && last >= 0 &&
		isWord(s.statement[last][0]) && !slices.Contains(s.statement, "=")
	// What follows in either is a name that would go unseen: `a = 1, b` and `(*pointer)`.
	s.distrust(token == "," && slices.Contains(s.statement, "=") || token == "(" && last >= 0 && slices.Contains(typeWords, s.statement[last]))
	if declares && !strings.Contains(s.statement[last], s.caseName) {
		switch name := s.statement[last]; s.statement[0] {
		case "using":
			s.distrust(!slices.Equal(s.statement, []string{"using", "namespace", "std"}))
			s.context = appendNew(s.context, "namespace std {} using namespace std;")
		case "static", "typedef", "struct", "union", "class":
			if !slices.Contains(typeWords, name) {
				s.private = appendNew(s.private, name)
			}
		default: // other cases, or the C library, could see this name
			s.distrust(true)
		}
	}
	s.statement = append(s.statement, token)
	if token == ";" {
		s.statement = s.statement[:0]
	}
}

func appendNew(list []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, strings.Clone(item)) // which lets the file's text go
		}
	}
	return list
}

func isWord(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// logicalLines yields the tokens of each line that has any, without comments. The slice is reused.
func logicalLines(text string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		var line []string
		for text != "" {
			size, isToken := nextLexeme(text)
			if isToken {
				line = append(line, text[:size])
			}
			ends := text[0] == '\n' || size == len(text)
			text = text[size:]
			if ends && len(line) > 0 {
				if !yield(line) {
					return
				}
				line = line[:0]
			}
		}
	}
}

// nextLexeme measures the token, comment or space with which text begins.
func nextLexeme(text string) (size int, isToken bool) {
	switch c := text[0]; {
	case c <= ' ':
		return 1, false
	case isWord(c):
		for size < len(text) && isWord(text[size]) {
			size++
		}
		return size, true
	case c == '"' || c == '\'':
		for size = 1; size < len(text) && text[size] != c && text[size] != '\n'; size++ {
			if text[size] == '\\' {
				size++
			}
		}
		return min(size+1, len(text)), true
	case strings.HasPrefix(text, "/*"):
		_, rest, _ := strings.Cut(text[2:], "*/")
		return len(text) - len(rest), false
	case strings.HasPrefix(text, "//"):
		comment, _, _ := strings.Cut(text, "\n")
		return len(comment), false
	case strings.HasPrefix(text, "\\\n"), strings.HasPrefix(text, "\\\r\n"):
		return strings.IndexByte(text, '\n') + 1, false
	}
	return 1, true
}
