package juliet

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/recipes/internal/juliet/judge"
)

// layoutDependent matches the weaknesses whose effect depends on what memory
// happens to hold, or on where things lie: uninitialised and unterminated data,
// stale stack addresses, wild pointers, stray varargs and races.
var layoutDependent = regexp.MustCompile(`CWE(123|134|170|364|366|457|562|587|588|665|685|688|758|843)_`)

// shareable reports whether the case must act in a dispatcher as it does alone.
func (c *testCase) shareable() bool {
	return !c.has(needsOwnUnit) && !layoutDependent.MatchString(c.name) && !c.isTwoPrograms()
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

// translationUnit is files of different cases that are compiled together. They
// all include the same headers, so none sees a declaration it would not see alone.
type translationUnit struct {
	context string
	members []int
	text    strings.Builder
}

// dispatchers builds what it can of the batch into one program for each
// language. C stays apart, since C++'s runtime changes a process's heap.
func (t *tuner) dispatchers(cases []*testCase, subjects []judge.Subject) (all []judge.Dispatcher) {
	for _, language := range []string{"c", "c++"} {
		d := judge.Dispatcher{Language: language}
		for i, c := range cases {
			if c.language() == language && c.shareable() {
				d.Members = append(d.Members, i)
			}
		}
		if len(d.Members) == 0 {
			continue
		}
		t.dispatched = true
		d.Parts = append(t.compile(language, t.units(cases, subjects, d.Members)), t.table(language, subjects, d.Members))
		all = append(all, d)
	}
	return all
}

// units sorts the members' files into translation units. Two files of one case
// never meet, so each call between them stays a call between objects.
func (t *tuner) units(cases []*testCase, subjects []judge.Subject, members []int) (units []*translationUnit) {
	apart := t.tool.optimises()
	for _, i := range members {
		c := cases[i]
		for n, suffix := range c.suffixes {
			if path.Ext(suffix) == ".h" {
				continue
			}
			file := c.withHeader(c.sources[n])
			context := strings.Join(file.context, "\n") + "\n"
			at := slices.IndexFunc(units, func(u *translationUnit) bool {
				return !apart && u.context == context && u.members[len(u.members)-1] != i
			})
			if at < 0 {
				at, units = len(units), append(units, &translationUnit{context: context})
			}
			units[at].add(i, subjects[i].Path(suffix), file)
			t.merged = t.merged || len(units[at].members) > 1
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

// add includes an unchanged file. Its private names get the member's number, and its macros end with it.
func (u *translationUnit) add(member int, file string, scanned *sourceFile) {
	u.members = append(u.members, member)
	scoped := appendNew(slices.Clone(scanned.private), scanned.macros...)
	fmt.Fprintf(&u.text, "#ifndef %s\n", judge.SkipMacro(member))
	for _, name := range scoped {
		fmt.Fprintf(&u.text, "#pragma push_macro(%q)\n", name)
	}
	for _, name := range scanned.private {
		fmt.Fprintf(&u.text, "#define %s %[1]s_custody%d\n", name, member)
	}
	fmt.Fprintf(&u.text, "#include \"%s\"\n", file)
	for _, name := range scoped {
		fmt.Fprintf(&u.text, "#pragma pop_macro(%q)\n", name)
	}
	u.text.WriteString("#endif\n")
}

// compile gives a part for each unit, after one for each header that is worth precompiling.
func (t *tuner) compile(language string, units []*translationUnit) (parts []judge.Part) {
	users := map[string][]*translationUnit{}
	for _, u := range units {
		users[u.context] = append(users[u.context], u)
	}
	for n, u := range units {
		object := fmt.Sprintf("%s-%d.o", language, n)
		step := observer.Step{Kind: oracle.Build, Name: object, Stdin: oracle.Bytes(u.context + u.text.String())}
		var use []string
		if same := users[u.context]; len(same) >= t.usesToPrecompile(language, u.context) {
			header := t.precompile(language, same)
			if same[0] == u {
				parts = append(parts, header)
			}
			step.Stdin, step.Needs = oracle.Bytes(u.text.String()), []string{header.Step.Name}
			if use = []string{"-include-pch", header.Step.Name}; t.tool.Family == "gcc" {
				use = []string{"-include", strings.TrimSuffix(header.Step.Name, ".gch")}
			}
		}
		step.Argv = t.tool.compiler(language, append(use, "-c", "-o", object, "-x", language, "-")...)
		parts = append(parts, judge.Part{Step: step, Members: u.members, Object: object})
	}
	return parts
}

// usesToPrecompile is when a precompiled header starts to pay. Clang writes one
// in little more than the time it takes to parse a C++ library header.
func (t *tuner) usesToPrecompile(language, context string) int {
	if t.tool.Family == "clang" && language == "c++" && strings.Contains(context, "using namespace std") {
		return 2
	}
	return 6
}

func (t *tuner) precompile(language string, users []*translationUnit) judge.Part {
	text := []byte(users[0].context)
	name := language + "-" + ledger.Sum(text).Encoded()[:12] + ".h"
	t.headers[name], t.precompiled = text, true
	part := judge.Part{Step: observer.Step{
		Kind: oracle.Build, Name: name + ".gch", Argv: t.tool.compiler(language, "-c", "-o", name+".gch", "-x", language+"-header", harnessDir+name),
	}}
	for _, u := range users {
		part.Members = append(part.Members, u.members...)
	}
	part.Members = slices.Compact(slices.Sorted(slices.Values(part.Members)))
	return part
}

// table is the dispatcher's list of roles. It names them as the linker does, so it is C for both languages.
func (t *tuner) table(language string, subjects []judge.Subject, members []int) judge.Part {
	var declarations, entries strings.Builder
	for _, i := range members {
		bad, good := subjects[i].Entry(judge.Bad), subjects[i].Entry(judge.Good)
		fmt.Fprintf(&declarations, "void %s(void), %s(void);\n", bad, good)
		fmt.Fprintf(&entries, "#ifndef %s\n[%d] = %s, [%d] = %s,\n#endif\n", judge.SkipMacro(i), judge.Slot(i, judge.Bad), bad, judge.Slot(i, judge.Good), good)
	}
	object := language + "-table.o"
	return judge.Part{Members: members, Object: object, Step: observer.Step{
		Kind: oracle.Build, Name: object, Argv: t.tool.compiler("c", "-c", "-o", object, "-x", "c", "-"),
		Stdin: oracle.Bytes(declarations.String() + "void (*const custody_roles[])(void) = {\n" + entries.String() + "};\n"),
	}}
}
