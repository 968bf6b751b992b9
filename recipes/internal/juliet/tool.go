package juliet

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/lazy"
)

// tool is a [[tool]] table.
type tool struct {
	Name string `toml:"name"`
	// Preset supplies the keys that the table leaves out.
	Preset string `toml:"preset"`
	// Inputs are those of the recipe that the tool sees; by default, all.
	Inputs    []string `toml:"inputs"`
	CC        string   `toml:"cc"`
	CXX       string   `toml:"cxx"`
	Family    string   `toml:"family"`
	Flags     []string `toml:"flags"`
	CFlags    []string `toml:"c_flags"`
	CXXFlags  []string `toml:"cxx_flags"`
	LinkFlags []string `toml:"link_flags"`
	Build     string   `toml:"build"`

	Wrapper        []string                     `toml:"wrapper"`
	Env            map[string]string            `toml:"env"`
	CWEEnv         map[string]map[string]string `toml:"cwe_env"`
	FixedAddresses *bool                        `toml:"fixed_addresses"`
	Detect         string                       `toml:"detect"`
	DetectExit     bool                         `toml:"detect_exit"`
	Char           string                       `toml:"char"`

	// Analyse is a static analyser's command, and Report where it writes SARIF.
	Analyse []string `toml:"analyse"`
	Report  string   `toml:"report"`
	// Kinds gives the weaknesses that each kind of report stands for.
	Kinds map[string][]int `toml:"kinds"`
	// Control says that the tool is not meant to report anything.
	Control bool `toml:"control"`

	// compilerAnalyses says that the compiler, with these last arguments, is the analyser.
	compilerAnalyses []string
	// usualKinds are those of its preset, or of the sanitizers.
	usualKinds map[string][]int
	// gaveUp are the kinds by which its preset's tool says that it could not read a case.
	gaveUp []string
	// detectReplaced says that the recipe's pattern gave way to its preset's, which has kinds.
	detectReplaced bool
}

var groupName = lazy.Regexp(`^CWE[1-9]\d*$`)

// complete fills in the defaults and checks the table at key.
func (t *tool) complete(p *planner.Planner, key string, r *recipe) error {
	if err := t.applyPreset(r.Oracle); err != nil {
		return p.File.Errorf(key+".preset", "%w", err)
	}
	if err := ledger.CheckName("tool name", t.Name); err != nil {
		return p.File.Errorf(key+".name", "%w", err)
	}
	t.CC = cmp.Or(t.CC, "gcc")
	t.CXX = cmp.Or(t.CXX, cxxBeside(t.CC))
	if t.Family == "" && strings.Contains(path.Base(t.CC), "clang") {
		t.Family = "clang"
	}
	t.Family = cmp.Or(t.Family, "gcc")
	t.Build = cmp.Or(t.Build, r.Build, "separate")
	t.Char = cmp.Or(t.Char, t.usualChar())
	t.FixedAddresses = cmp.Or(t.FixedAddresses, new(true))

	_, patternErr := judge.Detection{Pattern: t.Detect}.Detector()
	words := slices.Concat(t.Flags, t.CFlags, t.CXXFlags, t.LinkFlags, t.Wrapper, t.Analyse)
	for _, rule := range []struct {
		broken       bool
		key, message string
	}{
		{t.Family != "gcc" && t.Family != "clang", "family", `family must be "gcc" or "clang": the compiler whose flags this one takes`},
		{t.Build != "separate" && t.Build != "tuned", "build", `build must be "separate" or "tuned"`},
		{r.Build != "" && t.Build != r.Build, "build", "build differs from the one at the top of the recipe; give it in one place"},
		{t.Char != "signed" && t.Char != "unsigned", "char", `char must be "signed" or "unsigned"`},
		{patternErr != nil, "detect", fmt.Sprint(patternErr)},
		{r.Oracle == "arithmetic" && (t.Detect != "" || t.DetectExit), "detect", `detect and detect_exit belong to oracle = "sanitizer"`},
		{r.Oracle == "arithmetic" && (t.analyses() || len(t.Kinds) > 0 || t.Control), "analyse", `analyse, kinds and control belong to oracle = "sanitizer"`},
		{t.analyses() && len(t.Wrapper)+len(t.LinkFlags) > 0, "analyse", "an analyser links and runs nothing, so it takes no wrapper or link_flags"},
		{t.analyses() && t.Report == "" && t.Detect == "" && !t.DetectExit, "analyse", "say how the analyser reports: report for SARIF, or a detect pattern for text"},
		{t.Report != "" && !t.analyses(), "report", "report is where an analyser writes SARIF, so it needs analyse"},
		{t.Report != "" && t.Detect != "", "report", "give either report or detect"},
		{t.Report != "" && !isLocalGlob(t.Report), "report", `report must be "stdout", "stderr", or a file or glob in the folder where the analyser starts`},
		{strings.Contains(t.CC+t.CXX, " -"), "cc", "cc and cxx each name one program; put its arguments in flags"},
		{slices.ContainsFunc(words, func(w string) bool { return w == "" || strings.ContainsRune(w, 0) }), "flags", "a flag or argument is empty or holds a NUL"},
		{!validEnv(t.Env), "env", badEnv},
	} {
		if rule.broken {
			return p.File.Errorf(key+"."+rule.key, "tool %s: %s", t.Name, rule.message)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(t.CWEEnv)) {
		if !groupName().MatchString(group) {
			return p.File.Errorf(key+".cwe_env", "%q is not a weakness such as CWE401", group)
		}
		if !validEnv(t.CWEEnv[group]) {
			return p.File.Errorf(key+".cwe_env", badEnv)
		}
	}
	return t.checkKinds(p, key)
}

const badEnv = "a name in an environment is empty or holds '=', or a name or value holds a NUL"

func validEnv(env map[string]string) bool {
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return false
		}
	}
	return true
}

