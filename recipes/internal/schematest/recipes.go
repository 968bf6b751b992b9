package schematest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

// CheckRecipes checks the schema of a kind's recipes, from that kind's package,
// and requires its template and built-in recipes to fit it.
func CheckRecipes(t *testing.T, kind string, recipe any) {
	t.Helper()
	schema := Document{
		Title: "A custody recipe of the " + kind + " kind", Tag: "toml", Parts: []any{recipe},
		Fixed: map[string]string{"schema": "custody/recipe/v1", "kind": kind}, Required: []string{"name"},
	}.Check(t, "../../../docs/spec/schemas/recipe-"+kind+".json")
	paths, _ := filepath.Glob("../../builtin/*/recipe.toml")
	for _, path := range append(paths, "../../templates/"+kind+".toml") {
		var value map[string]any
		text, err := os.ReadFile(path)
		if err == nil {
			err = toml.Unmarshal(text, &value)
		}
		if err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(value); (err == nil) != (value["kind"] == kind) {
			t.Errorf("%s: %v", path, err)
		}
	}
}
