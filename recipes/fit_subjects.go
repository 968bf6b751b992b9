package recipes

import (
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

// subject is what a fitted recipe runs, in a copy of the folder.
type subject struct {
	About, Role string
	Build       [][]string
	Run         []string
	// Files are each a case, and the last argument of Run. With none there is one case.
	Files []string
	// JUnit, if set, is the report that it writes. Otherwise all that it writes is kept.
	JUnit string
	// Tools are the programs that a build file starts.
	Tools []string

	// program is the one that an environment must have to be of use.
	program string
}

// chooseSubject takes the first kind of work that the folder has.
func (f *fitting) chooseSubject() bool {
	for _, find := range []func() *subject{f.notebooks, f.rScripts, f.compiled, f.pythonScripts, f.pythonTests, f.makefile, f.testSuite, f.shellScripts} {
		if found := find(); found != nil {
			f.subject = *found
			return true
		}
	}
	return false
}

// scriptFolders are where people keep the files that they run, beside the top.
var scriptFolders = []string{".", "notebooks", "scripts", "analysis", "experiments"}

// scripts lists the files with one of these endings that lie in such a folder.
func (f *fitting) scripts(endings ...string) []string {
	return slices.DeleteFunc(slices.Clone(f.files), func(name string) bool {
		return !slices.Contains(scriptFolders, path.Dir(name)) || !slices.Contains(endings, path.Ext(name)) || strings.HasPrefix(path.Base(name), ".")
	})
}

func (f *fitting) has(name string) bool { return slices.Contains(f.files, name) }

// head returns the start of a file, or nothing.
func (f *fitting) head(name string) string {
	file, err := os.Open(filepath.Join(f.dir, name))
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return string(text)
}

// unused drops the scripts that another loads. The pattern's first group is what that names.
func (f *fitting) unused(scripts []string, loads *regexp.Regexp) []string {
	loaded := map[string]bool{}
	for _, script := range scripts {
		for _, match := range loads.FindAllStringSubmatch(f.head(script), -1) {
			loaded[path.Base(match[1])] = true
		}
	}
	return slices.DeleteFunc(scripts, func(script string) bool {
		return loaded[path.Base(script)] || loaded[strings.TrimSuffix(path.Base(script), path.Ext(script))]
	})
}

// each is the subject that runs every one of the files, or nil if there is none.
func each(files []string, role, program string, run ...string) *subject {
	if len(files) == 0 {
		return nil
	}
	about := files[0]
	if len(files) > 1 {
		about = fmt.Sprintf("%s and %d more", files[0], len(files)-1)
	}
	return &subject{About: about, Role: role, Run: run, Files: files, program: program}
}

func (f *fitting) notebooks() *subject {
	return each(f.scripts(".ipynb"), "notebook", "jupyter-nbconvert",
		"python3", "-m", "nbconvert", "--to=notebook", "--execute", "--inplace", "--ExecutePreprocessor.record_timing=False")
}

var (
	sourcedByR     = lazy.Regexp(`source\(\s*["']([^"']+)`)
	importedModule = lazy.Regexp(`(?m)^\s*(?:from|import)\s+(\w+)`)
	sourcedByShell = lazy.Regexp(`(?m)^\s*(?:source|\.)\s+["']?([^\s"']+)`)
	pythonTest     = lazy.Regexp(`(^|/)(test_[^/]*|[^/]*_test)\.py$`)
	mainFunction   = lazy.Regexp(`(?m)^(?:int\s+)?main\s*\(`)
)

func (f *fitting) rScripts() *subject {
	return each(f.unused(f.scripts(".R", ".r"), sourcedByR()), "r", "Rscript", "Rscript")
}

func (f *fitting) pythonScripts() *subject {
	scripts := slices.DeleteFunc(f.unused(f.scripts(".py"), importedModule()), func(name string) bool {
		return pythonTest().MatchString(name) || slices.Contains([]string{"setup.py", "conftest.py", "noxfile.py", "__init__.py"}, path.Base(name))
	})
	return each(scripts, "python", "python3", "python3", "-B")
}

func (f *fitting) pythonTests() *subject {
	if !slices.ContainsFunc(f.files, pythonTest().MatchString) {
		return nil
	}
	return &subject{
		About: "the tests", Role: "pytest", Run: []string{"python3", "-m", "pytest", "-qq", "--junitxml=junit.xml"}, JUnit: "junit.xml", program: "python3",
	}
}

func (f *fitting) shellScripts() *subject {
	return each(f.unused(f.scripts(".sh"), sourcedByShell()), "shell", "", "bash")
}

// compiled is for C and C++, with a build file or as one program.
func (f *fitting) compiled() *subject {
	sources := slices.DeleteFunc(slices.Clone(f.files), func(name string) bool {
		return !slices.Contains([]string{".", "src"}, path.Dir(name)) || !slices.Contains([]string{".c", ".cc", ".cpp", ".cxx"}, path.Ext(name))
	})
	if len(sources) == 0 && !f.has("CMakeLists.txt") {
		return nil
	}
	compiler := "cc"
	if slices.ContainsFunc(sources, func(name string) bool { return path.Ext(name) != ".c" }) {
		compiler = "c++"
	}
	if made := f.makefile(); made != nil {
		made.Tools = []string{compiler}
		return made
	}
	if f.has("CMakeLists.txt") {
		return &subject{
			About: "the CMake project's tests", Role: "cmake", Tools: []string{compiler, "make"},
			Build: [][]string{{"cmake", "-S", ".", "-B", "/scratch/build"}, {"cmake", "--build", "/scratch/build"}},
			Run:   []string{"ctest", "--test-dir", "/scratch/build", "--quiet", "--no-tests=error"},
		}
	}
	mains := slices.DeleteFunc(slices.Clone(sources), func(name string) bool { return !mainFunction().MatchString(f.head(name)) })
	if len(mains) == 0 {
		return nil
	}
	if len(mains) > 1 {
		f.notes = append(f.notes, fmt.Sprintf("%s have a main too; give each a [[role]] to compare them", strings.Join(mains[1:], ", ")))
	}
	sources = slices.DeleteFunc(sources, func(name string) bool { return slices.Contains(mains[1:], name) })
	build := slices.Concat([]string{compiler, "-O2", "-o", "/scratch/program"}, sources, []string{"-lm"})
	return &subject{About: mains[0], Role: "program", Build: [][]string{build}, Run: []string{"/scratch/program"}}
}

func (f *fitting) makefile() *subject {
	at := slices.IndexFunc(f.files, func(name string) bool { return name == "Makefile" || name == "makefile" || name == "GNUmakefile" })
	if at < 0 {
		return nil
	}
	text := f.head(f.files[at])
	run := []string{"make"}
	for _, target := range []string{"run", "test", "check"} {
		if len(run) == 1 && regexp.MustCompile(`(?m)^`+target+`\s*:`).MatchString(text) {
			run = append(run, target)
		}
	}
	return &subject{About: "`" + strings.Join(run, " ") + "`", Role: "make", Run: run}
}

// testSuite is for the languages whose own tool runs a project's tests.
func (f *fitting) testSuite() *subject {
	for _, suite := range [][]string{{"Cargo.toml", "cargo", "test", "--offline"}, {"go.mod", "go", "test", "./..."}, {"package.json", "npm", "test"}} {
		if !f.has(suite[0]) {
			continue
		}
		run := slices.Clone(suite[1:])
		if _, err := os.Stat("/usr/local/go/bin/go"); err == nil && run[0] == "go" {
			run[0] = "/usr/local/go/bin/go"
		}
		f.notes = append(f.notes, "a run has no network, so the project's dependencies must be in the folder, or be inputs")
		return &subject{About: "`" + strings.Join(suite[1:], " ") + "`", Role: suite[1], Run: run}
	}
	return nil
}
