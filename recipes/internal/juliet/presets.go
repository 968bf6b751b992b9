package juliet

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

//go:embed presets.toml
var presetsText string

// reportsBySort lists kinds of report under the sort of flaw that they tell of.
type reportsBySort map[string][]string

type preset struct {
	CC               string            `toml:"cc"`
	Flags            []string          `toml:"flags"`
	Env              map[string]string `toml:"env"`
	Wrapper          []string          `toml:"wrapper"`
	Analyse          []string          `toml:"analyse"`
	CompilerAnalyses []string          `toml:"compiler_analyses"`
	Detect           string            `toml:"detect"`
	Reports          reportsBySort     `toml:"reports"`
	GaveUp           []string          `toml:"gave_up"`
	Samples          []string          `toml:"samples"`
}

// isReadWholeBy reports whether a pattern finds the tool's leaks and its other reports alike.
func (p preset) isReadWholeBy(detect string) bool {
	pattern, err := regexp.Compile(detect)
	if err != nil || pattern.MatchString("") || len(p.Samples) == 0 {
		return false // a broken pattern is refused later
	}
	return !slices.ContainsFunc(p.Samples, func(sample string) bool { return !pattern.MatchString(sample + "\n") })
}

type presetFile struct {
	Sorts      map[string][]int  `toml:"sorts"`
	Sanitizers reportsBySort     `toml:"sanitizers"`
	Undefined  preset            `toml:"undefined"`
	Presets    map[string]preset `toml:"preset"`
}

var loadPresets = sync.OnceValues(func() (file presetFile, err error) {
	err = toml.NewDecoder(strings.NewReader(presetsText)).DisallowUnknownFields().Decode(&file)
	return file, err
})

// applyPreset fills the table from its preset, and gives it the kinds that go with the way in which it is read.
func (t *tool) applyPreset(oracleName string) error {
	if oracleName == "arithmetic" {
		if t.Preset != "" {
			return fmt.Errorf("a preset belongs to oracle = %q", "sanitizer")
		}
		return nil
	}
	file, err := loadPresets()
	if err != nil {
		return err
	}
	chosen, known := file.Presets[t.Preset]
	if t.Preset == "" {
		chosen = t.impliedPreset(file.Presets)
	} else if !known {
		return fmt.Errorf("unknown preset %q; the presets are %s", t.Preset, strings.Join(slices.Sorted(maps.Keys(file.Presets)), ", "))
	}
	t.Name, t.CC = cmp.Or(t.Name, t.Preset), cmp.Or(t.CC, chosen.CC)
	t.Flags = slices.Concat(chosen.Flags, t.Flags)
	t.Env = overlaid(chosen.Env, t.Env)
	if len(t.Wrapper) == 0 {
		t.Wrapper = chosen.Wrapper
	}
	if len(t.Analyse) == 0 {
		t.Analyse, t.compilerAnalyses = chosen.Analyse, chosen.CompilerAnalyses
	}
	if len(t.Kinds) == 0 && chosen.isReadWholeBy(t.Detect) {
		t.Detect, t.detectReplaced = "", true // it would count a leak as the detection of an overflow
	}
	if t.Detect != "" || t.Report != "" {
		return nil // its kinds are its own
	}
	var sanitizers reportsBySort
	if chosen.Detect == "" && !t.analyses() {
		sanitizers = file.Sanitizers
		if slices.ContainsFunc(t.sanitizers(), checksForUndefined) {
			chosen = file.Undefined
		}
	}
	t.Detect, t.gaveUp, t.usualKinds = chosen.Detect, chosen.GaveUp, file.kinds(sanitizers, chosen.Reports)
	return nil
}

// sanitizers lists what the tool's flags give to -fsanitize.
func (t *tool) sanitizers() (names []string) {
	for _, flag := range slices.Concat(t.Flags, t.CFlags, t.CXXFlags) {
		if list, found := strings.CutPrefix(flag, "-fsanitize="); found {
			names = append(names, strings.Split(list, ",")...)
		}
	}
	return names
}

// checksForUndefined goes by the others' names, since UndefinedBehaviorSanitizer has dozens.
func checksForUndefined(sanitizer string) bool {
	return !slices.Contains([]string{"address", "hwaddress", "pointer-compare", "pointer-subtract", "leak", "memory", "thread"}, sanitizer)
}

// impliedPreset says how to read a tool that a recipe spells out in full. Its commands stay the recipe's.
func (t *tool) impliedPreset(presets map[string]preset) preset {
	flags := slices.Concat(t.Flags, t.CFlags, t.CXXFlags)
	onlyCompiles := len(t.sanitizers())+len(t.Wrapper)+len(t.Analyse) == 0
	var like preset
	switch {
	case slices.ContainsFunc(t.Wrapper, func(word string) bool { return path.Base(word) == "valgrind" }):
		like = presets["valgrind"]
	case onlyCompiles && slices.Contains(flags, "-fanalyzer"):
		like = presets["gcc-analyzer"]
	case onlyCompiles && slices.Contains(flags, "--analyze"):
		like = presets["clang-analyzer"]
	case len(t.Wrapper)+len(t.Analyse) == 0 && slices.Contains(t.sanitizers(), "address"):
		like = presets["asan"]
	}
	if like.CompilerAnalyses != nil {
		t.LinkFlags = nil // nothing is linked
	}
	return preset{CC: like.CC, CompilerAnalyses: like.CompilerAnalyses, Detect: like.Detect, Reports: like.Reports, Samples: like.Samples}
}

// kinds turns tables by sort into one by kind.
func (f presetFile) kinds(tables ...reportsBySort) map[string][]int {
	kinds := map[string][]int{}
	for _, reports := range tables {
		for sort, names := range reports {
			for _, name := range names {
				kinds[name] = append(kinds[name], f.Sorts[sort]...)
			}
		}
	}
	return kinds
}

func overlaid(under, over map[string]string) map[string]string {
	if len(under) == 0 {
		return over
	}
	both := maps.Clone(under)
	maps.Copy(both, over)
	return both
}
