package diff

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// facts maps the dotted name of each leaf of a document to its text.
type facts map[string]string

func (d *Diff) comparePlans(a, b *evidence.Verified) error {
	var plans, runtimes [2]facts
	for i, pair := range [][2]*evidence.Verified{{a, b}, {b, a}} {
		plans[i], runtimes[i] = facts{}, facts{}
		if err := describe(pair[0], pair[1].Plan, plans[i], runtimes[i]); err != nil {
			return fmt.Errorf("%s: %w", pair[0].Source.Path, err)
		}
	}
	d.Plan.compare(plans)
	d.Runtime.compare(runtimes)
	return nil
}

func (c *Changes) compare(sides [2]facts) {
	for _, name := range keysOfBoth(sides[0], sides[1]) {
		c.add(name, sides[0][name], sides[1][name])
	}
}

// describe sorts a trial's facts into its plan and its runtime. It lists the
// files of each input that the other plan has with other content.
func describe(v *evidence.Verified, other *record.Plan, plan, runtime facts) error {
	rest := *v.Plan
	rest.Runtimes, rest.Blobs = nil, nil // the spec and the inputs name the blobs
	if err := plan.addValue("", rest); err != nil {
		return err
	}
	for name, input := range v.Plan.Inputs {
		if theirs, shared := other.Inputs[name]; shared && theirs.Manifest != input.Manifest {
			manifest, err := replay.ManifestOf(v.Trial, input)
			if err != nil {
				return err
			}
			plan.addFiles(name, manifest)
		}
	}
	for _, context := range v.Summary.Contexts {
		runtime.addContext(context)
	}
	if models := v.Summary.Models; models != nil {
		runtime["model.weights"] = strings.Join(models.Weights, ", ")
	}
	return runtime.addValue("", v.Plan.Runtimes)
}

func (f facts) addFiles(input string, manifest record.Manifest) {
	for _, entry := range manifest {
		content := string(entry.Digest)
		switch {
		case entry.Link != "":
			content = "link to " + string(entry.Link)
		case content == "":
			content = "empty folder"
		case entry.Executable:
			content = "executable " + content
		}
		f["inputs."+input+"/"+string(entry.Path)] = content
	}
}

// addContext joins values, since a trial that continues another can have several contexts of one name.
func (f facts) addContext(c ledger.Context) {
	add := func(name, text string) {
		name = c.Name + "." + name
		if known := strings.Split(f[name], " and "); !slices.Contains(known, text) {
			f[name] = strings.TrimPrefix(f[name]+" and "+text, " and ")
		}
	}
	add("arch", c.Arch)
	add("transport", c.Transport)
	add("observer", string(c.Observer))
	for _, guard := range c.Guards {
		add("guard."+guard.Name, guard.Enforced)
	}
}

func (f facts) addValue(name string, v any) error {
	encoded, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		return err
	}
	f.addJSON(name, encoded, 0)
	return nil
}

// addJSON keeps a short list of plain values, such as a command, in one piece.
func (f facts) addJSON(name string, value jsontext.Value, depth int) {
	const deepest, shortList = 12, 300
	var members map[string]jsontext.Value
	var items []jsontext.Value
	nested := func(item jsontext.Value) bool { return item.Kind() == '{' || item.Kind() == '[' }
	switch {
	case depth < deepest && value.Kind() == '{' && json.Unmarshal(value, &members) == nil:
		for key, member := range members {
			f.addJSON(strings.TrimPrefix(name+"."+key, "."), member, depth+1)
		}
	case depth < deepest && value.Kind() == '[' && json.Unmarshal(value, &items) == nil && (len(value) > shortList || slices.ContainsFunc(items, nested)):
		for i, item := range items {
			f.addJSON(name+"["+strconv.Itoa(i)+"]", item, depth+1)
		}
	case string(value) == "[]":
	case value.Kind() == '"' && len(value) > len(`""`):
		text, _ := jsontext.AppendUnquote(nil, value) // it was just encoded
		f[name] = string(text)
	default:
		f[name] = string(value)
	}
}
