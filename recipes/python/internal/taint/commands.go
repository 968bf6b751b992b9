package taint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

// This file finds the parts of a command that are run.

var (
	interpreter = lazy.Regexp(`(?i)(^|[/\\])((ba|da|z|k|c|tc|fi|s)?sh|su|cmd|powershell|pwsh|python[\d.]*|perl|ruby|node)(\.exe)?$`)
	scriptFlag  = lazy.Regexp(`(?i)^(-[a-z]*c|/[ck]|-e|-command)$`)
)

// flattened gives execv(path, args) and execl(path, *args) the same shape.
func flattened(args []*value) box {
	var b box
	for _, arg := range args {
		if arg.is(sequence) {
			b = b.extended(arg)
		} else {
			b = b.appended(arg)
		}
	}
	return b
}

// executable returns the part of an argument vector that names the program.
func (f *frame) executable(argv *value) *value {
	first := argv.firstItem()
	if fixed, _, _ := strings.Cut(f.outline(first), inputPart); strings.Contains(fixed, " ") {
		return nil
	}
	return first
}

// script returns what an argument vector hands to an interpreter as code, as in sh -c; nil if it does no such thing.
func (f *frame) script(argv *value) *value {
	if !argv.is(sequence) {
		return nil
	}
	mayBe := func(v *value, pattern *regexp.Regexp) bool {
		return slices.ContainsFunc(v.strings(), pattern.MatchString)
	}
	parts := slices.Clip(argv.box.items)
	if rest := argv.box.rest; rest != nil {
		parts = append(parts, rest, rest, rest)
	}
	start := slices.IndexFunc(parts, func(v *value) bool { return mayBe(v, interpreter()) || v.name.String() == "sys.executable" })
	if start < 0 {
		return nil
	}
	var code *value
	for i := start + 1; i+1 < len(parts); i++ {
		// ssh hands the words after the host to a shell.
		if mayBe(parts[i], scriptFlag()) || parts[start].constant == "ssh" && strings.Contains(parts[i+1].text, " ") {
			code = join(code, parts[i+1])
		}
	}
	return code
}

// words evaluates the splitting of a command line: input after the first word does not choose the program.
func (f *frame) words(line *value) *value {
	fixed, _, _ := strings.Cut(f.outline(line), inputPart)
	b := box{rest: f.derived(line, "(words)")}
	words := strings.Fields(fixed)
	for _, word := range words[:min(len(words), 4)] {
		if strings.ContainsAny(word, otherPart+anyEnding) {
			b.items = append(b.items, unknown)
		} else {
			b.items = append(b.items, constantOf(word))
		}
	}
	if len(b.items) > 0 && !strings.HasSuffix(fixed, " ") && len(words) == len(b.items) {
		b.items = b.items[:len(b.items)-1] // the input continues the last word
	}
	return boxed(b)
}
