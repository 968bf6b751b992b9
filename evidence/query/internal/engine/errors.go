package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/ncruces/go-sqlite3"

	"github.com/custody/custody/transports/lazy"
)

// NameError is a table, column or function that does not exist.
type NameError struct {
	Kind, Name string
	// Hint gives the nearest right name, or why there is none.
	Hint string
}

func (e *NameError) Error() string { return fmt.Sprintf("no such %s: %s; %s", e.Kind, e.Name, e.Hint) }

// SQLite tells which name it misses only in its message.
var (
	missingName    = lazy.Regexp(`(?s)^no such (table|column|function): (?:"(.*)" - should this be a string.*|(.*))$`)
	missingJoinKey = lazy.Regexp(`(?s)^cannot join using column (.*) - column not present in both tables$`)
)

// explain turns SQLite's error into one that says what to do.
func (s *session) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case s.failure != nil:
		return s.failure
	case errors.Is(err, sqlite3.INTERRUPT):
		return s.budget.spend(0)
	case errors.Is(err, sqlite3.TOOBIG):
		return &LimitError{"size", fmt.Sprintf("%d MiB in one value", MaxValueBytes>>20)}
	}
	message := strings.TrimPrefix(err.Error(), sqlite3.ERROR.Error()+": ")
	if match := missingName().FindStringSubmatch(message); match != nil {
		return s.missing(match[1], match[2]+match[3], match[2] != "")
	}
	if match := missingJoinKey().FindStringSubmatch(message); match != nil && !slices.Contains(s.columnNames(), match[1]) {
		return s.missing("column", match[1], false)
	}
	if strings.HasSuffix(message, "may not be modified") {
		return errNotSelect
	}
	return errors.New(message)
}

func (s *session) missing(kind, name string, quoted bool) error {
	switch kind {
	case "function":
		return checkFunction(Fold(name))
	case "table":
		var names []string
		for _, table := range s.tables {
			names = append(names, table.Name)
		}
		return &NameError{kind, name, fmt.Sprintf("the nearest is %s, of %s", Nearest(name, names), strings.Join(names, ", "))}
	}
	hint := s.hintForColumn(name)
	if quoted {
		hint += ", and text goes in single quotes"
	}
	return &NameError{kind, name, hint}
}

// columnNames lists the columns of the tables that the statement has reached, or else of all.
func (s *session) columnNames() []string {
	var reached, all []string
	for _, table := range s.tables {
		for _, column := range table.Columns {
			all = append(all, column.Name)
			if table.connected {
				reached = append(reached, column.Name)
			}
		}
	}
	if reached == nil {
		return all
	}
	return reached
}

// Variant is how columns are told apart whose names differ only in case.
func Variant(name string, n int) string { return fmt.Sprintf("%s:%d", name, n) }

var variantEnd = lazy.Regexp(`:\d+$`)

// WithoutVariant undoes Variant.
func WithoutVariant(name string) string { return variantEnd().ReplaceAllString(name, "") }

func (s *session) hintForColumn(name string) string {
	names, folded := s.columnNames(), Fold(name)
	var meant []string
	for _, other := range names {
		full := WithoutVariant(Fold(other))
		if _, bare, _ := strings.Cut(full, "."); (bare == folded || full == folded) && !slices.Contains(meant, Spell(other)) {
			meant = append(meant, Spell(other))
		}
	}
	if len(meant) > 0 && meant[0] != name {
		return "write " + strings.Join(meant, " or ")
	}
	if table, column, qualified := strings.Cut(name, "."); qualified && table != "metric" && table != "tag" {
		name = column
	}
	for _, table := range s.tables {
		if !table.connected && slices.ContainsFunc(table.Columns, func(c Column) bool { return Fold(c.Name) == Fold(name) }) {
			return "it is a column of " + table.Name
		}
	}
	if len(names) == 0 {
		return "there are no tables"
	}
	return "the nearest is " + Spell(Nearest(name, names))
}

// Nearest is the first of the names that is most like name. A shared beginning counts in its favour.
func Nearest(name string, names []string) string {
	name = Fold(name[:min(len(name), 200)])
	distance := func(other string) float64 {
		other = Fold(other[:min(len(other), 200)])
		shared := 0
		for shared < min(len(name), len(other), 4) && name[shared] == other[shared] {
			shared++
		}
		return float64(levenshtein.ComputeDistance(name, other)) / float64(max(len(name), len(other), 1)*(4+shared))
	}
	best := names[0]
	for _, other := range names[1:] {
		if distance(other) < distance(best) {
			best = other
		}
	}
	return best
}
