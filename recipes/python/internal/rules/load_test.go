package rules_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/custody/custody/recipes/python/internal/rules"
)

const validSink = "[[sink]]\nrule = \"ssrf\"\ncalls = [\"net.{get,put}\"]\nargs = [\"0\"]\n"

func load(text string) (*rules.Set, error) {
	return rules.Load([]rules.File{{Path: "own.toml", Data: []byte(text)}})
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(validSink, ""), "\x00") + "\x00"
	for _, text := range []string{validSink, "\ufeff" + validSink, strings.ReplaceAll(validSink, "\n", "\r\n"), utf16} {
		set, err := load(text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if sinks := set.Lookup("net.put", true).Sinks; len(sinks) != 1 || sinks[0].Of.CWE != 918 {
			t.Errorf("%q gave %v", text, sinks)
		}
		if sinks := set.Lookup("net.putter", true).Sinks; len(sinks) != 0 {
			t.Errorf("a longer name gave %v", sinks)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		validSink + "argz = []\n":                                       `own.toml:5: unknown key "argz"; did you mean "args"?`,
		validSink + "form = \n":                                         "own.toml:5:",
		validSink + "prove = \"yes\"\n":                                 "own.toml:5:",
		validSink + strings.Replace(validSink, "ssrf", "srf", 1):        `own.toml:5: sink: no rule is named "srf"`,
		validSink + "form = \"html\"\n":                                 `own.toml:1: sink: form is "html"`,
		validSink + "when = [{ arg = [\"a\"], matches = '(' }]\n":       "own.toml:1: sink: error parsing regexp",
		strings.Replace(validSink, `"0"`, `"-1"`, 1):                    `args holds "-1"`,
		strings.Replace(validSink, "put}", "put", 1):                    "not closed",
		"\n[[source]]\nwhat = \"x\"\n":                                  `own.toml:2: source: the key "names" is required`,
		"[[rule]]\nid = \"ssrf\"\n":                                     "already defined",
		"[[rule]]\nid = \"own\"\nseverity = \"low\"\nmessage = \"m\"\n": `the key "cwe" is required`,
		"# caf\xe9\n": "own.toml:1: not UTF-8",
		"[[sanitizer]]\ncalls = [\"a\"]\nremoves = \"<x\"\n": `own.toml:1: sanitizer: removes holds "x"`,
		"[words]\nguard = ['']\n":                            "would match everything",
		strings.Repeat("#", 2<<20):                           "at most 1 MiB",
	} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(validSink)
	f.Add("[[alias]]\nnames = [\"a\"]\nto = \"b\"\n[calls]\nexits = [\"*.{a,b}*\"]\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := load(text); err != nil && !strings.HasPrefix(err.Error(), "own.toml") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

// Looking for a word's fixed text first must never change what the word matches.
func TestWordsMatchAsExpressions(t *testing.T) {
	texts := []string{"", "x", "Bar", "fooBAZ", "a foo7", "quux", "QX", "baſe", "ÉTÉ", "zz\xffbar"}
	for _, word := range []string{`bar`, `(foo)?ba[rz]`, `foo\d|^x$`, `q(uu)*x`, `(quux|)`, `BASE`, `été`, `\w+$`} {
		set, err := load("[words]\nvalidator = ['" + word + "']\n")
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range texts {
			if got, want := set.Words.Validator.Find(text), regexp.MustCompile("(?i)"+word).FindStringIndex(text); !slices.Equal(got, want) {
				t.Errorf("%s in %q: got %v, want %v", word, text, got, want)
			}
		}
	}
}
