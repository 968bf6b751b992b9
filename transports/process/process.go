// Package process is the transport without isolation, for machines that forbid
// namespaces. It stands plain folders in for /inputs, /scratch and /tmp, and protects nothing.
package process

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/custody/custody/transports/lazy"
)

// Prepare makes inputs, scratch and tmp in root. The inputs are copies,
// because nothing would keep a subject from changing the originals; but for
// each that shared has a path for, there is a link to that.
func Prepare(root string, inputs, shared map[string]string) error {
	for _, name := range []string{"inputs", "scratch", "tmp"} {
		if err := os.MkdirAll(filepath.Join(root, name), 0o700); err != nil {
			return err
		}
	}
	for name, source := range inputs {
		place := copyInput
		if shared[source] != "" {
			place, source = os.Symlink, shared[source]
		}
		if err := place(source, filepath.Join(root, "inputs", name)); err != nil {
			return fmt.Errorf("copy the input %s: %w", name, err)
		}
	}
	return nil
}

func copyInput(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		if err := os.CopyFS(target, os.DirFS(source)); err != nil {
			return err
		}
		return copyTimes(source, target)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

// copyTimes keeps which file is newer than which, for tools such as make.
func copyTimes(source, target string) error {
	return fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return os.Chtimes(filepath.Join(target, name), time.Time{}, info.ModTime())
	})
}

var (
	// word is a run of characters that may be part of a path.
	word = lazy.Regexp(`[^\s"'` + "`" + `=:,;|&<>(@]+`)
	// containerPath is a word that starts with one of the folders, perhaps after an option such as -I.
	containerPath = lazy.Regexp(`^(-[A-Za-z]+)?/(?:inputs|scratch)(?:$|[/)\]}\\])`)
)

// Rewrite points every path in text that starts with /inputs or /scratch at its stand-in under root.
func Rewrite(root, text string) string {
	if !strings.Contains(text, "/inputs") && !strings.Contains(text, "/scratch") {
		return text
	}
	return word().ReplaceAllStringFunc(text, func(w string) string {
		match := containerPath().FindStringSubmatch(w)
		if match == nil {
			return w
		}
		option := match[1]
		return option + root + w[len(option):]
	})
}
