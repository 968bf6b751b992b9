package scanners

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	judge "github.com/custody/custody/oracle/audit"
)

func read(texts map[string]string) judge.Dependencies {
	return ReadManifests(slices.Sorted(maps.Keys(texts)), texts, []string{"go"})
}

func brief(d judge.Dependencies) string {
	var parts []string
	for _, r := range d.Requirements {
		operator := map[bool]string{true: "==", false: ">="}[r.Pinned]
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%d:%s%s%s %s%s", r.Line, r.Package, operator, r.Version, r.Index, r.Origin)))
	}
	parts = append(parts, d.Indexes...)
	for range d.Doubts {
		parts = append(parts, "doubt")
	}
	for range d.Unread {
		parts = append(parts, "unread")
	}
	return strings.Join(parts, "; ")
}

var requirementFiles = map[string]string{
	"Foo_Bar[x] == 1.0 ; python_version > '3' # why":   "1:foo-bar==1.0",
	"a===1.0+local\nb (==2)":                           "1:a==1.0+local; 2:b==2",
	"# not continued \\\na==1 \\\n --hash=x:0\nb==2\\": "2:a==1; 4:b==2",
	"a<3,>=1.1\nb~=1.4\nc==1.*\nd\ne<2\nf==2,>=1":      "1:a>=1.1; 2:b>=1.4; 3:c>=1; 4:d>=; 5:e>=; 6:f==2",
	"a @ git+https://h.example/a#egg=a\n./b\n-e .":     "1:>= a path or URL; 2:>= a path or URL; 3:>= an editable source",
	"-ihttps://u:${T}@H.example/simple/?k=v\n--pre":    "https://h.example/simple",
	"--pre --extra-index-url=https://h.example":        "https://h.example",
	"--no-index\n--index https://h.example\n-f wheels": "doubt; doubt; doubt",
	"-i file:///wheels":                                "doubt",
	"a==1 --config-settings x=y":                       "1:a==1; doubt",
	"-r ../outside.txt\n-c https://h.example/c.txt":    "doubt; doubt; unread; unread",
	"-r requirements.txt":                              "",
	"a=1\n<<<<<<< HEAD\na==${V}\nb$==1":                "unread; unread; unread; unread",
}

func TestRequirements(t *testing.T) {
	for text, want := range requirementFiles {
		if got := brief(read(map[string]string{"requirements.txt": text})); got != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

const entry = "[[package]]\nname = 'A_b'\nversion = '1'\n"

func TestLockFiles(t *testing.T) {
	for _, c := range [][3]string{
		{"uv.lock", entry + "source = {registry = 'https://u:p@h.example/s/'}\n" + entry + "source = {git = 'x'}", "1:a-b==1 https://h.example/s; 5:a-b==1 a source of the kind git"},
		{"uv.lock", entry + "source = {registry = '../wheels'}\n" + entry, "1:a-b==1 a source that is no index; 5:a-b==1 a source that is no index"},
		{"poetry.lock", entry + entry + "[package.source]\ntype = 'legacy'\nurl = 'https://h.example'", "1:a-b==1; 4:a-b==1 https://h.example"},
		{"poetry.lock", entry + "[package.source]\ntype = 'url'\nurl = 'https://h.example/a.whl'", "1:a-b==1 a source of the kind url"},
		{"poetry.lock", "[[package]]\nname = 'a\"'\nversion = '1'", "unread"},
		{"uv.lock", "[[", "unread"},
	} {
		if got := brief(read(map[string]string{c[0]: c[1]})); got != c[2] {
			t.Errorf("%q:\n got %s\nwant %s", c[1], got, c[2])
		}
	}
}

func TestWhichFilesAreManifests(t *testing.T) {
	texts := map[string]string{"requirements/dev.txt": "-r ../base.in", "base.in": "-i https://key@h.example", "notes.txt": "", "go.mod": "", "web/yarn.lock": ""}
	d := ReadManifests(append(slices.Sorted(maps.Keys(texts)), "linked-requirements.txt"), texts, []string{"go"})
	got := [][]string{d.Manifests, d.Excluded, d.Unsupported, {d.Unread[0].File, d.Unread[1].File}, {d.Sources[len(d.Sources)-1].Path}}
	want := [][]string{{"requirements/dev.txt", "base.in"}, {"go.mod"}, {"web/yarn.lock"}, {"linked-requirements.txt", "web/yarn.lock"}, {"requirements/dev.txt"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEveryFileThatPinsAndIsNotReadIsNamed(t *testing.T) {
	named := map[string]string{
		"pyproject.toml": `dependencies = ["flask==2.0"]`, "a/pyproject.toml": "[tool.poetry.dependencies]\nflask = \"2.0.1\"", "setup.py": `install_requires=["a == 1.2"]`,
		"setup.cfg": "install_requires =\n  a==1.2", "Pipfile": `a = "==1.2"`, "environment.yml": "dependencies:\n  - numpy=1.26", "constraints.txt": "a==1.2",
		"deps/prod.pip": "a[x]==1.2", "requirements.in": "a==1.2", "pylock.dev.toml": "", "Dockerfile": "RUN pip install a==1.2", "tox.ini": "deps = a==1.2",
		"run.py": "# /// script\n# dependencies = [\"a==1.2\"]", "web/package.json": `{"dependencies": {"a": "1.2.3"}}`, "build.gradle.kts": "", "x.csproj": "",
		"deno.lock": "", "requirements-dev.lock": "a==1.2",
	}
	for name, text := range named {
		if d := read(map[string]string{name: text}); !slices.Equal(d.Unsupported, []string{name}) {
			t.Errorf("%s is not named: %v", name, d.Unsupported)
		}
	}
	silent := map[string]string{
		"pyproject.toml": "version = \"1.2.3\"\ndependencies = [\"a>=1.2; python_version == '3.9'\"]", "app.py": "if a==1.2: pass", "notes.txt": "we hold a==1.2 to be true",
		"locked/pyproject.toml": `dependencies = ["a==1.2"]`, "locked/uv.lock": "", "requirements.txt": "-c pins.txt", "pins.txt": "a==1.2",
	}
	if d := read(silent); len(d.Unsupported) > 0 {
		t.Errorf("named %v", d.Unsupported)
	}
}

func TestADatabaseIsFoundOrRefused(t *testing.T) {
	database, err := ReadDatabase("../../testdata/osv")
	if err != nil || database.Package != "example-labels" || database.Version != "1.0" {
		t.Fatalf("%+v, %v", database, err)
	}
	for _, c := range []struct{ name, data, refusal string }{
		{"osv-scalibr/PyPI/all.zip", string(database.Zip), ""},
		{"osv-scanner/PyPI/all.zip", string(database.Zip), ""},
		{"all.zip", string(database.Zip[:len(database.Zip)/2]), "not a valid zip"},
		{"osv-scalibr/npm/all.zip", string(database.Zip), "no advisory for PyPI"},
		{"A.json", "{", "is no OSV advisory"},
	} {
		dir := t.TempDir()
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, c.name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, c.name), []byte(c.data), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadDatabase(dir); (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: %v, want %q", c.name, err, c.refusal)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(entry)
	for text := range requirementFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, r := range read(map[string]string{"requirements.txt": text, "uv.lock": text, "poetry.lock": text}).Requirements {
			if r.Line < 1 || r.Line > strings.Count(text, "\n")+1 || r.Checkable() && !IsRelease(r.Package, r.Version) {
				t.Errorf("%+v", r)
			}
		}
	})
}
