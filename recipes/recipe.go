// Package recipes loads recipes and runs them as trials.
//
// Load a recipe and Run it; package evidence verifies the trial and reads its rows.
package recipes

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/transports/userfile"
)

const (
	schema         = "custody/recipe/v1"
	maxRecipeBytes = 32 << 20
)

//go:embed builtin templates
var embedded embed.FS

// Recipe is a recipe whose schema and kind are known. Planning checks the rest.
type Recipe struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Description string `json:"description"`

	file    userfile.TOML
	dir     string
	builtin fs.FS
	leftOut []string
	// kept, if set, is the text that a trial stores in place of the file's.
	kept []byte
	// oneOff is the command that it stands for, or nil.
	oneOff *OneOff
}

// LeftOut lists the files of secrets that a one-off command does not get.
func (r *Recipe) LeftOut() []string { return r.leftOut }

// Load reads the recipe file at ref or, if there is no such file, the built-in recipe of that name.
func Load(ref string) (*Recipe, error) {
	if filepath.Ext(ref) == ".custody" {
		return nil, fmt.Errorf("%s is the name of a bundle, not of a recipe; `custody reproduce` runs a bundle's plan again", ref)
	}
	info, err := os.Stat(ref)
	if names := builtinNames(); err != nil || info.IsDir() {
		switch {
		case slices.Contains(names, ref):
			return loadBuiltin(ref)
		case err == nil:
			return nil, fmt.Errorf("%s is a folder; name the recipe file in it", ref)
		case errors.Is(err, fs.ErrNotExist):
			if _, err := os.Stat(ref + ".toml"); err == nil {
				return nil, fmt.Errorf("there is no recipe %q; did you mean %[1]s.toml?", ref)
			}
			return nil, fmt.Errorf("%q is neither a recipe file nor a built-in recipe (%s); `custody init` writes a new one", ref, strings.Join(names, ", "))
		}
	}
	text, err := userfile.Read(ref, maxRecipeBytes)
	if err != nil {
		return nil, err
	}
	return parse(&Recipe{file: userfile.TOML{Name: ref, Text: text}, dir: filepath.Dir(ref)})
}

// Builtin returns the built-in recipes, by name.
func Builtin() ([]*Recipe, error) {
	var all []*Recipe
	for _, name := range builtinNames() {
		recipe, err := loadBuiltin(name)
		if err != nil {
			return nil, err
		}
		all = append(all, recipe)
	}
	return all, nil
}

// Template returns a commented recipe of the given kind to start from.
func Template(kind string) ([]byte, error) {
	if kinds[kind].plan == nil {
		return nil, unknownKind(kind)
	}
	return embedded.ReadFile("templates/" + kind + ".toml")
}

// Text is the recipe as it was written.
func (r *Recipe) Text() string { return string(r.file.Text) }

func builtinNames() (names []string) {
	entries, _ := embedded.ReadDir("builtin") // it is embedded
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func loadBuiltin(name string) (*Recipe, error) {
	files, err := fs.Sub(embedded, "builtin/"+name)
	if err != nil {
		return nil, err
	}
	text, err := fs.ReadFile(files, "recipe.toml")
	if err != nil {
		return nil, err
	}
	return parse(&Recipe{file: userfile.TOML{Name: name, Text: text}, builtin: files})
}

func parse(r *Recipe) (*Recipe, error) {
	var head struct {
		Schema      string `toml:"schema"`
		Name        string `toml:"name"`
		Kind        string `toml:"kind"`
		Description string `toml:"description"`
	}
	switch err := r.file.Peek(&head); {
	case err != nil:
		return nil, err
	case head.Schema == "":
		return nil, r.file.Errorf("schema", "not a recipe: it must start with schema = %q", schema)
	case strings.HasPrefix(head.Schema, "custody/claims/"):
		return nil, r.file.Errorf("schema", "this is a claims file, which `custody claims` takes, and no recipe")
	case head.Schema != schema:
		return nil, r.file.Errorf("schema", "unknown schema %q: this custody reads %q", head.Schema, schema)
	case kinds[head.Kind].plan == nil:
		return nil, r.file.Errorf("kind", "%w", unknownKind(head.Kind))
	}
	r.Name, r.Kind, r.Description = head.Name, head.Kind, head.Description
	return r, nil
}

func unknownKind(kind string) error {
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(kinds)), func(name string) bool { return kinds[name].plan == nil })
	return fmt.Errorf("unknown kind %q: a recipe file's kind is %s, and `custody audit` needs no file", kind, strings.Join(known, " or "))
}
