package command

import (
	"cmp"
	"fmt"
	"maps"
)

// expectation is the expect table of a case or a role.
type expectation struct {
	// Exit is one code, or a list of them.
	Exit          any                        `toml:"exit"`
	Stdout        *string                    `toml:"stdout"`
	StdoutFile    *string                    `toml:"stdout_file"`
	StdoutMatches *string                    `toml:"stdout_matches"`
	Stderr        *string                    `toml:"stderr"`
	StderrMatches *string                    `toml:"stderr_matches"`
	JUnit         string                     `toml:"junit"`
	Tolerance     *tolerance                 `toml:"tolerance"`
	Files         map[string]fileExpectation `toml:"files"`
	Metrics       map[string]bounds          `toml:"metrics"`

	// rolesTolerance says that the tolerance is meant for every case, also those with no text to compare.
	rolesTolerance bool
}

type tolerance struct {
	Absolute *literal `toml:"absolute"`
	Relative *literal `toml:"relative"`
}

type fileExpectation struct {
	Equals     *string `toml:"equals"`
	EqualsFile string  `toml:"equals_file"`
	Matches    string  `toml:"matches"`
	SHA256     string  `toml:"sha256"`
}

type bounds struct {
	Min *literal `toml:"min"`
	Max *literal `toml:"max"`
}

// exitText spells the exit codes as a table's cell would, or is nil.
func (e *expectation) exitText() *string {
	if e.Exit == nil {
		return nil
	}
	return new(fmt.Sprint(e.Exit))
}

// over is the case's expectation with the role's keys where neither it nor a column has one.
func (e expectation) over(role *expectation, v *values) expectation {
	if e.Exit == nil && role.Exit != nil && !v.has("exit") {
		e.Exit = role.Exit
	}
	if (role.Stdout != nil || role.StdoutFile != nil) && e.Stdout == nil && e.StdoutFile == nil && !v.has("stdout") && !v.has("stdout_file") {
		e.Stdout, e.StdoutFile = role.Stdout, role.StdoutFile
	}
	inherit := func(key string, own, roles *string) *string {
		if own != nil || roles == nil || v.has(key) {
			return own
		}
		return roles
	}
	e.Stderr = inherit("stderr", e.Stderr, role.Stderr)
	e.StdoutMatches = inherit("stdout_matches", e.StdoutMatches, role.StdoutMatches)
	e.StderrMatches = inherit("stderr_matches", e.StderrMatches, role.StderrMatches)
	e.rolesTolerance = e.Tolerance == nil
	e.JUnit, e.Tolerance = cmp.Or(e.JUnit, role.JUnit), cmp.Or(e.Tolerance, role.Tolerance)
	e.Files, e.Metrics = merged(role.Files, e.Files, fileExpectation.over), merged(role.Metrics, e.Metrics, bounds.over)
	return e
}

func (f fileExpectation) over(role fileExpectation) fileExpectation {
	if f.Equals == nil && f.EqualsFile == "" && f.SHA256 == "" { // each of them gives the whole content
		f.Equals, f.EqualsFile, f.SHA256 = role.Equals, role.EqualsFile, role.SHA256
	}
	f.Matches = cmp.Or(f.Matches, role.Matches)
	return f
}

func (b bounds) over(role bounds) bounds {
	return bounds{cmp.Or(b.Min, role.Min), cmp.Or(b.Max, role.Max)}
}

// merged goes into the tables that both have, so that a case's min does not drop its role's max.
func merged[V any](roles, own map[string]V, over func(own, role V) V) map[string]V {
	if len(roles) == 0 {
		return own
	}
	all := maps.Clone(roles)
	for name, table := range own {
		all[name] = over(table, roles[name])
	}
	return all
}

// mapText is a copy in which every text has gone through change.
func (e expectation) mapText(change func(string) string) expectation {
	text := func(t *string) *string {
		if t == nil {
			return nil
		}
		return new(change(*t))
	}
	number := func(l *literal) *literal {
		if l == nil {
			return nil
		}
		return &literal{change(l.text)}
	}
	changed := expectation{
		Stdout: text(e.Stdout), StdoutFile: text(e.StdoutFile), StdoutMatches: text(e.StdoutMatches),
		Stderr: text(e.Stderr), StderrMatches: text(e.StderrMatches), JUnit: change(e.JUnit),
		Files: map[string]fileExpectation{}, Metrics: map[string]bounds{},
	}
	if e.Exit != nil {
		changed.Exit = change(*e.exitText())
	}
	if e.Tolerance != nil {
		changed.Tolerance = &tolerance{number(e.Tolerance.Absolute), number(e.Tolerance.Relative)}
	}
	for name, file := range e.Files {
		changed.Files[change(name)] = fileExpectation{text(file.Equals), change(file.EqualsFile), change(file.Matches), change(file.SHA256)}
	}
	for name, bound := range e.Metrics {
		changed.Metrics[name] = bounds{number(bound.Min), number(bound.Max)}
	}
	return changed
}
