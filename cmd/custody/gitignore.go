package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/custody/custody/transports/userfile"
)

// gitPattern spells a file's name so that a line of .gitignore matches it alone.
var gitPattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?", "\r", "?")

// ignoreInGit adds a file to the .gitignore beside it, which also serves a repository that is made later.
func ignoreInGit(path string) error {
	dir, name := filepath.Split(path)
	list, line := filepath.Join(dir, ".gitignore"), "/"+gitPattern.Replace(name)
	old, err := os.ReadFile(list)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if strings.HasSuffix("\n"+string(old), "\n"+line+"\n") {
		return nil
	}
	if len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	return userfile.Write(list, append(old, line+"\n"...))
}
