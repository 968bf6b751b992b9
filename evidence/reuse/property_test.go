//go:build linux

package reuse_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// experiment is a recipe and its files. Every part of it shows in some row's output or verdict.
type experiment struct {
	roles, cases []string
	// values holds a digit for each thing that can be edited.
	values map[string]int
}

var edits = []string{"command", "role env", "case env", "argument", "stdin", "limit", "input", "shared", "task", "tool", "expect", "role expect", "tag", "metric", "role", "case"}

func (e *experiment) write(l lab) string {
	v := e.values
	recipe := fmt.Sprintf(`batch = 2
limits.output = "%s"
metric = [{ name = "m", pattern = '%s' }]
[inputs]
tasks = { path = "tasks", per_case = true }
shared = { path = "shared-%d" }
`, []string{"1KiB", "16B"}[v["limit"]%2], []string{`task (\d)`, `shared (\d)`}[v["metric"]%2], v["input"])
	l.write(fmt.Sprintf("shared-%d/file", v["input"]), fmt.Sprintf("shared %d %d\n", v["shared"], v["input"]))
	for _, role := range e.roles {
		recipe += fmt.Sprintf(`[[role]]
name = %q
run = ["%s", "-c", 'echo %d $R $C $1 ${BASH:+bash}; cat - $0 /inputs/shared/file; exit 1']
env.R = "%d"
expect.exit = [%d, 7]
`, role, []string{"dash", "bash"}[v["tool"+role]%2], v["command"+role], v["role env"+role], v["role expect"+role]%2)
	}
	for _, name := range e.cases {
		l.write("tasks/"+name, fmt.Sprintf("task %d\n", v["task"+name]))
		recipe += fmt.Sprintf(`[[case]]
name = %q
args = ["/inputs/tasks/%[1]s", "%d"]
env.C = "%d"
stdin = "%d"
expect.stdout_matches = "task %d"
tags.t = "%d"
`, name, v["argument"+name], v["case env"+name], v["stdin"+name], v["expect"+name], v["tag"+name])
	}
	return recipe
}

func (e *experiment) edit(what string, random *rand.Rand) {
	toggle := func(names []string, name string) []string {
		if at := slices.Index(names, name); at >= 0 && len(names) > 1 {
			return slices.Delete(names, at, at+1)
		} else if at >= 0 {
			return names
		}
		return slices.Insert(names, random.IntN(len(names)+1), name)
	}
	switch what {
	case "role":
		e.roles = toggle(e.roles, fmt.Sprint("r", random.IntN(3)))
	case "case":
		e.cases = toggle(e.cases, fmt.Sprint("c", random.IntN(5)))
	default:
		for _, key := range []string{what, what + e.roles[random.IntN(len(e.roles))], what + e.cases[random.IntN(len(e.cases))]} {
			e.values[key] = 1 - e.values[key] // so that later edits undo earlier ones too
		}
	}
}

func TestReuseGivesWhatAFreshRunGives(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			l, random := lab{t, t.TempDir()}, rand.New(rand.NewPCG(seed, 0))
			e := &experiment{roles: []string{"r0", "r1"}, cases: []string{"c0", "c1", "c2"}, values: map[string]int{}}
			last, saved := l.run(e.write(l), nil), 0
			for _, i := range random.Perm(len(edits)) {
				e.edit(edits[i], random)
				if random.IntN(3) == 0 {
					e.edit(edits[random.IntN(len(edits))], random)
				}
				recipe := e.write(l)
				fresh := l.run(recipe, nil)
				last = l.run(recipe, last)
				if saved += fresh.Executed - last.Executed; !slices.Equal(l.rows(last, false), l.rows(fresh, false)) {
					t.Fatalf("after editing the %s: reuse gives\n%q\nand a fresh run\n%q", edits[i], l.rows(last, false), l.rows(fresh, false))
				}
				if edits[i] == "limit" {
					e.values["limit"] = 0 // or every later output would be cut short
				}
			}
			if saved <= 0 {
				t.Error("nothing was reused")
			}
		})
	}
}
