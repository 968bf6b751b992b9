package juliet

import (
	"io/fs"
	"path"
	"slices"

	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
)

// analyses reports whether the tool reads the cases, and runs none.
func (t *tool) analyses() bool { return len(t.Analyse)+len(t.compilerAnalyses) > 0 }

func (t *tool) tuned() bool { return t.Build == "tuned" && !t.analyses() }

// reader is the command, an analyser's or a compiler's, that takes a language's files.
func (t *tool) reader(language string) []string {
	if len(t.Analyse) == 0 {
		return t.compiler(language, t.compilerAnalyses...)
	}
	own := t.CFlags
	if language == "c++" {
		own = t.CXXFlags
	}
	return slices.Concat(t.Analyse, t.Flags, own, []string{"-I" + supportDir})
}

// planAnalyser gives an analyser's commands. Like any tool it must first pass a harmless program.
func (t *tool) planAnalyser(planned *judge.Tool, languages []string) {
	planned.FixedAddresses, planned.Analyse = false, map[string]judge.Command{}
	for _, language := range languages {
		planned.Analyse[language] = judge.Command{Before: t.reader(language), After: []string{}}
	}
	analysis := func(name, file string) record.Step {
		return record.Step{Kind: record.KindFact, Name: name, Argv: append(t.reader("c"), harnessDir+file), Env: t.Env, Outputs: planned.Detection.Files()}
	}
	planned.Prepare = []record.Step{analysis("probe-run", harmlessFile)}
	planned.SelfTest = t.selfTest(t.reader("c")[0], nil, []record.Step{analysis("flawed", flawedFile)})
}

func isLocalGlob(pattern string) bool {
	_, err := path.Match(pattern, "")
	return err == nil && fs.ValidPath(pattern) && pattern != "."
}
