package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const gitDeadline = 5 * time.Minute

// errNotCommitted is the only failure after which the folder is read from disk.
var errNotCommitted = errors.New("no commit holds the folder")

func findCheckout(dir string) (top, prefix string) {
	for top = dir; ; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top, prefix
		}
		if top == filepath.Dir(top) {
			return "", ""
		}
		prefix = path.Join(filepath.Base(top), prefix)
	}
}

// git prepares a command that the repository's configuration cannot turn into
// a fetch, a hook or a look at another folder. Only plumbing that applies no
// filter may be run with it: even `git status` runs the repository's commands.
func (b *builder) git(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "git", slices.Concat([]string{
		"--no-pager", "--no-replace-objects", "--no-optional-locks", "--literal-pathspecs", "--work-tree=.",
		"-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull,
	}, args)...)
	command.Dir = b.Checkout
	command.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_CONFIG_")
	}), "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C",
		"GIT_CEILING_DIRECTORIES="+filepath.Dir(b.Checkout))
	command.WaitDelay = time.Second
	return command
}

func (b *builder) head(ctx context.Context) (string, error) {
	output, err := b.git(ctx, "rev-parse", "--quiet", "--verify", "HEAD").Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, exec.ErrNotFound), exited && exit.ExitCode() == 1 && len(exit.Stderr) == 0:
		return "", errNotCommitted
	case exited:
		return "", fmt.Errorf("git cannot read the checkout: %q; mend it, or pass --working-tree", bytes.TrimSpace(exit.Stderr))
	}
	return strings.TrimSpace(string(output)), err
}

func (b *builder) readHead(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, gitDeadline)
	defer cancel()
	commit, err := b.head(ctx)
	if err != nil {
		return err
	}
	store, err := openObjects(b.git(ctx, "cat-file", "--batch"))
	if err != nil {
		return err
	}
	defer store.close()
	tree, err := store.subtree(commit, b.Prefix)
	if err != nil {
		return err
	}
	b.Source, b.Commit = GitHead, commit
	for level := []entry{{mode: modeTree, id: tree}}; len(level) > 0; {
		if level, err = b.readLevel(store, level); err != nil {
			return err
		}
	}
	return b.findUncommitted(ctx)
}

// readLevel reads the objects at one depth in a single exchange with git, and returns those below.
func (b *builder) readLevel(store *objects, level []entry) (below []entry, err error) {
	store.ask(level)
	for _, object := range level {
		err := store.receive(object, func(size int64, content io.Reader) error {
			if object.mode != modeTree {
				return b.read(File{Path: object.name, Size: size, Executable: object.mode == modeExecutable}, content)
			}
			children, err := readTree(content, len(object.id)/2)
			if err == nil {
				children, err = b.admitChildren(object.name, children)
			}
			below = append(below, children...)
			return err
		})
		if errors.Is(err, errMissing) && object.name != "" {
			b.Unreadable = append(b.Unreadable, Omission{object.name, err.Error()})
		} else if err != nil {
			return nil, err
		}
	}
	return below, nil
}

func (b *builder) admitChildren(parent string, children []entry) (admitted []entry, err error) {
	for _, child := range children {
		child.name = path.Join(parent, child.name)
		ok, err := b.admit(child.name)
		switch {
		case err != nil:
			return nil, err
		case !ok:
		case child.mode == modeLink:
			b.Skipped = append(b.Skipped, Omission{child.name, "symbolic link"})
		case child.mode == modeSubmodule:
			b.Skipped = append(b.Skipped, Omission{child.name, "submodule"})
		default:
			admitted = append(admitted, child)
		}
	}
	return admitted, nil
}

// findUncommitted lists files that were edited, deleted or added since the commit.
func (b *builder) findUncommitted(ctx context.Context) error {
	root, err := os.OpenRoot(b.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	known := map[string]bool{}
	for _, file := range b.Files {
		known[file.Path] = true
		if !unchanged(root, file) {
			b.Uncommitted = append(b.Uncommitted, file.Path)
		}
	}
	for _, omission := range slices.Concat(b.Skipped, b.Unreadable) {
		known[omission.Path] = true
	}
	listing, err := b.git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", path.Join(".", b.Prefix)).Output()
	if err != nil {
		return fmt.Errorf("git cannot list the working tree: %w; mend its index, or pass --working-tree", err)
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(listing), "\x00"), "\x00") {
		name = path.Clean(strings.TrimPrefix(name, b.Prefix+"/"))
		if name != "." && !known[name] && !b.leftOut(name) {
			known[name] = true
			b.Uncommitted = append(b.Uncommitted, strings.ToValidUTF8(name, "\uFFFD"))
		}
	}
	return nil
}

func (b *builder) leftOut(name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if b.excluded(name) || instructs(name) || slices.Contains(b.own, name) {
			return true
		}
	}
	return false
}

// unchanged overlooks line endings, which git may convert on checkout.
func unchanged(root *os.Root, committed File) bool {
	info, err := root.Lstat(committed.Path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > 2*committed.Size {
		return false
	}
	if committed.Data == nil {
		return info.Size() == committed.Size
	}
	file, err := openListed(root, committed.Path, info)
	if err != nil {
		return false
	}
	defer file.Close()
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return false
	}
	return bytes.Equal(data, committed.Data) || bytes.Equal(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), committed.Data)
}
