package planner

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// inputReplaced labels a plan that ran on the operator's own copy of an input.
const inputReplaced = "input-replaced"

// Revision is a recorded plan on its way to one with fewer cases, or with other files in some inputs.
type Revision struct {
	*Planner
	// Cases, unless nil, are the only ones to keep.
	Cases map[string]bool
	// Replaced names the inputs to take from Sources as they are there.
	Replaced []string
	// Written holds the inputs as the recipe had them, if that is known.
	Written map[string]Input

	// changed holds the new manifests of the inputs that differ, and moved the new paths of mounts by the old ones.
	changed map[string]record.Manifest
	moved   map[string]string
}

// Keeps reports whether a case stays.
func (r *Revision) Keeps(name string) bool { return r.Cases == nil || r.Cases[name] }

// Begin checks the names, and moves each mounted input to the path of its replacement, whose files have that one built in.
func (r *Revision) Begin() error {
	inputs := r.Draft.Plan.Inputs
	r.changed, r.moved, r.Links, r.inputs = map[string]record.Manifest{}, map[string]string{}, Links{}, map[string]Input{}
	for _, name := range r.Replaced {
		input, planned := inputs[name]
		switch {
		case !planned:
			return fmt.Errorf("--allow-changed %s: the plan has no such input; it has %v", name, slices.Sorted(maps.Keys(inputs)))
		case r.Sources[name] == "":
			return fmt.Errorf("--allow-changed %s needs your copy of it: add --source %[1]s=PATH", name)
		case input.Mount == "":
			continue
		}
		own, err := filepath.Abs(r.Sources[name])
		if err := errors.Join(err, capture.CheckMount(own)); err != nil {
			return fmt.Errorf("--source %s: %w", name, err)
		}
		r.moved[input.Mount], input.Mount = own, own
		inputs[name] = input
	}
	for name, input := range inputs {
		r.inputs[name] = Input{}
		if input.Mount != "" {
			r.Links[input.Mount] = Link{Target: "/inputs/" + name}
		}
	}
	r.Draft.Plan.Spec = r.Moved(r.Draft.Plan.Spec)
	return nil
}

// Moved puts the mounts' new paths into a JSON text.
func (r *Revision) Moved(text []byte) []byte {
	spell := func(path string) []byte {
		quoted, _ := json.Marshal(path) // a plan's paths are UTF-8
		return bytes.Trim(quoted, `"`)
	}
	for _, old := range slices.Sorted(maps.Keys(r.moved)) {
		whole := regexp.MustCompile(`([^\w./-]|-[A-Za-z])` + regexp.QuoteMeta(string(spell(old))) + `([^\w.-])`)
		text = whole.ReplaceAll(text, slices.Concat([]byte("${1}"), bytes.ReplaceAll(spell(r.moved[old]), []byte("$"), []byte("$$")), []byte("${2}")))
	}
	return text
}

// List lists the operator's copy of an input as the recipe would have. It follows no link that the stranger's recipe asks for.
func (r *Revision) List(name string, old record.Manifest) ([]capture.InputFile, error) {
	standIns := map[string]string{}
	for _, entry := range old {
		if other := standsFor(entry); other != "" {
			standIns[string(entry.Path)] = other
		}
	}
	return r.listFiles(name, r.Sources[name], Input{Exclude: r.Written[name].Exclude}, standIns)
}

// Replace pins the replaced inputs anew, with the files that list gives, and says in the plan how they differ.
func (r *Revision) Replace(list func(name string, old record.Manifest) ([]capture.InputFile, error)) error {
	for _, name := range r.Replaced {
		old, err := r.Draft.Manifest(name)
		if err != nil {
			return err
		}
		files, err := list(name, old)
		if err != nil {
			return fmt.Errorf("--source %s: %w", name, err)
		}
		add, before := r.Draft.AddInput, r.Draft.Plan.Inputs[name]
		if slices.ContainsFunc(old, func(entry record.Entry) bool { return entry.Order != 0 }) {
			add = r.Draft.AddOrderedInput
		}
		now, err := add(name, files, before)
		if err != nil {
			return err
		}
		input := r.Draft.Plan.Inputs[name]
		if input.Manifest == before.Manifest {
			continue
		}
		// These are no longer the published files, nor another trial's outputs.
		input.Source, input.From = "", record.From{}
		delete(r.Draft.Upstream, name)
		r.Draft.Plan.Inputs[name], r.changed[name] = input, now
		r.Draft.Plan.Labels = append(r.Draft.Plan.Labels, inputReplaced)
		r.Intervene(inputReplaced, fmt.Sprintf("The operator's own copy stands in for the input %s: %s.", name, describeChanges(old, now)))
	}
	return nil
}

func describeChanges(old, now record.Manifest) string {
	var changed, added, missing []string
	for _, entry := range now {
		before, found := capture.FindEntry(old, string(entry.Path))
		switch before.Order = entry.Order; {
		case entry.IsFolder():
		case !found:
			added = append(added, string(entry.Path))
		case before != entry:
			changed = append(changed, string(entry.Path))
		}
	}
	for _, entry := range old {
		if _, found := capture.FindEntry(now, string(entry.Path)); !found && !entry.IsFolder() {
			missing = append(missing, string(entry.Path))
		}
	}
	var parts []string
	for i, names := range [][]string{changed, added, missing} {
		const most = 10
		if len(names) == 0 {
			continue
		}
		listed := strings.Join(names[:min(len(names), most)], ", ")
		if len(names) > most {
			listed += ", and more"
		}
		parts = append(parts, fmt.Sprintf("%d %s (%s)", len(names), []string{"changed", "added", "missing"}[i], strings.ToValidUTF8(listed, "?")))
	}
	if len(parts) == 0 {
		return "its files are the same, in other folders or with other times"
	}
	return strings.Join(parts, "; ")
}

// Parts gives a batch's parts with the replaced inputs' own files at the same paths.
func (r *Revision) Parts(parts map[string]ledger.Digest) (map[string]ledger.Digest, error) {
	parts = maps.Clone(parts)
	for name, whole := range r.changed {
		if parts[name] == "" {
			continue
		}
		var old record.Manifest
		if err := r.Decode(parts[name], &old); err != nil {
			return nil, err
		}
		var paths []string
		for _, entry := range old {
			paths = append(paths, string(entry.Path))
		}
		var err error
		if parts[name], err = r.AddPart(whole, paths); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// Decode reads one of the plan's blobs.
func (r *Revision) Decode(blob ledger.Digest, v any) error {
	data, err := r.Draft.Blob(blob)
	if err != nil {
		return err
	}
	return ledger.Decode(data, v)
}