// cxxBeside is the C++ compiler that is usually installed beside cc, or "".
func cxxBeside(cc string) string {
	dir, name := path.Split(cc)
	switch {
	case name == "cc":
		return dir + "c++"
	case strings.Contains(name, "clang"):
		return dir + strings.Replace(name, "clang", "clang++", 1)
	case strings.Contains(name, "gcc"):
		return dir + strings.Replace(name, "gcc", "g++", 1)
	}
	return ""
}

// usualChar is only what the plan expects; every unit checks it.
func (t *tool) usualChar() string {
	char := "unsigned"
	if slices.Contains([]string{"amd64", "386", "loong64"}, runtime.GOARCH) {
		char = "signed"
	}
	for _, flag := range t.Flags {
		if flag == "-fsigned-char" || flag == "-funsigned-char" {
			char = strings.TrimSuffix(flag[len("-f"):], "-char")
		}
	}
	return char
}

// compiler is the command for a language, with all the flags that it takes.
func (t *tool) compiler(language string, args ...string) []string {
	program, own := t.CC, t.CFlags
	if language == "c++" {
		program, own = t.CXX, t.CXXFlags
	}
	// Diagnostics are recorded, so they must not quote the suite.
	quiet := []string{"-fno-diagnostics-show-caret"}
	if t.Family == "clang" {
		quiet = []string{"-fno-caret-diagnostics", "-ferror-limit=0"}
	}
	return slices.Concat([]string{program}, t.Flags, own, quiet, []string{"-I", supportDir}, args)
}

// support is what every program of a selection is linked with.
type support struct {
	languages   []string
	threads     bool
	forceBranch bool
}

// plan gives the tool's commands, without its batches.
func (t *tool) plan(s support, oracleName string) judge.Tool {
	planned := judge.Tool{Name: t.Name, Wrapper: t.Wrapper, Env: t.Env, CWEEnv: t.CWEEnv, FixedAddresses: *t.FixedAddresses, Link: map[string]judge.Command{}}
	if oracleName != "arithmetic" {
		planned.Detection = t.detection()
	}
	if t.analyses() {
		t.planAnalyser(&planned, s.languages)
		return planned
	}
	var needs, objects []string
	add := func(kind, name string, argv []string) {
		planned.Prepare = append(planned.Prepare, record.Step{Kind: kind, Name: name, Argv: argv, Env: t.Env, Needs: needs})
		needs = []string{name}
	}
	compile := func(file string, flags ...string) {
		object := strings.TrimSuffix(path.Base(file), ".c") + ".o"
		add(record.KindBuild, object, t.compiler("c", append(flags, "-c", "-o", object, file)...))
		objects = append(objects, object)
	}
	add(record.KindFact, "version", []string{t.CC, "--version"})
	var forMain, forIO []string
	if s.forceBranch {
		forMain, forIO = []string{"-DCUSTODY_FORCE_BRANCH"}, []string{"-DglobalReturnsTrueOrFalse=custody_unused_coin"}
	}
	if oracleName == "arithmetic" {
		forMain = append(forMain, "-DCUSTODY_ARITHMETIC")
	}
	compile(harnessDir+"main.c", forMain...)
	compile(supportDir+"/io.c", forIO...)
	if s.threads {
		compile(supportDir + "/std_thread.c")
	}
	for _, language := range s.languages {
		planned.Link[language] = judge.Command{Before: t.compiler(language), After: slices.Concat(objects, t.LinkFlags, []string{"-lpthread", "-lm"})}
	}
	// C++ if there is any, so that a missing C++ compiler stops the unit and is no case's failure.
	add(record.KindBuild, "probe", planned.Link[slices.Max(s.languages)].On("-o", "probe"))
	add(record.KindFact, "probe-run", slices.Concat(t.Wrapper, []string{"/scratch/probe"}))
	probe := &planned.Prepare[len(planned.Prepare)-1]
	probe.FixedAddresses = planned.FixedAddresses
	if oracleName == "arithmetic" {
		probe.Name, probe.Want = "abi", new("char: "+t.Char+", 8 bits; short: 2 bytes; int: 4 bytes\n")
	} else {
		planned.SelfTest = t.selfTestByRunning(&planned, slices.Max(s.languages))
	}
	return planned
}

// programs lists the host's programs that the tool starts, and those that they start if they are scripts.
func (t *tool) programs(p *planner.Planner, c *planner.Common, languages []string) (programs []string, err error) {
	var commands [][]string
	for _, language := range append([]string{"c"}, languages...) {
		commands = append(commands, t.reader(language))
	}
	if len(t.Wrapper) > 0 {
		commands = append(commands, slices.Concat(t.Wrapper, []string{"/scratch/probe"}))
	}
	for _, argv := range commands {
		found, err := p.HostPrograms(c, planner.Command{Argv: argv, Env: t.Env, ThroughHostScripts: true})
		if err != nil {
			return nil, fmt.Errorf("tool %s: %w", t.Name, err)
		}
		programs = appendNew(programs, found...)
	}
	return programs, nil
}
