package userfile

import (
	"strings"
	"testing"
)

func TestEditsKeepAllElseAsItWasWritten(t *testing.T) {
	for before, after := range map[string]string{
		"[inputs]\nsrc = { path = 'a' } # a note\n":        "[inputs]\nsrc = { path = \"b\\\"\", mount = \"/m\" } # A NOTE\n",
		"[inputs.src]\n  PATH = \"\"\"a\"\"\"\n":           "[inputs.src]\n  mount = \"/m\"\nPATH = \"b\\\"\"\n",
		"inputs.\"src\" . path = \"a\"\nx = ['#not', 1]\n": "inputs.\"src\" . mount = \"/m\"\ninputs.\"src\" . path = \"b\\\"\"\nx = ['#not', 1]\n",
		"inputs = { src.path = \"a\", n = 1 }\n":           "inputs = { src.path = \"b\\\"\", src.mount = \"/m\", n = 1 }\n",
	} {
		file := TOML{Text: []byte(before)}
		edits := file.EditComments(strings.ToUpper)
		for _, s := range file.Strings() {
			if s.Is("inputs", "*", "path") && s.Value == "a" {
				edits = append(edits, s.Set(`b"`), file.AddBeside(s, "mount", "/m"))
			}
		}
		edited := TOML{Text: file.Apply(edits)}
		if err := edited.Peek(new(map[string]any)); string(edited.Text) != after || err != nil {
			t.Errorf("%q became %q (%v), want %q", before, edited.Text, err, after)
		}
	}
}
