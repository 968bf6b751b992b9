package recipes

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/userfile"
)

// OneOff is a command to record with no recipe file.
type OneOff struct {
	// Argv runs in a writable copy of Dir, whose files are pinned as the input "folder".
	Argv []string
	Dir  string
	// Outputs are the files, folders or globs that it must write, relative to Dir. All that it writes there is kept.
	Outputs []string
	// Timeout, Memory and Scratch are spelt as in a recipe; the defaults are "24h", "8GiB" and "4GiB".
	Timeout, Memory, Scratch string
	// Exclude holds globs of the files to leave out, as a .gitignore does.
	Exclude []string
	// AllowSecrets names the files of secrets, such as .env, that it gets. The others are left out.
	AllowSecrets []string
	// Secrets names the variables that it gets from the caller's environment, which are never stored.
	Secrets []string
	// Mounts are installations to pin and show at their own paths. The bin of each comes first on the PATH.
	Mounts []string
	GPUs   int

	// bins are the folders of the programs that the caller's shell has in place of the host runtime's.
	bins []string
}

type table = map[string]any

// Recipe returns the recipe that the command stands for.
func (o OneOff) Recipe() (*Recipe, error) {
	timeout, memory, scratch := cmp.Or(o.Timeout, "24h"), cmp.Or(o.Memory, "8GiB"), cmp.Or(o.Scratch, "4GiB")
	size := func(text string) error { return new(planner.Size).UnmarshalText([]byte(text)) }
	if err := errors.Join(new(planner.Duration).UnmarshalText([]byte(timeout)), size(memory), size(scratch)); err != nil {
		return nil, err
	}
	if !utf8.ValidString(strings.Join(slices.Concat(o.Argv, o.Outputs), " ")) {
		return nil, errors.New("the command and its outputs must be UTF-8 text")
	}
	found, err := o.survey()
	if err != nil {
		return nil, err
	}
	folder := table{"path": "."}
	inputs := table{"folder": folder}
	env, err := o.addInstallations(inputs, found)
	if err != nil {
		return nil, err
	}
	argv, err := o.inCopy()
	if err != nil {
		return nil, err
	}
	recipe := table{
		"schema": schema, "name": o.name(), "kind": "command",
		"limits":  table{"timeout": timeout, "memory": memory, "scratch": scratch, "output": "1024GiB", "processes": 4096, "cpus": 4096},
		"inputs":  inputs,
		"runtime": table{"secrets": o.Secrets, "gpus": o.GPUs},
		"role":    []table{{"name": "command", "copy": "folder", "run": argv, "env": env}},
		"case":    []table{{"name": "once", "outputs": o.Outputs, "keep": table{"written": true}}},
	}
	// The trial keeps no name of what was left out. An unpacked folder has none of it anyway.
	kept, err := toml.Marshal(recipe)
	if err != nil {
		return nil, err
	}
	exclude := slices.Clone(o.Exclude)
	for _, name := range found.leftOut {
		exclude = append(exclude, exactly(name))
	}
	folder["exclude"] = exclude
	text, err := toml.Marshal(recipe)
	if err != nil {
		return nil, err
	}
	return parse(&Recipe{kept: kept, file: userfile.TOML{Name: "the command", Text: text, Generated: true}, dir: o.Dir, leftOut: found.leftOut, oneOff: &o})
}

// inCopy points the command's absolute paths into the folder at its copy. Those of a mount stay, since it is seen there.
func (o OneOff) inCopy() ([]string, error) {
	dir, err := filepath.Abs(o.Dir)
	if err != nil || dir == filepath.Dir(dir) {
		return o.Argv, err
	}
	const inPath = `[^\s"'` + "`" + `=:,;|&<>()]`
	paths := regexp.MustCompile(`(^|[\s"'=:,;|&<>(@])((?:-[A-Za-z])?)(` + regexp.QuoteMeta(strings.ToValidUTF8(dir, "")) + inPath + `*)`)
	argv := make([]string, len(o.Argv))
	for i, arg := range o.Argv {
		argv[i] = paths.ReplaceAllStringFunc(arg, func(text string) string {
			match := paths.FindStringSubmatch(text)
			if !planner.Within(match[3], dir) || planner.Within(match[3], o.mounts(dir)...) {
				return text
			}
			return match[1] + match[2] + "/scratch/folder" + strings.TrimPrefix(match[3], dir)
		})
	}
	return argv, nil
}

// name is shared by the attempts at one job, which count as each other's other trials. So it stands for the
// program and its script, and not for later arguments, such as a seed. It is a digest since journals are published.
func (o OneOff) name() string {
	words := 2
	if len(o.Argv) > 1 && strings.HasPrefix(o.Argv[1], "-") {
		words = 1
		if slices.Contains([]string{"-c", "-e", "-m"}, o.Argv[1]) {
			words = 3
		}
	}
	sum := sha256.Sum256([]byte(strings.Join(o.Argv[:min(words, len(o.Argv))], "\x00")))
	return fmt.Sprintf("one-off-%x", sum[:3])
}
