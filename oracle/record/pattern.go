package record

import (
	"path"
	"strings"
)

// Bounds on the outputs of one step, in version 2.
const (
	MaxOutputFiles = 50_000
	// MaxGlobs bounds the outputs that have a wildcard, since each is tried on every file.
	MaxGlobs = 100
)

// Wildcards are the characters that make an output a glob.
const Wildcards = `*?[`

// Covers reports whether an output names the file, or a folder above it. An
// element "**" stands for any number of folders, and any other for itself and for what path.Match accepts.
func Covers(output, file string) bool {
	wanted, names := strings.Split(output, "/"), strings.Split(file, "/")
	w, n := 0, 0
	star, resume := -1, 0 // the last "**", and the first name that it has not taken
	for w < len(wanted) {
		switch {
		case wanted[w] == "**":
			star, resume = w, n
			w++
		case n < len(names) && MatchesName(wanted[w], names[n]):
			w, n = w+1, n+1
		case star >= 0 && resume < len(names):
			resume++
			w, n = star+1, resume
		default:
			return false
		}
	}
	return true
}

// MatchesName reports whether one element of an output stands for a name.
func MatchesName(element, name string) bool {
	if element == name || !strings.ContainsAny(element, Wildcards) {
		return element == name
	}
	matches, _ := path.Match(element, name) // a malformed pattern stands only for itself
	return matches
}

// Selection finds the outputs that cover a file, without trying those that are plain paths one by one.
type Selection struct {
	plain map[string]bool
	// Globs are the outputs that have a wildcard.
	Globs []string
}

// Select takes outputs, or with a prefix those sources that have it.
func Select(outputs []string, prefix string) (s Selection) {
	for _, source := range outputs {
		switch output, found := strings.CutPrefix(source, prefix); {
		case !found:
		case strings.ContainsAny(output, Wildcards):
			s.Globs = append(s.Globs, output)
		case s.plain == nil:
			s.plain = map[string]bool{output: true}
		default:
			s.plain[output] = true
		}
	}
	return s
}

// Covering returns the outputs that cover the file.
func (s Selection) Covering(file string) (outputs []string) {
	for end := len(file); end > 0; end = strings.LastIndexByte(file[:end], '/') {
		if s.plain[file[:end]] {
			outputs = append(outputs, file[:end])
		}
	}
	for _, glob := range s.Globs {
		if Covers(glob, file) {
			outputs = append(outputs, glob)
		}
	}
	return outputs
}

// Has reports whether some output covers the file.
func (s Selection) Has(file string) bool { return s.Covering(file) != nil }
