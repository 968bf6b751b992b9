package claims

import (
	"slices"
	"strings"
	"unicode"

	"github.com/custody/custody/transports/lazy"
)

// sqlToken matches a comment, a quoted text or name, a number, a word, or any other character.
var sqlToken = lazy.Regexp(`(?s)--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|"(?:[^"]|"")*"|` + "`[^`]*`" +
	`|\[[^\]]*\]|\.?\d[\w.]*|[\pL_][\pL\pN_$]*|\S`)

// phrase is a run of SQL's tokens. Only SQLite parses SQL; this serves to read a
// few plain things off a query that SQLite has taken.
type phrase []string

func tokenize(sql string) phrase {
	return slices.DeleteFunc(sqlToken().FindAllString(sql, -1), func(token string) bool {
		return strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*")
	})
}

// withBlockComments closes each comment that only the end of its line closed.
func withBlockComments(sql string) string {
	if !strings.Contains(sql, "\n") {
		return sql
	}
	return sqlToken().ReplaceAllStringFunc(sql, func(token string) string {
		if comment, is := strings.CutPrefix(token, "--"); is {
			return "/*" + strings.ReplaceAll(comment, "*/", "* /") + " */"
		}
		return token
	})
}

func isAny(token string, words ...string) bool { return slices.Contains(words, strings.ToLower(token)) }

// split cuts the phrase at each of the words that stands outside parentheses.
func (p phrase) split(words ...string) (parts []phrase) {
	depth, start := 0, 0
	for i, token := range p {
		switch {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case depth == 0 && isAny(token, words...):
			parts, start = append(parts, p[start:i]), i+1
		}
	}
	return append(parts, p[start:])
}

func isLiteral(token string) bool {
	return strings.ContainsRune("'0123456789", rune(token[0])) || (token[0] == '.' && len(token) > 1)
}

func isName(token string) bool {
	return !isLiteral(token) && (len(token) > 1 || unicode.IsLetter(rune(token[0])))
}

func unquote(token string) string { return strings.Trim(token, "'\"`[]") }

// resultColumn is one item of a SELECT.
type resultColumn struct {
	expression phrase
	alias      string
}

// resultColumns returns the items of the outermost SELECT, and of each that a UNION adds.
func resultColumns(sql string) (columns []resultColumn) {
	for _, statement := range tokenize(sql).split("select")[1:] {
		list := statement.split("from", "where", "group", "order", "limit", "union", "except", "intersect", ";")[0]
		for _, item := range list.split(",") {
			column := resultColumn{expression: item}
			if last := len(item) - 1; last > 0 && isName(item[last]) && !isAny(item[last], "end", "null") {
				switch before := item[last-1]; {
				case isAny(before, "as"):
					column = resultColumn{item[:last-1], unquote(item[last])}
				case before == ")" || isLiteral(before) || (last == 1 && isName(before) && !isAny(before, "distinct", "all", "not")):
					column = resultColumn{item[:last], unquote(item[last])}
				}
			}
			columns = append(columns, column)
		}
	}
	return columns
}

// isConstant reports whether the expression names no column and counts no rows.
func (p phrase) isConstant() bool {
	for i, token := range p {
		called := i+1 < len(p) && p[i+1] == "("
		switch {
		case isAny(token, "count", "sum", "total", "over", "from") || (token == "*" && i == len(p)-1):
			return false
		case isName(token) && !called && !isAny(token, "distinct", "all", "select", "as", "real", "integer", "text", "null"):
			return false
		}
	}
	return true
}

func (p phrase) String() string {
	return strings.NewReplacer(" ( ", "(", "( ", "(", " )", ")", " ,", ",", " . ", ".").Replace(strings.Join(p, " "))
}

// evidenceNamed returns the only evidence that a `where` lets through, if it says
// so plainly: evidence = 'a', or evidence in ('a', 'b'), joined to the rest by AND.
func evidenceNamed(where string) (names []string, narrowed bool) {
	condition := tokenize(where)
	if len(condition.split("or", "case")) > 1 {
		return nil, false
	}
	for _, part := range condition.split("and") {
		if len(part) < 3 || !isAny(unquote(part[0]), "evidence") {
			continue
		}
		rest := slices.DeleteFunc(slices.Clone(part[1:]), func(token string) bool { return isAny(token, "=", "in", "(", ",", ")") })
		if slices.ContainsFunc(rest, func(token string) bool { return token[0] != '\'' }) || slices.Contains(part[3:], "=") {
			continue
		}
		for _, literal := range rest {
			names = append(names, unquote(literal))
		}
		return names, true
	}
	return nil, false
}

// textsComparedWith returns the texts that a column is plainly said to equal, or not to:
// role = 'a', role != 'a', role in ('a', 'b'). It returns none if the name is also an alias.
func (p phrase) textsComparedWith(column string) (texts []string) {
	at := func(i int) string {
		if i < 0 || i >= len(p) {
			return ";"
		}
		return p[i]
	}
	for i, token := range p {
		if isLiteral(token) || !isAny(unquote(token), column) || at(i-1) == "|" {
			continue
		}
		if isAny(at(i-1), "as", ")") || isLiteral(at(i-1)) {
			return nil
		}
		next, operator := i+1, ""
		for ; isAny(at(next), "=", "!", "<", ">", "is", "not", "in", "("); next++ {
			operator += at(next)
		}
		isList := isAny(operator, "in(", "notin(")
		if !isList && !isAny(operator, "=", "==", "!=", "<>", "is", "isnot") {
			continue
		}
		for ; at(next)[0] == '\'' && !isAny(at(next+1), "|", "collate"); next += 2 {
			texts = append(texts, unquote(at(next)))
			if !isList || at(next+1) != "," {
				break
			}
		}
	}
	return texts
}

var (
	columnLabels = map[string]string{"cpu_s": "CPU time (s)", "wall_s": "Wall time (s)", "limit_s": "Time limit (s)", "peak_bytes": "Peak memory (bytes)"}
	// statisticLabels are of functions whose result has the unit of their argument.
	statisticLabels = map[string]string{"avg": "mean", "median": "median", "geomean": "geometric mean", "min": "least", "max": "greatest", "sum": "total"}
)

// axisLabel says what the query gives in a column, with its unit where that is known.
func axisLabel(sql, alias string) string {
	for _, column := range resultColumns(sql) {
		if strings.EqualFold(column.alias, alias) {
			return column.expression.label()
		}
	}
	return alias
}

func (p phrase) label() string {
	switch {
	case len(p) == 1:
		name := strings.TrimPrefix(strings.TrimPrefix(unquote(p[0]), "metric."), "tag.")
		if label, known := columnLabels[strings.ToLower(name)]; known {
			return label
		}
		return name
	case len(p) == 3 && p[1] == ".":
		return p[2:].label()
	case len(p) == 4 && p[1] == "(" && statisticLabels[strings.ToLower(p[0])] != "":
		return p[2:3].label() + ", " + statisticLabels[strings.ToLower(p[0])]
	case len(p) == 6 && isAny(p[0], "max") && isLiteral(p[4]): // a floor, for a logarithmic axis
		return p[2:3].label()
	}
	return p.String()
}
