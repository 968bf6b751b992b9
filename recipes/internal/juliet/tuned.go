package juliet

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/lazy"
)

// layoutDependent matches the weaknesses whose effect depends on what memory
// happens to hold, or on where things lie: uninitialised and unterminated data,
// stale stack addresses, wild pointers, stray varargs and races.
var layoutDependent = lazy.Regexp(`CWE(123|134|170|364|366|457|562|587|588|665|685|688|758|843)_`)

// shareable reports whether the case must act in a dispatcher as it does alone.
func (c *testCase) shareable() bool {
	return !c.has(needsOwnUnit) && !layoutDependent().MatchString(c.name) && !c.isTwoPrograms()
}

// isTwoPrograms is true of a case whose roles are unrelated files, which may define the same names.
func (c *testCase) isTwoPrograms() bool {
	return !slices.ContainsFunc(c.suffixes, func(suffix string) bool { return suffix[0] != '_' })
}

// optimises reports whether the compiler may look across functions, and so across cases in one unit.
func (t *tool) optimises() bool {
	return slices.ContainsFunc(slices.Concat(t.Flags, t.CFlags, t.CXXFlags), func(flag string) bool {
		return strings.HasPrefix(flag, "-O") && flag != "-O0" || strings.HasPrefix(flag, "-flto") || flag[0] == '@'
	})
}

// tuner plans one tool's dispatchers.
type tuner struct {
	tool *tool
	// headers gains the files to precompile, by their names in the harness.
	headers map[string][]byte
	// What it has done, for the plan's interventions.
	dispatched, precompiled, merged bool
}

// dispatchers builds what it can of the batch into one program for each
// language. C stays apart, since C++'s runtime changes a process's heap.
func (t *tuner) dispatchers(cases []*testCase) (all []judge.Dispatcher) {
	for _, language := range []string{"c", "c++"} {
		d := judge.Dispatcher{Language: language, Units: t.units(cases, language), Table: t.compile("c", language+"-table.o")}
		if len(d.Units) > 0 {
			t.dispatched = true
			t.compileUnits(&d)
			all = append(all, d)
		}
	}
	return all
}

// units sorts a language's files into translation units, each with the headers
// that its files include and no others, so that none sees a declaration it would
// not see alone. Two files of one case never meet, so a call between them stays
// a call between objects.
func (t *tuner) units(cases []*testCase, language string) (units []judge.TranslationUnit) {
	apart := t.tool.optimises()
	for i, c := range cases {
		if c.language() != language || !c.shareable() {
			continue
		}
		for n, suffix := range c.suffixes {
			if path.Ext(suffix) == ".h" {
				continue
			}
			file := c.withHeader(c.sources[n])
			context := record.Bytes(strings.Join(file.context, "\n") + "\n")
			at := slices.IndexFunc(units, func(u judge.TranslationUnit) bool {
				return !apart && u.Step.Stdin == context && u.Files[len(u.Files)-1].Subject != i
			})
			if at < 0 {
				at, units = len(units), append(units, judge.TranslationUnit{Step: record.Step{Stdin: context}})
			}
			units[at].Files = append(units[at].Files, judge.File{Subject: i, Suffix: suffix, Private: file.private, Macros: file.macros})
			t.merged = t.merged || len(units[at].Files) > 1
		}
	}
	return units
}

// withHeader adds to a file what it gets from its case's own header.
func (c *testCase) withHeader(file *sourceFile) *sourceFile {
	at := slices.Index(c.suffixes, ".h")
	if !file.includesOwn || at < 0 {
		return file
	}
	header := c.sources[at]
	return &sourceFile{
		context: appendNew(slices.Clone(file.context), header.context...),
		macros:  appendNew(slices.Clone(file.macros), header.macros...),
		private: appendNew(slices.Clone(file.private), header.private...),
	}
}

// compileUnits completes the units' steps, and precompiles the headers for which that pays.
func (t *tuner) compileUnits(d *judge.Dispatcher) {
	uses := map[record.Bytes]int{}
	for _, u := range d.Units {
		uses[u.Step.Stdin]++
	}
	for n := range d.Units {
		step := &d.Units[n].Step
		context, object := step.Stdin, fmt.Sprintf("%s-%d.o", d.Language, n)
		if uses[context] < t.usesToPrecompile(d.Language, string(context)) {
			*step = t.compile(d.Language, object)
			step.Stdin = context
			continue
		}
		header := t.precompile(d, []byte(context))
		if t.tool.Family == "clang" {
			*step = t.compile(d.Language, object, "-include-pch", header)
		} else {
			*step = t.compile(d.Language, object, "-include", strings.TrimSuffix(header, ".gch"))
		}
		step.Needs = []string{header}
	}
}

// compile makes an object of standard input.
func (t *tuner) compile(language, object string, flags ...string) record.Step {
	return record.Step{Kind: record.KindBuild, Name: object, Argv: t.tool.compiler(language, append(flags, "-c", "-o", object, "-x", language, "-")...)}
}

// usesToPrecompile is when a precompiled header starts to pay. Clang writes one
// in little more than the time it takes to parse a C++ library header.
func (t *tuner) usesToPrecompile(language, context string) int {
	if t.tool.Family == "clang" && language == "c++" && strings.Contains(context, "using namespace std") {
		return 2
	}
	return 6
}

// precompile adds the header to the dispatcher, once, and returns the name of its step and file.
func (t *tuner) precompile(d *judge.Dispatcher, text []byte) string {
	source := d.Language + "-" + ledger.Sum(text).Encoded()[:12] + ".h"
	name := source + ".gch"
	if !slices.ContainsFunc(d.Headers, func(step record.Step) bool { return step.Name == name }) {
		t.headers[source], t.precompiled = text, true
		d.Headers = append(d.Headers, record.Step{
			Kind: record.KindBuild, Name: name, Argv: t.tool.compiler(d.Language, "-c", "-o", name, "-x", d.Language+"-header", harnessDir+source),
		})
	}
	return name
}
