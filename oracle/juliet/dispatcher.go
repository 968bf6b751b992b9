package juliet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// Dispatcher is one program for many subjects of a language. Its argument says which role of which subject to run.
type Dispatcher struct {
	Language string `json:"language"`
	// Headers precompile what the units that need them include.
	Headers []record.Step     `json:"headers,omitzero"`
	Units   []TranslationUnit `json:"units"`
	// Table compiles C from standard input. Like a unit's step, it is named after its object file.
	Table record.Step `json:"table"`
}

// TranslationUnit is files of different subjects that are compiled together.
// They are included after what the step has on its standard input.
type TranslationUnit struct {
	Step  record.Step `json:"step"`
	Files []File      `json:"files"`
}

// File is one unchanged file of a subject.
type File struct {
	// Subject is an index in the batch, and Suffix what follows its name.
	Subject int    `json:"subject"`
	Suffix  string `json:"suffix"`
	// Private names get the subject's number, and Macros end with the file.
	Private []string `json:"private,omitzero"`
	Macros  []string `json:"macros,omitzero"`
}

// slot is the place of a role in a dispatcher's table.
func slot(subject, role int) int { return 2*subject + role }

// members lists the subjects that have files in the units.
func members(units ...TranslationUnit) (subjects []int) {
	for _, u := range units {
		for _, file := range u.Files {
			subjects = append(subjects, file.Subject)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(subjects)))
}

func (u *TranslationUnit) source(subjects []Subject) record.Bytes {
	text := []byte(u.Step.Stdin)
	for _, file := range u.Files {
		scoped := slices.Concat(file.Private, file.Macros)
		for _, name := range scoped {
			text = fmt.Appendf(text, "#pragma push_macro(\"%s\")\n", name)
		}
		for _, name := range file.Private {
			text = fmt.Appendf(text, "#define %s %[1]s_custody%d\n", name, file.Subject)
		}
		text = fmt.Appendf(text, "#include \"%s\"\n", subjects[file.Subject].path(file.Suffix))
		for _, name := range scoped {
			text = fmt.Appendf(text, "#pragma pop_macro(\"%s\")\n", name)
		}
	}
	return record.Bytes(text)
}

// tableSource names the roles as the linker does, so it is C for both languages.
func tableSource(subjects []Subject, members []int) record.Bytes {
	var declarations, entries []byte
	for _, i := range members {
		for role := range roleNames {
			declarations = fmt.Appendf(declarations, "void %s(void);\n", subjects[i].entry(role))
			entries = fmt.Appendf(entries, "[%d] = %s,\n", slot(i, role), subjects[i].entry(role))
		}
	}
	return record.Bytes(fmt.Sprintf("%svoid (*const custody_roles[])(void) = {\n%s};\n", declarations, entries))
}

// remaining gives the units without the subjects that have left the dispatcher.
func (r *round) remaining(d *Dispatcher) (units []TranslationUnit) {
	for _, u := range d.Units {
		if u.Files = slices.DeleteFunc(slices.Clone(u.Files), func(f File) bool { return r.ways[f.Subject] != shared }); len(u.Files) > 0 {
			units = append(units, u)
		}
	}
	return units
}

// dispatch builds a dispatcher of the subjects that are still in it, and runs them.
func (r *round) dispatch(d *Dispatcher) {
	units := r.remaining(d)
	all := members(units...)
	if len(all) == 0 {
		return
	}
	build := func(step record.Step, suspects []int) {
		step.Env, step.Needs = r.bench.Env, append([]string{r.ready}, step.Needs...)
		r.check(step, func(o *record.Observation) { r.blame(all, suspects, o) })
	}
	for _, header := range d.Headers {
		users := slices.DeleteFunc(slices.Clone(units), func(u TranslationUnit) bool { return !slices.Contains(u.Step.Needs, header.Name) })
		if len(users) > 0 {
			build(header, members(users...))
		}
	}
	var objects []string
	for _, u := range units {
		u.Step.Stdin, objects = u.source(r.batch.Subjects), append(objects, u.Step.Name)
		build(u.Step, members(u))
	}
	table := d.Table
	table.Stdin, objects = tableSource(r.batch.Subjects, all), append(objects, table.Name)
	build(table, all)
	link := "link-" + d.Language
	build(record.Step{
		Kind: record.KindBuild, Name: link, Needs: objects, Argv: r.bench.Link[d.Language].On(append([]string{"-o", dispatcherProgram}, objects...)...),
	}, all)

	// One subject's static initialiser would act in the runs of all, so the program first runs no role.
	idle := r.bench.Prepare[len(r.bench.Prepare)-1]
	idle.Name, idle.Argv, idle.Needs = "idle-"+d.Language, slices.Concat(r.bench.Wrapper, []string{dispatcherProgram}), []string{link}
	r.add(idle, func(o *record.Observation) {
		if failed(&idle, o) || !r.flagsAll && r.bench.flags(o) {
			r.blame(all, all, o)
		}
	})
	for _, i := range all {
		r.run(i, Bad, dispatcherProgram, idle.Name, new(replay.Blocked))
		r.run(i, Good, dispatcherProgram, idle.Name, new(replay.Blocked))
	}
}

// complaintsIn keeps the lines in which a compiler or linker names what failed.
func complaintsIn(stderr string) string {
	var kept strings.Builder
	for line := range strings.Lines(stderr) {
		if strings.Contains(line, "error") || strings.Contains(line, "undefined reference") || strings.Contains(line, "in function `") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// blame sends a failed dispatcher's members to another round. The suspects that
// the errors name, or else all of them, leave it. A wrong guess costs only
// time: no subject is build_failed but by a separate build of its own.
func (r *round) blame(all, suspects []int, o *record.Observation) {
	complaints := complaintsIn(string(o.Stderr))
	named := slices.DeleteFunc(slices.Clone(suspects), func(i int) bool { return !strings.Contains(complaints, r.batch.Subjects[i].Name) })
	switch {
	case r.last:
		named = all
	case len(named) == 0:
		named = suspects
	}
	for _, i := range all {
		r.next[i] = min(r.next[i], shared)
	}
	for _, i := range named {
		r.next[i] = separately
	}
}
