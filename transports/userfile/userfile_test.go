package userfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type sample struct {
	Name string `toml:"name"`
	Case []struct {
		Args   []string `toml:"args"`
		Expect struct {
			Stdout string `toml:"stdout"`
			Exit   int    `toml:"exit"`
		} `toml:"expect"`
	} `toml:"case"`
	Inputs map[string]struct {
		Path string `toml:"path"`
	} `toml:"inputs"`
}

func TestDecodeNamesLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"namf = 'x'":                                   `f.toml:1: unknown key "namf"; did you mean "name"?`,
		"[[case]]\n\nexpect = { stdot = 'x' }":         `f.toml:3: unknown key "stdot"; did you mean "stdout"?`,
		"[inputs]\nsrc = { pth = 'x' }":                `f.toml:2: unknown key "pth"; did you mean "path"?`,
		"[inputs.src]\npth = 'x'":                      `f.toml:2: unknown key "pth"; did you mean "path"?`,
		"[[cases]]\nargs = []":                         `f.toml:1: unknown key "cases"; did you mean "case"?`,
		"[[case]]\nname = 'x'":                         `f.toml:2: unknown key "name"; it belongs at the top, before the first table.`,
		"[[case]]\nstdout = 'x'":                       `it belongs in case.expect.`,
		"path = 'x'":                                   `it belongs in inputs.NAME.`,
		"name = 'a'\nName = 'b'":                       `f.toml:2: "Name" and "name" are the same key`,
		"[[case]]\n[[Case]]":                           `f.toml:2: "Case" and "case" are the same key`,
		"[inputs.a]\n[inputs.A]\nPATH = ''\npath = ''": `f.toml:3: "PATH" and "path" are the same key`,
		"name = 5":                                     `f.toml:1: expected a string in quotes, found TOML integer`,
		"[[case]]\nargs = 'a b'":                       `f.toml:2: expected a list of strings`,
		"name = 'a'\nname = 'b'":                       `f.toml:2:`,
		"\nname = “curly”":                             `f.toml:2: U+201C '“' cannot stand here`,
		"name =\u00a0'a'":                              `f.toml:1: U+00A0 cannot stand here`,
		`name = "\d+"`:                                 `in single quotes`,
		`name = "C:\Users\someone"`:                    `in single quotes`,
		"[[case]]\nargs = [['a']]":                     `f.toml: expected a string in quotes, found TOML array, in "case.args"`,
		"[[case]]\n[case.expect]\nexit = 'three'":      `f.toml:3: expected a whole number`,
	} {
		if err := (TOML{Name: "f.toml", Text: []byte(text)}).Decode(new(sample)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestErrorfFindsTheLine(t *testing.T) {
	file := TOML{Name: "f", Text: []byte("name = 'x'\n[[case]]\nargs = []\n[[case]]\n\nargs = []\n[case.expect]\nexit = 1\n")}
	for key, want := range map[string]string{
		"name": "f:1: ", "case.0.args": "f:3: ", "case.1.args": "f:6: ", "case.1.stdin": "f:4: ", "case.1.expect.exit": "f:8: ", "other": "f: ",
	} {
		if got := file.Errorf(key, "").Error(); got != want {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
}

func TestReadAsSaved(t *testing.T) {
	for saved, want := range map[string]string{
		"\xef\xbb\xbfé\r\n":            "é\n",
		"\xff\xfe\xe9\x00\r\x00\n\x00": "é\n",
		"a\n\xe9\n":                    ":2: not UTF-8",
		strings.Repeat("a", 1<<20+1):   "limit of 1 MiB",
	} {
		path := filepath.Join(t.TempDir(), "f")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(path, 1<<20); string(got) != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.20q: got %q, %v; want %q", saved, got, err, want)
		}
	}
}

func FuzzTOML(f *testing.F) {
	f.Add("name = 'x'\n[[case]]\nexpect = { exit = 1 }\n", "case.0.expect")
	f.Fuzz(func(t *testing.T, text, key string) {
		file := TOML{Name: "f", Text: []byte(text)}
		for _, err := range []error{file.Decode(new(sample)), file.Errorf(key, "x")} {
			if err != nil && !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("does not name the file: %v", err)
			}
		}
	})
}
