package plandiff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
)

// mostNamed keeps a refusal to a few lines.
const mostNamed = 5

// Summarize says in one sentence how a plan differs from an earlier one.
func Summarize(then, now Side) (string, error) {
	plans, runtimes, err := Describe([2]Side{then, now}, false)
	if err != nil {
		return "", err
	}
	var files, keys []Change
	for _, change := range Changes(plans[0], plans[1]) {
		if _, _, isFile := fileOf(change.Name); isFile {
			files = append(files, change)
		} else {
			keys = append(keys, change)
		}
	}
	for _, change := range Changes(runtimes[0], runtimes[1]) {
		change.Name = "runtime " + change.Name
		keys = append(keys, change)
	}
	return sentence(slices.Concat(files, keys)), nil
}

// SummarizeContexts is Summarize for the contexts in which two units ran.
func SummarizeContexts(then, now ledger.Context) string {
	var sides [2]Facts
	for i, context := range []ledger.Context{then, now} {
		guards := context.Guards
		context.Guards, sides[i] = nil, Facts{}
		_ = sides[i].addValue("", context) // it is stored as JSON
		for _, guard := range guards {
			_ = sides[i].addValue("guard."+guard.Name, guard)
		}
	}
	return sentence(Changes(sides[0], sides[1]))
}

func fileOf(name string) (input, path string, isFile bool) {
	rest, isInput := strings.CutPrefix(name, "inputs.")
	input, path, isFile = strings.Cut(rest, "/")
	return input, path, isInput && isFile
}

func sentence(changes []Change) string {
	var parts []string
	for _, change := range changes[:min(len(changes), mostNamed)] {
		parts = append(parts, change.words())
	}
	if more := len(changes) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return cmp.Or(strings.Join(parts, "; "), "its stored files differ")
}

func (c Change) words() string {
	what := c.Name
	input, path, isFile := fileOf(c.Name)
	_, library, isLibrary := strings.Cut(c.Name, usesPrefix)
	switch {
	case isLibrary:
		what, isFile = "the host's "+library, true
	case isFile && path == ".":
		what = "input " + input
	case isFile:
		what = fmt.Sprintf("%q in input %s", path, input)
	case strings.HasPrefix(c.Name, "spec.batches"):
		return "the cases differ in " + c.Name
	}
	switch {
	case isFile && c.A == "":
		return what + " is new"
	case isFile && c.B == "":
		return what + " is gone"
	case isFile && strings.HasPrefix(c.A, agePrefix):
		return what + " has another " + strings.TrimSpace(agePrefix)
	case isFile:
		return what + " has changed"
	}
	return fmt.Sprintf("%s was %.80s and is %.80s", what, cmp.Or(c.A, "absent"), cmp.Or(c.B, "absent"))
}
