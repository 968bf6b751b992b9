package claims

import (
	"slices"
	"strings"

	"github.com/custody/custody/evidence/report"
	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/transports/lazy"
)

// rows are those that the query could see and, if it is a plain one, that pass its own WHERE.
func (a *answer) rows() (all []report.Selection) {
	where := a.Where
	if own := ownCondition(a.SQL); own != "" && where != "" {
		where = "(" + where + "\n) and (" + own + "\n)"
	} else if own != "" {
		where = own
	}
	for _, table := range a.tables {
		all = append(all, report.Selection{Table: table, Where: where})
	}
	return all
}

// ownCondition returns the WHERE of a query that has one SELECT from one table, unless it names a column of the result.
func ownCondition(sql string) string {
	tokens := tokenize(sql)
	from := slices.IndexFunc(tokens, func(token string) bool { return isAny(token, "from") })
	isSelect := func(token string) bool { return isAny(token, "select") }
	if from < 1 || from+3 >= len(tokens) || !isAny(tokens[from+2], "where") || slices.ContainsFunc(tokens[1:], isSelect) {
		return ""
	}
	condition := tokens[from+3:].split("group", "having", "window", "order", "limit", ";")[0]
	for _, column := range resultColumns(sql) {
		if column.alias != "" && slices.ContainsFunc(condition, func(token string) bool { return strings.EqualFold(unquote(token), column.alias) }) {
			return ""
		}
	}
	// Tokens split operators such as >=, so the text is taken as it was written.
	places := slices.DeleteFunc(sqlToken().FindAllStringIndex(sql, -1), func(at []int) bool { return len(tokenize(sql[at[0]:at[1]])) == 0 })
	return sql[places[from+3][0]:places[from+2+len(condition)][1]]
}

// ownColumn returns the table's column that a column of the result plainly is, or "".
func ownColumn(sql, name string) string {
	tokens := tokenize(sql)
	for _, column := range resultColumns(sql) {
		e := column.expression
		if len(e) > 1 && isAny(e[0], "distinct") {
			e = e[1:]
		}
		if len(e) == 3 && e[1] == "." {
			e = e[2:]
		}
		if len(e) != 1 || !isName(e[0]) {
			continue
		}
		own := unquote(e[0])
		if called := strings.EqualFold(column.alias, name) || (column.alias == "" && strings.EqualFold(own, name)); called && !tokens.defines(own) {
			return own
		}
	}
	return ""
}

// defines reports whether the name is an alias anywhere, and so perhaps no table's column.
func (p phrase) defines(name string) bool {
	for i := 1; i < len(p); i++ {
		if isName(p[i]) && strings.EqualFold(unquote(p[i]), name) && (isAny(p[i-1], "as", ")", "end") || isLiteral(p[i-1])) {
			return true
		}
	}
	return false
}

func isCompound(sql string) bool {
	return slices.ContainsFunc(tokenize(sql), func(token string) bool { return isAny(token, "union") })
}

var (
	weaknessMetric = lazy.Regexp(`^(CWE\d+)\.(.+)$`)
	variantMetric  = lazy.Regexp(`^(bad|good)(?:_(flagged|on_target|off_target)|\.(.+))$`)
	quantityMetric = lazy.Regexp(`^(?:case\.(.+)\.)?([^.]+)\.(count|sum|mean|median|mad|min|max|missing|unreadable)$`)
	pairClasses    = []string{check.BothPass, check.Expected, check.Unexpected, check.BothFail, check.Unobserved}
	// measuredByObserver are the quantities of which only runs that passed have a value.
	measuredByObserver = []string{"elapsed_ns", "cpu_ns", "peak_bytes"}
)

// rowsOf says, as a query would, which rows a metric of the receipt is of. What it cannot tell leaves all of them.
func (e *Evidence) rowsOf(metric string) []report.Selection {
	conditions, table := []string{"evidence = " + sqlText(e.Name)}, "runs"
	switch {
	case strings.HasPrefix(metric, "left_out"):
		return nil // those were never run
	case e.isAudit():
		table, conditions = "findings", append(conditions, findingsOf(metric)...)
	default:
		scope, rest := e.scopeOf(metric)
		conditions = slices.Concat(conditions, scope, runsOf(rest))
		if rest == "superseded" {
			table = "attempts"
		}
	}
	return []report.Selection{{Table: table, Where: strings.Join(conditions, " and ")}}
}

func findingsOf(metric string) []string {
	switch {
	case slices.Contains(audit.Statuses, audit.Status(metric)):
		return []string{"status = " + sqlText(metric)}
	case metric == "reportable":
		return []string{"reportable"}
	}
	return nil
}

// scopeOf takes the role, the tool and the weakness off the start of a metric's name. Each may hold dots, so the longest that the receipt knows is taken.
func (e *Evidence) scopeOf(metric string) (conditions []string, rest string) {
	rest = metric
	if column, _, _ := strings.Cut(metric, "."); column == "role" || column == "tool" {
		for end := strings.LastIndex(metric, "."); end > len(column); end = strings.LastIndex(metric[:end], ".") {
			if name := metric[len(column)+1 : end]; e.Metrics[metric[:end]+".observations"] != "" && !weaknessEnds().MatchString(name) {
				conditions, rest = []string{column + " = " + sqlText(name)}, metric[end+1:]
				break
			}
		}
	}
	if match := weaknessMetric().FindStringSubmatch(rest); match != nil {
		conditions, rest = append(conditions, "cwe = "+sqlText(match[1])), match[2]
	}
	return conditions, rest
}

var weaknessEnds = lazy.Regexp(`\.CWE\d+$`)

func runsOf(metric string) []string {
	switch {
	case runStatuses[metric]:
		return []string{"status = " + sqlText(metric)}
	case slices.Contains(pairClasses, metric):
		return []string{"class = " + sqlText(metric)}
	case metric == "superseded":
		return []string{"superseded"}
	}
	if match := variantMetric().FindStringSubmatch(metric); match != nil {
		conditions := []string{"(role = '" + match[1] + "' or role glob '*." + match[1] + "')", "not passed and not broken"}
		switch {
		case match[3] != "":
			return append(conditions, "reason = "+sqlText(match[3]))
		case match[2] == "on_target":
			return append(conditions, "on_target > 0")
		case match[2] == "off_target":
			return append(conditions, "on_target = 0")
		}
		return conditions
	}
	if match := quantityMetric().FindStringSubmatch(metric); match != nil {
		return runsMeasured(match[1], match[2], match[3])
	}
	return nil
}

func runsMeasured(caseName, quantity, statistic string) (conditions []string) {
	if caseName != "" {
		conditions = []string{"case_name = " + sqlText(caseName)}
	}
	column := `"metric.` + quantity + `"`
	switch {
	case slices.Contains(measuredByObserver, quantity):
		return append(conditions, "passed")
	case statistic == "unreadable":
		return append(conditions, "instr(',' || unreadable || ',', "+sqlText(","+quantity+",")+")")
	case statistic == "missing":
		return append(conditions, column+" is null")
	}
	return append(conditions, column+" is not null")
}

func sqlText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
