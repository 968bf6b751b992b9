package unpack

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/beside"
	"github.com/custody/custody/capture/pack"
	"github.com/custody/custody/capture/plandiff"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/image"
	"github.com/custody/custody/transports/userfile"
)

const (
	recipeName = "recipe.toml"
	// writtenName holds the recipe as it was, where a path in it had to change.
	writtenName = "recipe.as-written.toml"
)

// recipe is the one that a trial keeps, on its way to naming the unpacked files. Its text is nil if there is none.
type recipe struct {
	userfile.TOML
	strings []userfile.String
	edits   []userfile.Edit
}

func readRecipe(trial *ledger.Trial) (*recipe, error) {
	text, err := beside.Read(trial, beside.RecipeFile)
	r := &recipe{TOML: userfile.TOML{Name: beside.RecipeFile, Text: text}}
	if err != nil {
		return nil, err
	}
	// One that does not parse is written as it is, and `run` says what is wrong with it.
	if r.Peek(new(map[string]any)) == nil {
		r.strings = r.Strings()
	}
	return r, nil
}

// input finds a key of an input, or nil.
func (r *recipe) input(name, key string) *userfile.String {
	at := slices.IndexFunc(r.strings, func(s userfile.String) bool { return s.Is("inputs", "*", key) && s.Key[1] == name })
	if at < 0 {
		return nil
	}
	return &r.strings[at]
}

func (r *recipe) setPath(s *userfile.String, value string) {
	if path.Clean(s.Value) != value {
		r.edits = append(r.edits, s.Set(value))
	}
}

func (u *unpacker) writeRecipe(r *recipe) error {
	if r.Text == nil {
		return u.writePlan()
	}
	for _, name := range slices.Sorted(maps.Keys(u.trial.Plan.Inputs)) {
		u.pointAtInput(r, name)
	}
	if err := u.writeTables(r); err != nil {
		return err
	}
	for _, s := range r.strings {
		if s.Is("runtime", "image") && image.CheckName(s.Value) == nil {
			u.ImageName = s.Value
		}
	}
	u.noteDepartures()
	text, what := r.Apply(r.edits), "the recipe, as its author wrote it"
	if !bytes.Equal(text, r.Text) {
		what = "the recipe, with its paths turned to these files"
		u.Files = append(u.Files, Written{writtenName, "the recipe, as its author wrote it"})
		if err := u.create(writtenName, 0o644, userfile.Content(r.Text)); err != nil {
			return err
		}
	}
	u.Recipe, u.Files = recipeName, append(u.Files, Written{recipeName, what})
	return u.create(recipeName, 0o644, userfile.Content(text))
}

// pointAtInput has the recipe take an input from where it was unpacked, and show it where the plan does.
func (u *unpacker) pointAtInput(r *recipe, name string) {
	place, planned := u.places[name], u.trial.Plan.Inputs[name]
	written, from := r.input(name, "path"), r.input(name, "from")
	bundle := u.upstream[u.trial.Trial.Header.Upstream[name].Receipt]
	switch {
	case from != nil && bundle != "":
		r.setPath(from, bundle)
	case from != nil, r.input(name, "url") != nil:
		u.Sources[name] = place
	case written != nil && place != "":
		r.setPath(written, place)
		if mount := r.input(name, "mount"); mount != nil && planned.Mount != "" {
			r.setPath(mount, planned.Mount)
		} else if planned.Mount != "" {
			r.edits = append(r.edits, r.AddBeside(*written, "mount", planned.Mount))
		}
	case written == nil && planned.Source != "":
		// The kind chose these files from a collection, and accounts for the others too.
		u.Sources[name] = ""
		if place != "" {
			u.note("%s has only the files that the trial took; planning needs all of %s", place, planned.Source)
		}
	}
}

func (u *unpacker) writeTables(r *recipe) error {
	places := map[string]string{}
	err := beside.EachTable(u.trial.Trial, func(table beside.Table) error {
		place := path.Join(path.Dir(table.Written), table.Name)
		switch {
		case table.Name != path.Base(table.Name) || table.Name == ".." || places[table.Written] != "":
			return fmt.Errorf("%s: %.200q is repeated, or no file's name", beside.TablesFile, table.Name)
		case u.isUnpacked(path.Clean(table.Written)):
			places[table.Written] = path.Clean(table.Written)
			return nil
		case !u.isFree(place):
			place = fmt.Sprintf("tables/%d/%s", len(places)+1, table.Name)
		}
		if isInGit(place) {
			return fmt.Errorf("%s: %.200q is no table's name", beside.TablesFile, table.Name)
		}
		places[table.Written] = u.take(place, "a table of cases")
		return u.create(places[table.Written], 0o644, func(w io.Writer) error {
			_, err := io.Copy(w, table.Content)
			return err
		})
	})
	for i, s := range r.strings {
		if s.Is("case", "table") && places[s.Value] != "" {
			r.setPath(&r.strings[i], places[s.Value])
		} else if s.Is("case", "table") {
			u.note("the trial does not keep the table %s; `custody reproduce --dry-run` prints its cases", s.Value)
		}
	}
	return err
}

// isUnpacked reports whether a path is that of a file of an input which lies where its author had it.
func (u *unpacker) isUnpacked(name string) bool {
	for input, place := range u.places {
		if inside, found := strings.CutPrefix(name+"/", place+"/"); found {
			entry, _ := capture.FindEntry(u.held[input].Manifest, path.Clean(inside))
			return entry.Digest != ""
		}
	}
	return false
}

// noteDepartures names what else than the recipe made the plan.
func (u *unpacker) noteDepartures() {
	plan := u.trial.Plan
	if plan.Earlier != nil || len(plan.Retries) > 0 {
		u.note("the trial reused or retried an earlier one, and its recipe runs every case afresh, once")
	}
	for _, label := range []string{plandiff.SpotCheck, pack.Label, "input-replaced", "image-replaced"} {
		if slices.Contains(plan.Labels, label) {
			u.note("the trial is labelled %s, so the recipe alone gives another plan; `custody show` says how it departed", label)
		}
	}
	for _, runtime := range plan.Runtimes {
		if runtime.Image == record.Host {
			u.note("it ran on its author's own /usr: where yours has other tools or libraries, `custody diff` names them")
		}
	}
}
