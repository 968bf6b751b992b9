package engine

import (
	"slices"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

// token matches a comment, a quoted string or name, a word, or any other character.
var token = lazy.Regexp(`(?s)--[^\n]*|/\*.*?(?:\*/|$)|(?:'[^']*')+|(?:"[^"]*")+|(?:` + "`[^`]*`" + `)+|\[[^\]]*\]|[\w$\x{80}-\x{10FFFF}]+|\S`)

// tokens splits SQL, in lower case and without its comments.
func tokens(sql string) []string {
	all := token().FindAllString(Fold(strings.TrimPrefix(sql, "\ufeff")), -1)
	return slices.DeleteFunc(all, func(t string) bool { return strings.HasPrefix(t, "--") || strings.HasPrefix(t, "/*") })
}

// Fold lowers the case of ASCII letters, the only ones whose case SQLite ignores in a name.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

func startsWithExplain(sql string) bool {
	all := tokens(sql)
	first := slices.IndexFunc(all, func(t string) bool { return t != ";" })
	return first >= 0 && all[first] == "explain"
}

// Star is among the Mentions of SQL that may read columns without naming them.
const Star = "*"

// Mentions holds, folded, every name by which SQL could mean a table or a column,
// and some more. It tells what to load before the columns are known.
func Mentions(sql string) map[string]bool {
	mentions := map[string]bool{}
	all := tokens(sql)
	for i, t := range all {
		switch quote := t[:1]; {
		case t == Star:
			if i > 0 && slices.Contains([]string{"select", "distinct", "all", ",", "."}, all[i-1]) {
				mentions[Star] = true
			}
		case t == "natural":
			mentions[Star] = true
		case t == "stderr" && i+1 < len(all) && all[i+1] == "(":
			// This is the statistic, not the stream.
		case len(t) > 1 && strings.ContainsAny(quote, "'\"`["):
			mentions[strings.ReplaceAll(t[1:len(t)-1], quote+quote, quote)] = true
		default:
			mentions[t] = true
		}
	}
	return mentions
}

var plainName = lazy.Regexp(`^[A-Za-z_]\w*$`)

// Spell is a column's name as one types it in SQL.
func Spell(name string) string {
	if plainName().MatchString(name) && name != "group" {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
