package juliet

import (
	"context"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/check"
	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/internal/planner"
)

// pairSpec is the [pair] table.
type pairSpec struct {
	Flags []string `toml:"flags"`
	Pool  []string `toml:"pool"`
	// The rest are facts of the recipe's own image. Target is by architecture.
	GCC    string            `toml:"gcc"`
	Libc   string            `toml:"libc"`
	Target map[string]string `toml:"target"`
}

// planPair plans the bad function and goodB2G of the one pinned case.
func (r *recipe) planPair(ctx context.Context, p *planner.Planner) error {
	if err := p.Describe(&r.Common, judge.PairName, judge.Uint32Add, check.ExactOutput, check.PairClasses); err != nil {
		return err
	}
	if len(r.Pair.Pool) == 0 {
		return p.File.Errorf("pair", "the pair needs a pool of inputs")
	}
	if _, err := judge.PoolExpectations(r.Pair.Pool); err != nil {
		return p.File.Errorf("pair.pool", "%w", err)
	}
	subjects := slices.DeleteFunc(slices.Clone(r.Suite.Files), func(f pinnedFile) bool { return !strings.HasPrefix(f.Path, "testcases/") })
	if len(subjects) != 1 {
		return p.File.Errorf("suite.files", "a pair needs exactly one pinned file under testcases/")
	}
	if err := p.AddRuntime(&r.Common, planner.Load{Programs: []string{"gcc", "getconf"}, Small: true}); err != nil {
		return err
	}
	if err := r.Suite.addPinned(ctx, p); err != nil {
		return err
	}
	if _, err := addHarness(p, map[string][]byte{}, "pair.c", "uint32.c"); err != nil {
		return err
	}
	p.Intervene("driver", "custody's driver includes the unchanged case and calls one function: the bad one, or the static goodB2G. "+
		"goodG2B, whose input is fixed, is compiled and never called; the suite's own main is not compiled.")
	p.Intervene("stdin", "Each input is checked to be a plain decimal number that fits 32 bits, and given with one LF on a private standard input.")
	p.Intervene("diagnostics", quietDiagnostics)

	ownImage := !slices.Contains(p.Draft.Plan.Labels, "image-replaced")
	subject := subjects[0].Path
	return p.Draft.SetSpec(judge.PairSpec{Runtime: planner.MainRuntime, Pool: r.Pair.Pool, Roles: [2]judge.PairRole{
		r.Pair.role("bad", strings.TrimSuffix(path.Base(subject), ".c")+"_bad", subject, ownImage),
		r.Pair.role("goodB2G", "goodB2G", subject, ownImage),
	}})
}

// role checks the runtime and builds one function. On an image other than the
// recipe's own, the versions are recorded and only the ABI binds.
func (s *pairSpec) role(name, function, subject string, ownImage bool) judge.PairRole {
	version := func(fact, want string, argv ...string) record.Step {
		step := record.Step{Kind: record.KindFact, Role: name, Name: fact, Argv: argv}
		if ownImage && want != "" {
			step.Want = new(want + "\n")
		}
		return step
	}
	gcc := func(args ...string) []string {
		return slices.Concat([]string{"gcc"}, s.Flags, []string{"-fno-diagnostics-show-caret"}, args)
	}
	steps := []record.Step{
		version("gcc-version", s.GCC, "gcc", "-dumpfullversion"),
		version("target", s.Target[runtime.GOARCH], "gcc", "-dumpmachine"),
	}
	// A C library other than glibc has no such version to give.
	if ownImage && s.Libc != "" {
		steps = append(steps, version("libc-version", s.Libc, "getconf", "GNU_LIBC_VERSION"))
	}
	steps = append(steps,
		record.Step{Kind: record.KindBuild, Role: name, Name: "abi-probe", Argv: gcc("-o", "abi", harnessDir+"uint32.c")},
		record.Step{
			Kind: record.KindFact, Role: name, Name: "abi", Argv: []string{"/scratch/abi"}, Needs: []string{"abi-probe"},
			Want: new("unsigned int: 32 bits, at most 4294967295\n"),
		},
		record.Step{Kind: record.KindBuild, Role: name, Name: "subject", Needs: []string{"abi"}, Argv: gcc(
			"-I", supportDir, `-DSUBJECT="`+suiteDir+subject+`"`, "-DROLE="+function, "-o", "subject", harnessDir+"pair.c", supportDir+"/io.c")},
	)
	return judge.PairRole{Name: name, Steps: steps, Run: []string{"/scratch/subject"}}
}
