package recipes

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/userfile"
)

// A one-off command's folder is copied into memory. These bounds also catch a command given in a home folder.
const (
	maxOneOffBytes = 1 << 30
	maxOneOffFiles = 100_000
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
}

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
	if err := checkOneOffSize(o.Dir); err != nil {
		return nil, err
	}
	type table = map[string]any
	text, err := toml.Marshal(table{
		"schema": schema, "name": "one-off", "kind": "command",
		"limits": table{"timeout": timeout, "memory": memory, "scratch": scratch, "output": "1024GiB", "processes": 4096, "cpus": 4096},
		"inputs": table{"folder": table{"path": "."}},
		"role":   []table{{"name": "command", "copy": "folder", "run": o.Argv}},
		"case":   []table{{"name": "once", "outputs": o.Outputs, "keep": table{"written": true}}},
	})
	if err != nil {
		return nil, err
	}
	return parse(&Recipe{file: userfile.TOML{Name: "the command", Text: text, Generated: true}, dir: o.Dir})
}

func checkOneOffSize(dir string) error {
	var files, size int64
	return filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == ".git" || entry.Name() == ".custody") {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if files, size = files+1, size+info.Size(); files > maxOneOffFiles || size > maxOneOffBytes {
			return fmt.Errorf("this folder holds more than the %d GiB or %d files that a one-off command may copy; "+
				"run it in a smaller folder, or write a recipe that names its inputs (`custody init`)", maxOneOffBytes>>30, maxOneOffFiles)
		}
		return nil
	})
}
