package reuse

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// changes says in words how a unit's request differs from the one that it replaces.
func (x *explainer) changes(before, now *unit) (string, error) {
	then, sees := before.work.Sees, now.work.Sees
	var changes []string
	if !slices.Equal(before.cases, now.cases) {
		changes = append(changes, "its batch lost a case")
	} else if !reflect.DeepEqual(before.work.Table, now.work.Table) {
		changes = append(changes, "a case in its batch changed")
	}
	sameSteps := reflect.DeepEqual(before.work.Steps, now.work.Steps) && reflect.DeepEqual(before.work.Each, now.work.Each)
	if slices.Equal(before.cases, now.cases) && !sameSteps {
		changes = append(changes, "its commands, environment or repetitions changed")
	}
	if tools := differing(then.Runtime.Tools, sees.Runtime.Tools); tools != nil {
		changes = append(changes, "other tools: "+some(tools))
	}
	settings, err := changedSettings(then, sees)
	if err != nil {
		return "", err
	}
	if settings != nil {
		changes = append(changes, "other settings: "+some(settings))
	}
	for _, name := range differing(then.Inputs, sees.Inputs) {
		change, err := x.inputChange(name, then.Inputs[name], sees.Inputs[name])
		if err != nil {
			return "", err
		}
		changes = append(changes, change)
	}
	return cmp.Or(strings.Join(changes, "; "), "its request changed"), nil
}

// changedSettings names the limits and other keys of the runtime that differ, as a recipe spells them.
func changedSettings(then, now *replay.Sight) (names []string, err error) {
	var settings [2]map[string]any
	for i, sight := range []*replay.Sight{then, now} {
		settings[i] = map[string]any{"timing": sight.Alone}
		for _, part := range []any{sight.Runtime, sight.Runtime.Limits} {
			text, err := json.Marshal(part)
			if err != nil {
				return nil, err
			}
			if err := json.Unmarshal(text, &settings[i]); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range differing(settings[0], settings[1]) {
		if name != "limits" && name != "tools" && name != "unit_timeout_ns" { // that one follows from the steps
			names = append(names, strings.TrimSuffix(strings.TrimSuffix(name, "_ns"), "_bytes"))
		}
	}
	return names, nil
}

func (x *explainer) inputChange(name string, then, now record.Input) (string, error) {
	switch {
	case then.Manifest == "":
		return "it now sees the input " + name + " (inputs = [...] narrows what it sees)", nil
	case now.Manifest == "":
		return "it no longer sees the input " + name, nil
	}
	var files [2]map[string]record.Entry
	for i, input := range []record.Input{then, now} {
		manifest, err := replay.ManifestOf(x.trial.Trial, input)
		if err != nil {
			return "", err
		}
		files[i] = map[string]record.Entry{}
		for _, entry := range manifest {
			files[i][path.Join(name, string(entry.Path))] = entry
		}
	}
	return "other files: " + cmp.Or(some(differing(files[0], files[1])), name), nil
}

// differing lists the keys that only one map has, or whose values differ.
func differing[V any](a, b map[string]V) (keys []string) {
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))))) {
		if !reflect.DeepEqual(a[key], b[key]) {
			keys = append(keys, key)
		}
	}
	return keys
}

func some(names []string) string {
	const most = 3
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
