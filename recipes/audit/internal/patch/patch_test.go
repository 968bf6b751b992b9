package patch

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/custody/custody/transports/userfile"
)

const (
	edit   = "@@ -1 +1 @@\n-one\n+two\n"
	create = "@@ -0,0 +1 @@\n+new\n"
)

var diffs = map[string]string{
	"diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n" + edit:                            `app.py="two\n"`,
	"--- a/api/app.py\n+++ b/api/app.py\n" + edit:                                                  `app.py="two\n"`,
	"--- app.py\n+++ app.py\n" + edit:                                                              `app.py="two\n"`,
	"diff --git a/app.py b/b.py\nrename from app.py\nrename to b.py\n":                             `app.py gone b.py="one\n"`,
	"--- /dev/null\n+++ b/lib/new.py\n" + create:                                                   `lib/new.py="new\n"`,
	"--- a/app.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-one\n":                                           `app.py gone`,
	"--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-other\n+two\n":                                      `does not fit "app.py"`,
	"--- a/lost.py\n+++ b/lost.py\n" + edit:                                                        `no text file "lost.py"`,
	"--- /dev/null\n+++ b/app.py\n" + create:                                                       `exists already`,
	"--- /dev/null\n+++ b/../out.py\n" + create:                                                    `not a plain path`,
	"--- /dev/null\n+++ b/app.py/inner.py\n" + create:                                              `a file and a folder`,
	"diff --git a/link b/link\nnew file mode 120000\n--- /dev/null\n+++ b/link\n" + create:         `not be a text file`,
	"diff --git a/app.py b/app.py\nindex 1..2 100644\nBinary files a/app.py and b/app.py differ\n": `not be a text file`,
	"just words\n": `no unified diff`,
}

func apply(text string) (map[string]*string, error) {
	diff, err := ParseDiff([]byte(text))
	if err != nil {
		return nil, err
	}
	return diff.Apply(map[string]string{"app.py": "one\n"}, "api")
}

func TestApply(t *testing.T) {
	for text, want := range diffs {
		changed, err := apply(text)
		got := fmt.Sprint(err)
		for _, name := range slices.Sorted(maps.Keys(changed)) {
			if changed[name] == nil {
				got += " " + name + " gone"
			} else {
				got += fmt.Sprintf(" %s=%q", name, *changed[name])
			}
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: %s, want %s", text, got, want)
		}
	}
}

const list = "[[patch]]\ndiff = 'a'\nfinding = 'b'\nsecurity_tests = ['c']\nregression_tests = ['d']\n"

func TestAListIsChecked(t *testing.T) {
	for text, want := range map[string]string{
		list:                                    "<nil>",
		"":                                      "no [[patch]]",
		list + "cwee = 1":                       `p.toml:6: unknown key "cwee"; did you mean "cwe"`,
		list + "file = 'a'\ncwe = 1":            "either finding",
		strings.Replace(list, "['d']", "[]", 1): "needs both",
		"command = ['make', 'test']\n" + list:   "JUnit report",
		"protect = ['**/x']\n" + list:           "protect",
		"files = {'../x' = 'y'}\n" + list:       "inside the repository",
	} {
		if _, err := ParseList(userfile.TOML{Name: "p.toml", Text: []byte(text)}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}

func FuzzAPatchStaysInside(f *testing.F) {
	f.Add(list)
	for text := range diffs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = ParseList(userfile.TOML{Text: []byte(text)})
		changed, _ := apply(text)
		for name := range changed {
			if !inside(name) {
				t.Errorf("it changes %q", name)
			}
		}
	})
}
