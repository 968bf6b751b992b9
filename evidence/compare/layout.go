package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/query"
)

// layout says, as SQL, what is compared with what.
type layout struct {
	side string
	// parts are the labels that together name a row's part.
	parts []string
	// by is the column of Options.By, or "".
	by       string
	baseline string
}

func (c *comparer) layOut() error {
	names := c.db.Names()
	c.side, c.baseline = "role", c.opts.Baseline
	choices := slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.roles...))))
	ownerOfBaseline := slices.IndexFunc(c.roles, func(roles []string) bool { return slices.Contains(roles, c.baseline) })
	switch {
	case len(names) == 1:
	case ownerOfBaseline >= 0 && !slices.Contains(names, c.baseline):
		c.side, c.baseline = "evidence || '/' || role", names[ownerOfBaseline]+"/"+c.baseline
	case len(choices) == len(slices.Concat(c.roles...)):
		// No role is in two trials, so they can only be compared with each other.
		c.side = "evidence || '/' || role"
		if i := slices.Index(names, c.baseline); i >= 0 {
			c.baseline = names[i] + "/" + c.roles[i][0]
		}
	default:
		c.side, c.parts = "evidence", []string{"role"}
	}
	if len(names) > 1 {
		choices = append(choices, names...)
	}
	if c.opts.Baseline != "" && !slices.Contains(choices, c.opts.Baseline) {
		return fmt.Errorf("--baseline %s is none of %s", c.opts.Baseline, strings.Join(choices, ", "))
	}
	if c.opts.By == "" {
		return nil
	}
	column, err := c.resolve(c.opts.By)
	if err != nil {
		return fmt.Errorf("--by: %w", err)
	}
	c.by = query.Spell(column)
	c.parts = append(c.parts, fmt.Sprintf("%s || coalesce(%s, '(none)')", literal(c.opts.By+" = "), c.by))
	return nil
}

func joined(labels []string) string {
	if len(labels) == 0 {
		return "''"
	}
	return strings.Join(labels, " || ', ' || ")
}

// source is where one column's values come from.
type source struct {
	column string
	// points selects part, side, case_name, repetition, x and position.
	points string
	// noun is what a case is, in the plural.
	noun string
	// byRepetition takes repetitions, not cases, as what is independent.
	byRepetition bool
	// derived points take work to find, and so are kept for the length of a query.
	derived bool
}

func (c *comparer) ofRuns(column string) source {
	points := fmt.Sprintf("select %s as part, %s as side, case_name, repetition, %s as x,\n    status, reason, passed, broken, limit_s, _rowid_ as position\n  from runs",
		joined(c.parts), c.side, query.Spell(column))
	return source{column: column, points: points, noun: "cases", byRepetition: c.cases < fewestToDismiss && c.repetitions > c.cases}
}

// The queries are written so that a million cases take seconds. They group the points where they lie, since the table
// runs gives its rows in any order at little cost, and they have no window over them, which would sort and copy them all.
// A cross join keeps the points in the outer loop, and so in that order. A pair "in" a list is only ever a condition:
// as a value, or under "not", SQLite would read the whole list to tell false from NULL.
const preludeSQL = `with points as {storage} (
  {points}
), sides as materialized (
  select part, side, min(position) as place, count(*) over (partition by part) as sides,
    first_value(side) over (partition by part order by side != {baseline}, min(position)) as baseline
  from points group by part, side having {admitted}
)`

// prelude begins each query with its points, and the sides for which an aggregate of them holds.
func (c *comparer) prelude(from source, admitted string) string {
	storage := "not materialized"
	if from.derived {
		storage = "materialized"
	}
	return fill(preludeSQL, "{storage}", storage, "{points}", from.points, "{baseline}", literal(c.baseline), "{admitted}", admitted)
}

// noteRefused names the sides that prelude does not admit. To keep them would leave no case to compare.
func (c *comparer) noteRefused(from source, admitted, why string) error {
	rows, err := c.ask(c.prelude(from, "not "+admitted) + " select part, side from sides order by place")
	var names []string
	for _, r := range rows {
		name := r.text("side")
		if part := r.text("part"); part != "" {
			name += " (" + part + ")"
		}
		names = append(names, name)
	}
	if len(names) > 0 {
		c.note("Left out of %s, since %s: %s.", from.column, why, strings.Join(names, ", "))
	}
	return err
}
