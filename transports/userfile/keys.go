package userfile

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// keyCheck finds the keys of a file that its Go type cannot take.
type keyCheck struct {
	root reflect.Type
	// unknown says that the decoder met an unknown key. Its own report leaves inline tables out of paths.
	unknown bool
	fields  map[reflect.Type]map[string]reflect.Type
}

// find returns the first such key of value, at any depth: its path for Errorf, and a message.
func (c keyCheck) find(t reflect.Type, value any, path string) (key, message string) {
	t = element(t)
	switch value := value.(type) {
	case []any:
		for i := 0; i < len(value) && key == ""; i++ {
			key, message = c.find(t, value[i], path+strconv.Itoa(i)+".")
		}
	case map[string]any:
		spelt := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if t.Kind() == reflect.Map {
				key, message = c.find(t.Elem(), value[name], path+name+".")
			} else if t.Kind() == reflect.Struct {
				if c.fields[t] == nil {
					c.fields[t] = keysOf(t)
				}
				lower := strings.ToLower(name)
				switch field := c.fields[t][lower]; {
				case field == nil && c.unknown:
					return path + name, c.advise(name, c.fields[t])
				case field != nil && spelt[lower] != "": // the decoder ignores case, and would keep only the last
					return path + spelt[lower], fmt.Sprintf("%q and %q are the same key; use one spelling, once", spelt[lower], name)
				case field != nil:
					spelt[lower] = name
					key, message = c.find(field, value[name], path+name+".")
				}
			}
			if key != "" {
				break
			}
		}
	}
	return key, message
}

func (c keyCheck) advise(name string, fields map[string]reflect.Type) string {
	names := slices.Sorted(maps.Keys(fields))
	advice := fmt.Sprintf("did you mean %q?", Nearest(name, names))
	if homes := homesOf(strings.ToLower(name), c.root, ""); len(homes) > 0 {
		advice = "it belongs " + strings.Join(homes, " or ") + "."
	}
	return fmt.Sprintf("unknown key %q; %s The keys here are %s", name, advice, strings.Join(names, ", "))
}

// homesOf says which tables, from t down, have this key. A top-level key typed
// at the end of a file lands in the last table, and no spelling would mend that.
func homesOf(key string, t reflect.Type, table string) (homes []string) {
	t = element(t)
	switch t.Kind() {
	case reflect.Map:
		return homesOf(key, t.Elem(), table+".NAME")
	case reflect.Struct:
		fields := keysOf(t)
		if fields[key] != nil && table == "" {
			homes = append(homes, "at the top, before the first table")
		} else if fields[key] != nil {
			homes = append(homes, "in "+table[1:])
		}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			homes = append(homes, homesOf(key, fields[name], table+"."+name)...)
		}
	}
	return homes
}

func element(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

func keysOf(t reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("toml"), ","); name != "" && name != "-" {
			keys[name] = field.Type
		}
	}
	return keys
}

// Nearest returns the known word that the fewest edits make of word.
func Nearest(word string, known []string) (nearest string) {
	word = strings.ToLower(word[:min(len(word), 100)])
	best := -1
	for _, candidate := range known {
		if d := distance(word, candidate); best < 0 || d < best {
			nearest, best = candidate, d
		}
	}
	return nearest
}

func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
