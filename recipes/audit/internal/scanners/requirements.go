package scanners

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"deps.dev/util/pypi"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/transports/lazy"
)

var (
	comment = lazy.Regexp(`(^|\s)#.*`)
	// located matches a requirement that is a path or a URL, with or without a name.
	located = lazy.Regexp(`^[^;]*(@|://|[/\\])|^\.|^[^;=]*\.(whl|zip|tar\.gz)(\s|;|$)`)
	// credentialed matches a URL with a part that may be a credential, and that masking may have missed.
	credentialed = lazy.Regexp(`://[^\s/]*@|://\S*\?`)
	specifier    = lazy.Regexp(`^(===|==|~=|>=|<=|!=|>|<)\s*(\S+)$`)
)

func (r *reader) readRequirements(name, text string) {
	if !credentialed().MatchString(text) {
		r.Sources = append(r.Sources, judge.Source{Path: name, Text: text})
	}
	for number, line := range logicalLines(text) {
		words := strings.Fields(line)
		first := slices.IndexFunc(append(words, "-"), isOption)
		r.readOptions(name, number, words[first:])
		requirement := strings.Join(words[:first], " ")
		if requirement == "" {
			continue
		}
		record, ok := parseRequirement(requirement)
		if !ok {
			r.skip(name, "line %d is neither a requirement nor an option", number)
			continue
		}
		record.File, record.Line = name, number
		r.Requirements = append(r.Requirements, record)
	}
}

// logicalLines joins continued lines and drops comments, as pip does. Each comes with the number of its first line.
func logicalLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var joined strings.Builder
		first := 1
		for i, line := range strings.Split(text+"\n", "\n") {
			if strings.HasPrefix(strings.TrimSpace(line), "#") {
				line = ""
			}
			line, continued := strings.CutSuffix(line, `\`)
			if joined.WriteString(line); continued {
				continue
			}
			if !yield(first, strings.TrimSpace(comment().ReplaceAllString(joined.String(), ""))) {
				return
			}
			joined.Reset()
			first = i + 2
		}
	}
}

func isOption(word string) bool { return strings.HasPrefix(word, "-") }

// readOptions takes a value in any of pip's forms: -xV, -x V, --name=V and --name V.
func (r *reader) readOptions(file string, line int, words []string) {
	for i, word := range words {
		if !isOption(word) {
			continue
		}
		name, value, _ := strings.Cut(word, "=")
		if len(word) > 2 && word[1] != '-' {
			name, value = word[:2], word[2:]
		}
		if value == "" && i+1 < len(words) && !isOption(words[i+1]) {
			value = words[i+1]
		}
		r.readOption(file, line, name, strings.Trim(value, `"'`))
	}
}

// readOption takes any option that is not known to be harmless, an abbreviated one included, as a doubt.
func (r *reader) readOption(file string, line int, name, value string) {
	doubt := func(what string) { r.Doubts = append(r.Doubts, fmt.Sprintf("%s:%d %s", file, line, what)) }
	switch name {
	case "--hash", "--require-hashes", "--pre", "--prefer-binary", "--only-binary", "--no-binary":
	case "-e", "--editable":
		r.Requirements = append(r.Requirements, judge.Requirement{File: file, Line: line, Origin: "an editable source"})
	case "-i", "--index-url", "--extra-index-url":
		if index, ok := Index(value); ok {
			r.Indexes = append(r.Indexes, index)
		} else {
			doubt("names an index that is no HTTP URL")
		}
	case "-r", "--requirement", "-c", "--constraint":
		included := path.Join(path.Dir(file), value)
		if _, held := r.texts[included]; held && !path.IsAbs(value) {
			r.enqueue(included)
		} else {
			doubt("includes a file from outside the snapshot")
			r.skip(file, "line %d includes a file from outside the snapshot, which was not read", line)
		}
	default:
		doubt(fmt.Sprintf("has the option %.40q", name))
	}
}

func parseRequirement(text string) (judge.Requirement, bool) {
	if located().MatchString(text) {
		return judge.Requirement{Origin: "a path or URL"}, true
	}
	dependency, err := pypi.ParseDependency(text)
	record := judge.Requirement{Package: dependency.Name}
	// The library drops the characters that a name may not have, so the name is checked as it was written.
	written, _, _ := strings.Cut(strings.Map(endsName, text), " ")
	if err != nil || !packageName().MatchString(written) {
		return record, false
	}
	for part := range strings.SplitSeq(dependency.Constraint, ",") {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		match := specifier().FindStringSubmatch(part)
		if match == nil {
			return record, false
		}
		named, wild := strings.CutSuffix(match[2], ".*")
		switch operator := match[1]; {
		case !IsRelease(written, named):
			return record, false
		case record.Pinned || operator == "!=" || operator[0] == '<':
		default:
			record.Version, record.Pinned = named, !wild && operator[0] == '='
		}
	}
	return record, true
}

func endsName(r rune) rune {
	if strings.ContainsRune("\t[(;<=!~>", r) {
		return ' '
	}
	return r
}
