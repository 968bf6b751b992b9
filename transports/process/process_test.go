package process

import (
	"strings"
	"testing"
)

func TestRewrite(t *testing.T) {
	for _, want := range []string{
		"®/scratch", "®/inputs/a.c", "-I®/inputs/include", "--out=®/scratch/a", "-Wl,-rpath,®/scratch", "@®/scratch/args",
		"®/inputs/a:®/inputs/b:/usr/bin", `cd ®/scratch&&cat "®/inputs/a b" >®/scratch/x; echo $(ls ®/inputs)`, "open('®/inputs/a')",
		"®/inputs/scratch/inputs", "/scratchpad", "/inputs.txt", "/usr/inputs", "./scratch", "$HOME/scratch", "http://host/inputs",
	} {
		if got := Rewrite("®", strings.ReplaceAll(want, "®", "")); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add("gcc -o/scratch/a /inputs/\xff")
	f.Fuzz(func(t *testing.T, text string) {
		const root = "/$1\x00"
		if got := Rewrite(root, text); !strings.Contains(text, "\x00") && strings.ReplaceAll(got, root, "") != text {
			t.Errorf("%q became %q", text, got)
		}
	})
}
