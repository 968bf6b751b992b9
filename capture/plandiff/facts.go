package plandiff

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// Facts maps the dotted name of each leaf of a document to its text.
type Facts map[string]string

func (f Facts) addFiles(input string, manifest record.Manifest) {
	for _, entry := range manifest {
		content := string(entry.Digest)
		switch {
		case entry.Link != "":
			content = "link to " + string(entry.Link)
		case content == "":
			content = "folder"
		case entry.Executable:
			content = "executable " + content
		}
		f["inputs."+input+"/"+string(entry.Path)] = content
	}
}

// addAges names the entries whose place in the order of modification is all that changed. One edit
// moves many of them, so they are listed only where the input has no other change.
func (f Facts) addAges(input string, own, other record.Manifest) {
	sameContent := func(a, b record.Entry) bool {
		a.Order = b.Order
		return a == b
	}
	if !slices.EqualFunc(own, other, sameContent) {
		return
	}
	for _, entry := range own {
		f["inputs."+input+"/"+string(entry.Path)] = fmt.Sprint(agePrefix, entry.Order)
	}
}

const agePrefix = "rank by time of modification "

// AddContext joins values, since a trial that continues another can have several contexts of one name.
func (f Facts) AddContext(c ledger.Context) {
	add := func(name, text string) {
		name = c.Name + "." + name
		if known := strings.Split(f[name], " and "); !slices.Contains(known, text) {
			f[name] = strings.TrimPrefix(f[name]+" and "+text, " and ")
		}
	}
	add("arch", c.Arch)
	add("transport", c.Transport)
	if c.GPU != "" {
		add("gpu", c.GPU)
	}
	add("observer", string(c.Observer))
	for _, guard := range c.Guards {
		add("guard."+guard.Name, guard.Enforced)
	}
}

// AddMachines adds what of the machines can shape a result. A trial on a cluster may have several.
func (f Facts) AddMachines(machines []map[string]string) {
	for _, key := range []string{"system", "kernel", "libc", "cpu"} {
		var values []string
		for _, machine := range machines {
			values = append(values, machine[key])
		}
		f["machine."+key] = strings.Join(slices.Compact(slices.Sorted(slices.Values(values))), " and ")
	}
}

func (f Facts) addValue(name string, v any) error {
	encoded, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		return err
	}
	f.addJSON(name, encoded, 0)
	return nil
}

// addJSON keeps a short list of plain values, such as a command, in one piece.
func (f Facts) addJSON(name string, value jsontext.Value, depth int) {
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
