package command

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/userfile"
)

// literal is a TOML string or number as it was typed, so 3.10 stays 3.10 and 1e-9 stays exact.
type literal struct{ text string }

func (l *literal) UnmarshalText(text []byte) error {
	l.text = string(text)
	return nil
}

// variable is what a {placeholder} stands for.
type variable struct {
	name, text string
	// optional marks one that a template need not use.
	optional, used bool
}

// values fills in one case or role. The first mistake is kept for finish to report.
type values struct {
	variables []variable
	// verbatim is set where there is no table, glob or matrix, and so no placeholder.
	verbatim bool
	// ignored names the columns that fill no key, and need no placeholder.
	ignored []string
	err     error
}

func (v *values) fail(format string, args ...any) {
	if v.err == nil {
		v.err = fmt.Errorf(format, args...)
	}
}

// take returns a variable's text, whatever the case of its name.
func (v *values) take(name string) (text string, found bool) {
	var match *variable
	for i := range v.variables {
		if x := &v.variables[i]; x.name == name {
			match = x
			break
		} else if match == nil && strings.EqualFold(x.name, name) {
			match = x
		}
	}
	if match == nil {
		return "", false
	}
	match.used = true
	return match.text, true
}

// took reports whether the variable's text has been used.
func (v *values) took(name string) bool {
	return slices.ContainsFunc(v.variables, func(x variable) bool { return x.used && strings.EqualFold(x.name, name) })
}

// column is take for a key that the case leaves out.
func (v *values) column(name string) (text string, found bool) {
	if v.ignores(name) {
		return "", false
	}
	return v.take(name)
}

func (v *values) ignores(name string) bool {
	return slices.ContainsFunc(v.ignored, func(ignored string) bool { return strings.EqualFold(ignored, name) })
}

func (v *values) fill(text string) string { return v.fillWith(text, nil) }

// fillPattern matches a value as text, unless the value is the whole pattern.
func (v *values) fillPattern(text string) string {
	if strings.LastIndexByte(text, '{') == 0 && strings.IndexByte(text, '}') == len(text)-1 {
		return v.fill(text)
	}
	return v.fillWith(text, regexp.QuoteMeta)
}

// fillWith replaces each {name}. {{name}} gives {name} itself, and braces around
// anything but a name stay, as in JSON or \d{3}. A value is never filled in again.
func (v *values) fillWith(text string, quote func(string) string) string {
	if v.verbatim || !strings.Contains(text, "{") {
		return text
	}
	out := make([]byte, 0, 128)
	for {
		before, after, closed := strings.Cut(text, "}")
		open := strings.LastIndexByte(before, '{')
		if !closed {
			return string(append(out, text...))
		}
		name, value := before[open+1:], text[max(open, 0):len(before)+1]
		switch before = before[:max(open, 0)]; {
		case open < 0:
		case isName(name) && strings.HasSuffix(before, "{") && strings.HasPrefix(after, "}"):
			before, after = before[:open-1], after[1:]
		default:
			value = v.resolve(name, quote)
		}
		if len(out)+len(before)+len(after) == 0 {
			return value
		}
		out, text = append(append(out, before...), value...), after
	}
}

func (v *values) resolve(name string, quote func(string) string) string {
	value, found := v.take(name)
	switch {
	case found && quote != nil:
		return quote(value)
	case found:
		return value
	case isName(name):
		v.fail("{%s} has no value: there are only %.200q; for the braces themselves, write {{%[1]s}}", name, v.names())
	}
	return "{" + name + "}"
}

func isName(text string) bool {
	for i, r := range text {
		if !unicode.IsLetter(r) && r != '_' && (i == 0 || !unicode.IsDigit(r) && !strings.ContainsRune(" .-", r)) {
			return false
		}
	}
	return text != ""
}

func (v *values) names() string {
	var names []string
	for _, x := range v.variables {
		names = append(names, x.name)
	}
	return strings.Join(names, ", ")
}

func (v *values) fillList(texts []string) []string {
	filled := slices.Clone(texts)
	for i, text := range filled {
		filled[i] = v.fill(text)
	}
	return filled
}

func (v *values) fillMap(texts map[string]string) map[string]string {
	filled := maps.Clone(texts)
	for name, text := range filled {
		filled[name] = v.fill(text)
	}
	return filled
}

// number is a literal's exact value in JSON's spelling, or "" if the literal is not set.
func (v *values) number(what string, l *literal) record.Number {
	if l == nil {
		return ""
	}
	text := v.fill(l.text)
	value := record.Number(strings.ReplaceAll(strings.TrimSpace(text), "_", "")).Rat()
	if value == nil || record.Exact(value).Rat() == nil {
		v.fail("%s is %.40q, not a number like 0.25 or 1e-6; use a decimal point and no other separator", what, text)
		return ""
	}
	return record.Exact(value)
}

// finish reports the first mistake. A variable that nothing used is one, since a
// misspelt column of expected outputs would otherwise let every case pass.
func (v *values) finish() error {
	for _, x := range v.variables {
		if !x.used && !x.optional && !v.ignores(x.name) {
			v.fail("nothing uses %.80[1]q: write {%.80[1]s} where it belongs; a table's column may instead have a name like %[2]q, or be listed in ignore",
				x.name, userfile.Nearest(x.name, columns))
		}
	}
	return v.err
}

// matrix maps parameters to their values.
type matrix map[string][]literal

// each visits every combination of the parameters, with the given variables
// before them. Parameters are in the order of their names, and the last varies fastest.
func (m matrix) each(given []variable, visit func(*values) error) error {
	if len(m) == 0 {
		return visit(&values{variables: given, verbatim: given == nil})
	}
	names, combinations := slices.Sorted(maps.Keys(m)), 1
	for _, name := range names {
		switch combinations *= len(m[name]); {
		case combinations == 0:
			return fmt.Errorf("the matrix gives %q no value", name)
		case combinations > maxCases:
			return fmt.Errorf("the matrix has more than the limit of %d combinations", maxCases)
		case slices.ContainsFunc(given, func(x variable) bool { return strings.EqualFold(x.name, name) }):
			return fmt.Errorf("the matrix has %q, which the table or glob gives too", name)
		}
	}
	for n := range combinations {
		variables := slices.Concat(given, make([]variable, len(names)))
		for i, name := range slices.Backward(names) {
			variables[len(given)+i] = variable{name: name, text: m[name][n%len(m[name])].text}
			n /= len(m[name])
		}
		if err := visit(&values{variables: variables}); err != nil {
			return err
		}
	}
	return nil
}

// describe names a combination, for a case that has no name of its own.
func (m matrix) describe(base string, v *values) string {
	var parts []string
	for _, x := range v.variables[len(v.variables)-len(m):] {
		parts = append(parts, x.name+"="+x.text)
	}
	if base == "" || parts == nil {
		return cmp.Or(base, strings.Join(parts, ","))
	}
	return base + "[" + strings.Join(parts, ",") + "]"
}

// fillOwn replaces only the placeholders that have a value here, and leaves the others for a case to fill.
func (v *values) fillOwn(text string) string {
	for i, x := range v.variables {
		if placeholder := "{" + x.name + "}"; strings.Contains(text, placeholder) {
			text, v.variables[i].used = strings.ReplaceAll(text, placeholder, x.text), true
		}
	}
	return text
}

// has reports whether a column gives the key a value.
func (v *values) has(name string) bool {
	text, found := v.column(name)
	return found && (text != "" || name == "stdout" || name == "stderr")
}
