// Package sql reads as much of a statement as says which values meet which columns. It checks no syntax.
package sql

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

// Verb is what a statement does.
type Verb string

// The verbs.
const (
	Select Verb = "select"
	Insert Verb = "insert"
	Update Verb = "update"
	Delete Verb = "delete"
	Create Verb = "create"
)

// Unknown is the name of a column that is computed.
const Unknown = "?"

const maxStatements = 32

// Statement is one statement about a table. Names are in lower case.
type Statement struct {
	Verb  Verb
	Table string
	// Columns are those that it selects, fills or creates; none for SELECT *.
	Columns []string
	// Stores are the values that it writes, and Tests those that it looks for with =.
	Stores, Tests []Value
}

// Value is what a statement gives a column.
type Value struct {
	// Column is empty in an INSERT that lists none.
	Column string
	// Text is the value as it is written.
	Text string
	// Name or Position says which parameter it is. Position is -1 for any other value.
	Name     string
	Position int
}

const table = "[\"`\\[]?([\\w.]+)[\"`\\]]?"

var (
	heads = map[Verb]func() *regexp.Regexp{
		Select: lazy.Regexp(`(?is)^select\s+(?:distinct\s+)?(.*?)\s+from\s+` + table),
		Insert: lazy.Regexp(`(?is)^(?:insert|replace)\s+(?:or\s+\w+\s+|ignore\s+)?into\s+` + table + `\s*(?:\(([^)]*)\))?\s*values\s*\(`),
		Update: lazy.Regexp(`(?is)^update\s+` + table + `\s+set\s`),
		Delete: lazy.Regexp(`(?is)^delete\s+from\s+` + table),
		Create: lazy.Regexp(`(?is)^create\s+table\s+(?:if\s+not\s+exists\s+)?` + table + `\s*\(`),
	}
	parameter = lazy.Regexp(`^'?(?:\?|%s|\$(\d+)|%\((\w+)\)s|:(\w+))'?$`)
	equality  = lazy.Regexp("(\\w+)[\"`]?\\s*=\\s*('[^']*'|\"[^\"]*\"|%\\(\\w+\\)s|[^\\s,;)]+)")
	where     = lazy.Regexp(`(?i)\swhere\s`)
	lastName  = lazy.Regexp("(\\w+|\\*)[\"`\\]]?$")
)

// Read returns the statements in a text that it understands.
func Read(text string) (statements []Statement) {
	for part := range strings.SplitSeq(text, ";") {
		part = strings.TrimSpace(part)
		verb := Verb(strings.ToLower(part[:min(len(part), len(Select))]))
		if verb == "replac" {
			verb = Insert
		}
		if heads[verb] == nil || len(statements) == maxStatements {
			continue
		}
		if head := heads[verb]().FindStringSubmatch(part); head != nil {
			statements = append(statements, read(verb, head, part))
		}
	}
	return statements
}

func read(verb Verb, head []string, text string) Statement {
	s, at := Statement{Verb: verb, Table: strings.ToLower(head[1])}, len(head[0])
	switch verb {
	case Select:
		s.Table = strings.ToLower(head[2])
		if s.Columns = names(head[1]); slices.Contains(s.Columns, "*") {
			s.Columns = nil
		}
	case Create:
		for _, item := range split(text[at:]) {
			if name, _, _ := strings.Cut(strings.Join(strings.Fields(item), " "), " "); name != "" {
				s.Columns = append(s.Columns, names(name)...)
			}
		}
	case Insert:
		s.Columns = names(head[2])
		for i, item := range split(text[at:]) {
			v := value(text, at, item)
			if i < len(s.Columns) {
				v.Column = s.Columns[i]
			}
			s.Stores, at = append(s.Stores, v), at+len(item)+1
		}
		return s
	}
	tests := len(text)
	if found := where().FindStringIndex(text); found != nil {
		tests = found[0]
	}
	for _, pair := range equality().FindAllStringSubmatchIndex(text, -1) {
		v := value(text, pair[4], text[pair[4]:pair[5]])
		v.Column = strings.ToLower(text[pair[2]:pair[3]])
		if pair[0] > tests {
			s.Tests = append(s.Tests, v)
		} else if verb == Update {
			s.Stores, s.Columns = append(s.Stores, v), append(s.Columns, v.Column)
		}
	}
	return s
}

// value reads what is written at an offset of a statement.
func value(statement string, at int, written string) Value {
	v := Value{Text: strings.TrimSpace(written), Position: -1}
	switch groups := parameter().FindStringSubmatch(v.Text); {
	case groups == nil:
	case groups[1] != "":
		number, _ := strconv.Atoi(groups[1]) // one that is too large names no parameter
		v.Position = number - 1
	case groups[2]+groups[3] != "":
		v.Name = groups[2] + groups[3]
	default:
		v.Position = strings.Count(statement[:at], "?") + strings.Count(statement[:at], "%s")
	}
	return v
}

// names returns the name under which each item of a list is known.
func names(list string) (found []string) {
	if strings.TrimSpace(list) == "" {
		return nil
	}
	for _, item := range split(list) {
		name := Unknown
		if groups := lastName().FindStringSubmatch(strings.TrimSpace(item)); groups != nil {
			name = strings.ToLower(groups[1])
		}
		found = append(found, name)
	}
	return found
}

// split parts a list at its own commas, up to the bracket that closes it.
func split(list string) (items []string) {
	depth, start, quoted := 0, 0, false
	for i := range len(list) {
		switch c := list[i]; {
		case c == '\'':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case c == ')' && depth == 0:
			return append(items, list[start:i])
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			items, start = append(items, list[start:i]), i+1
		}
	}
	return append(items, list[start:])
}
