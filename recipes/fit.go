package recipes

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/process"
	"github.com/custody/custody/transports/userfile"
)

// Fitted is a recipe for what a folder holds.
type Fitted struct {
	Text []byte
	// About says what it runs. Notes are what the user must still see to.
	About string
	Notes []string
}

// fitting is a recipe in the making. Its exported fields fill the template.
type fitting struct {
	Name, Path string
	Exclude    []string
	// Inputs are lines of [inputs] beside the folder's, and Bin and Lib where an environment's programs and libraries are looked for.
	Inputs   []string
	Bin, Lib string
	subject

	dir   string
	notes []string
	// files are the folder's, by path.
	files []string
}

// Fit looks at a folder, and writes a recipe that runs what it finds there, to be saved at out.
// It is nil if the folder holds nothing that it knows. It runs nothing.
func Fit(dir, out string) (*Fitted, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	folder := OneOff{Dir: dir, Exclude: []string{"__pycache__", ".ipynb_checkpoints", "*.custody"}}
	found, err := folder.survey()
	if err != nil {
		return nil, err
	}
	f := &fitting{dir: dir, files: found.files, Exclude: folder.Exclude}
	if !f.chooseSubject() {
		return nil, nil
	}
	f.Name = cmp.Or(strings.Trim(notInName().ReplaceAllString(fmt.Sprintf("%.60s", filepath.Base(dir)), "-"), "-._"), "experiment")
	if err := f.placeAt(out); err != nil {
		return nil, err
	}
	for _, name := range found.leftOut {
		f.Exclude = append(f.Exclude, exactly(name))
	}
	if len(found.leftOut) > 0 {
		f.notes = append(f.notes, "left out, since they hold secrets: "+strings.Join(found.leftOut, ", "))
	}
	f.chooseEnvironment(found.environments)
	page, err := template.New("").Funcs(template.FuncMap{"quote": userfile.Quote, "list": quoteList}).ParseFS(embedded, "templates/fitted.toml.tmpl")
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = page.ExecuteTemplate(&text, "fitted.toml.tmpl", f)
	return &Fitted{text.Bytes(), f.About, f.notes}, err
}

var notInName = lazy.Regexp(`[^A-Za-z0-9._-]+`)

func quoteList(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = userfile.Quote(word)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// placeAt starts the recipe's paths at its own folder, and keeps the recipe out of the input, where a comment would change the plan.
func (f *fitting) placeAt(out string) error {
	out, err := filepath.Abs(out)
	if err != nil {
		return err
	}
	if f.Path, err = filepath.Rel(filepath.Dir(out), f.dir); err != nil {
		return err
	}
	f.Path = filepath.ToSlash(f.Path)
	if inside, err := filepath.Rel(f.dir, out); err == nil && filepath.IsLocal(inside) {
		f.Exclude = append(f.Exclude, exactly(filepath.ToSlash(inside)))
	}
	return nil
}

// declarations are the files that describe an environment, each with the command that makes it.
var declarations = map[string]string{
	"pixi.toml":        "pixi install",
	"environment.yml":  "conda env create -p .conda -f environment.yml",
	"uv.lock":          "uv sync",
	"requirements.txt": "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
}

// chooseEnvironment takes the first that has the subject's program: an active one in the folder, another there, an active one elsewhere, or pyenv's.
func (f *fitting) chooseEnvironment(inFolder []string) {
	active := []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")}
	var candidates []string
	for _, inside := range inFolder {
		folder := filepath.Join(f.dir, inside)
		if slices.Contains(active, folder) || inside == ".pixi/envs/default" {
			candidates = slices.Insert(candidates, 0, folder)
		} else {
			candidates = append(candidates, folder)
		}
	}
	candidates = append(candidates, active...)
	shells := filepath.Dir(filepath.Dir(planner.ShellsProgram(f.program, f.dir)))
	if filepath.IsAbs(shells) && (process.IsEnvironment(shells) || planner.IsPyenvPython(shells)) {
		candidates = append(candidates, shells)
	}
	at := slices.IndexFunc(candidates, func(folder string) bool {
		_, err := os.Stat(filepath.Join(folder, "bin", f.program))
		return folder != "" && f.program != "" && err == nil
	})
	for _, inside := range inFolder {
		if at < 0 || filepath.Join(f.dir, inside) != candidates[at] {
			f.Exclude = append(f.Exclude, exactly(inside))
		}
	}
	if at >= 0 {
		f.addEnvironment(candidates[at])
		return
	}
	for _, name := range slices.Sorted(maps.Keys(declarations)) {
		if slices.Contains(f.files, name) {
			f.notes = append(f.notes, fmt.Sprintf("%s describes an environment that is not here, so the recipe uses /usr; to pin it, run `%s`, and write the recipe again", name, declarations[name]))
			return
		}
	}
}

var basePython = lazy.Regexp(`(?m)^home *= *(/.*?)/bin\s*$`)

func (f *fitting) addEnvironment(folder string) {
	written := folder
	if inside, err := filepath.Rel(f.dir, folder); err == nil && filepath.IsLocal(inside) {
		written = filepath.ToSlash(filepath.Join(f.Path, inside))
	}
	exclude := append(unneeded(folder), unusedPackages(folder, strings.Join(f.Run, " "), f.dir, f.files)...)
	f.Inputs, f.Bin = append(f.Inputs, installation("env", written, exclude, "")), "/inputs/env/bin:"+capture.HostPath
	f.About += " in the environment " + written
	if planner.IsPyenvPython(folder) {
		f.Lib = "/inputs/env/lib"
	}
	settings, _ := os.ReadFile(filepath.Join(folder, "pyvenv.cfg")) // conda's has none
	if base := basePython().FindSubmatch(settings); base != nil && !planner.Within(string(base[1]), "/usr") {
		f.Inputs = append(f.Inputs, installation("python", string(base[1]), unneeded(string(base[1])), `, mount = "same"`))
	}
}

// installation is a line of [inputs].
func installation(name, written string, exclude []string, more string) string {
	if exclude != nil {
		more += ", exclude = " + quoteList(exclude)
	}
	return fmt.Sprintf("%s = { path = %s%s }", name, userfile.Quote(written), more)
}
