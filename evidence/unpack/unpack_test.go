package unpack

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/beside"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/command"
	"github.com/custody/custody/oracle/record"
)

// planned is an open trial that no planner would write: it has this recipe, and one input, a, with any manifest.
func planned(t *testing.T, recipe string, tables []beside.Table, manifest record.Manifest) *evidence.Verified {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	draft := capture.NewDraft(t.TempDir())
	defer draft.Close()
	draft.Plan.SetVersion(record.V2)
	draft.Plan.Recipe, draft.Plan.Kind, draft.Plan.Workflow = "r", "command", "command/v2"
	draft.Beside[beside.RecipeFile] = []byte(recipe)
	var err error
	draft.Beside[beside.TablesFile], err = beside.PackTables(tables)
	must(err)
	_, err = draft.AddBlob([]byte(content))
	must(err)
	encoded, err := ledger.Encode(manifest)
	must(err)
	listed, err := draft.AddBlob(encoded)
	must(err)
	draft.Plan.Inputs["a"] = record.Input{Manifest: listed, Files: len(manifest)}
	must(draft.SetSpec(command.Spec{Roles: []command.Role{{Name: "r"}}}))
	result, err := capture.Plan(t.Context(), draft, oracle.Workflow, capture.Options{Ledger: ledger.At(t.TempDir())})
	must(err)
	source, err := evidence.Open(result.Dir, "")
	must(err)
	verified, err := source.Verify()
	must(err)
	return verified
}

const content = "planted"

func file(path record.Bytes) record.Entry {
	return record.Entry{Path: path, Digest: ledger.Sum([]byte(content)), Size: int64(len(content))}
}

func table(written, name string) []beside.Table {
	return []beside.Table{{Written: written, Name: name, Size: int64(len(content)), Content: strings.NewReader(content)}}
}

func TestAStrangersPathsStayInsideTheFolder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it makes links")
	}
	at := func(path string) string { return "inputs.a.path = '" + path + "'\n" }
	for name, c := range map[string]struct {
		recipe   string
		tables   []beside.Table
		manifest record.Manifest
		// planted lists where the content must end up, and is "" where unpacking must fail.
		planted string
	}{
		"a path above":         {at("../above"), nil, record.Manifest{file("f")}, "out/inputs/a/f"},
		"the recipe's own":     {at("Recipe.toml"), nil, record.Manifest{file(".")}, "out/inputs/a"},
		"git's settings":       {at(".git"), nil, record.Manifest{file(".Git/config"), file("config")}, "out/inputs/a/config"},
		"a ledger":             {at(".custody"), nil, record.Manifest{file("f")}, "out/inputs/a/f"},
		"where outputs go":     {at("results.csv"), nil, record.Manifest{file(".")}, "out/results.csv"},
		"an entry above":       {at("a"), nil, record.Manifest{file("../../f")}, ""},
		"through its own link": {at("a"), nil, record.Manifest{{Path: "link", Link: "../.."}, file("link/f")}, ""},
		"a table above":        {at("a"), table("../t.csv", "t.csv"), record.Manifest{}, "out/tables/1/t.csv"},
		"a table's name":       {at("a"), table("t.csv", "../t.csv"), record.Manifest{}, ""},
		"a table by a link":    {at("a"), table("a/link/t.csv", "t.csv"), record.Manifest{{Path: "link", Link: "../.."}}, "out/tables/1/t.csv"},
		"a path for a shell":   {at("$(id)") + "inputs.a.url = 'u'", nil, record.Manifest{file("f")}, "out/inputs/a/f"},
		"no recipe at all":     {"[[[", nil, record.Manifest{file("f")}, "out/inputs/a/f"},
	} {
		t.Run(name, func(t *testing.T) {
			around := t.TempDir()
			_, err := Trial(planned(t, c.recipe, c.tables, c.manifest), filepath.Join(around, "out"), "")
			var planted []string
			_ = fs.WalkDir(os.DirFS(around), ".", func(path string, _ fs.DirEntry, _ error) error {
				if data, _ := os.ReadFile(filepath.Join(around, path)); string(data) == content {
					planted = append(planted, path)
				}
				return nil
			})
			if got := strings.Join(planted, " "); got != c.planted || (err != nil) != (c.planted == "") {
				t.Errorf("got %q and %v, want %q", got, err, c.planted)
			}
			if left, _ := os.ReadDir(around); err != nil && len(left) > 0 {
				t.Errorf("a failure left %v", left)
			}
		})
	}
}
