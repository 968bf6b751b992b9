//go:build linux

package reuse_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/custody/custody/evidence/reuse"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
)

// tb is what testing.T and rapid.T share.
type tb interface {
	Helper()
	Context() context.Context
	Fatal(...any)
	Errorf(string, ...any)
}

// lab is a folder with a recipe, its inputs and a ledger.
type lab struct {
	tb
	dir string
}

func (l lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l lab) write(name, text string) {
	l.Helper()
	path := filepath.Join(l.dir, name)
	l.must(os.MkdirAll(filepath.Dir(path), 0o755))
	l.must(os.WriteFile(path, []byte(text), 0o644))
}

func (l lab) options() recipes.Options {
	opts := recipes.Options{Cache: filepath.Join(l.dir, "cache")}
	opts.Ledger = ledger.At(filepath.Join(l.dir, ".custody"))
	return opts
}

func (l lab) try(body string, opts recipes.Options) (*replay.Result, error) {
	l.write("recipe.toml", "schema = 'custody/recipe/v1'\nname = 'test'\nkind = 'command'\n"+body)
	recipe, err := recipes.Load(filepath.Join(l.dir, "recipe.toml"))
	l.must(err)
	return recipe.Run(l.Context(), opts)
}

// run runs the recipe, reusing earlier unless that is nil.
func (l lab) run(body string, earlier *replay.Result) *replay.Result {
	l.Helper()
	opts := l.options()
	opts.Earlier = earlier
	result, err := l.try(body, opts)
	l.must(err)
	if result.Trial.Status() != ledger.StatusComplete {
		l.Fatal(result.Summary.Unobserved)
	}
	return result
}

// rows verifies a trial from its own folder, and lists its rows whatever their order.
func (l lab) rows(trial *replay.Result, attempts bool) (rows []string) {
	l.Helper()
	opened, err := ledger.Open(os.DirFS(trial.Dir))
	l.must(err)
	_, err = oracle.Verify(opened, replay.Reader{Attempts: attempts, Row: func(r *replay.Row) error {
		row := fmt.Sprintf("%s %s %s %q", r.Role, r.Case, r.Status, r.Observation.Stdout)
		if attempts {
			row += fmt.Sprint(" ", r.Attempt, r.Superseded)
		} else {
			row += fmt.Sprint(r.Reason, r.Class, r.Values, r.Tags)
		}
		rows = append(rows, row)
		return nil
	}})
	l.must(err)
	slices.Sort(rows)
	return rows
}

func (l lab) explain(trial *replay.Result) string {
	l.Helper()
	account, err := reuse.Explain(trial)
	l.must(err)
	text := fmt.Sprintf("%d reused", account.Reused)
	for _, cause := range account.Causes {
		text += fmt.Sprintf("; %s %d/%d %s", cause.Role, cause.Units, cause.Runs, cause.Reason)
	}
	return text
}

func (l lab) equal(got, want any) {
	l.Helper()
	if !reflect.DeepEqual(got, want) {
		l.Errorf("got  %v\nwant %v", got, want)
	}
}
