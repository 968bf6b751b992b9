package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// History answers questions about the checkout around a folder, with the care
// that Take applies and without reading the folder. Outside a checkout it knows no commit.
type History struct{ b *builder }

// OpenHistory finds the checkout around dir, if there is one.
func OpenHistory(dir string) (History, error) {
	b, err := newBuilder(dir, Options{})
	return History{b}, err
}

// Prefix leads from the top of the checkout to the folder.
func (h History) Prefix() string { return h.b.Prefix }

// ask runs a command that says no by exiting 1.
func (h History) ask(ctx context.Context, args ...string) (output string, yes bool, err error) {
	if h.b.Checkout == "" {
		return "", false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, gitDeadline)
	defer cancel()
	data, err := h.b.git(ctx, args...).Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, exec.ErrNotFound), exited && exit.ExitCode() == 1:
		return "", false, nil
	case exited:
		return "", false, fmt.Errorf("git cannot read the checkout %s: %q", h.b.Checkout, bytes.TrimSpace(exit.Stderr))
	}
	return strings.TrimSpace(string(data)), err == nil, err
}

// Commit returns the full ID of the commit that revision names, or "" if the checkout has none.
func (h History) Commit(ctx context.Context, revision string) (string, error) {
	id, _, err := h.ask(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	return id, err
}

// Descends reports whether commit is ancestor or comes after it. Both are results of Commit.
func (h History) Descends(ctx context.Context, commit, ancestor string) (bool, error) {
	_, yes, err := h.ask(ctx, "-c", "core.commitGraph=false", "merge-base", "--is-ancestor", ancestor, commit)
	return yes, err
}

// Tracks reports whether the file or folder that name leads to is part of the HEAD commit.
func (h History) Tracks(ctx context.Context, name string) (bool, error) {
	_, target, err := locate(name)
	if err != nil {
		return false, err
	}
	relative, inside := beneath(h.b.Checkout, target)
	if !inside {
		return false, nil
	}
	head, err := h.Commit(ctx, "HEAD")
	if head == "" {
		return false, err
	}
	listing, _, err := h.ask(ctx, "ls-tree", head, "--", filepath.ToSlash(relative))
	return listing != "", err
}

// Controls reports whether whoever writes the folder, or its repository, could have written the file or a link to it.
func (h History) Controls(ctx context.Context, name string) (bool, error) {
	typed, target, err := locate(name)
	if err != nil {
		return false, err
	}
	top := h.b.dir
	if tracked, err := h.Tracks(ctx, top); err != nil {
		return false, err
	} else if tracked {
		top = h.b.Checkout
	}
	if _, inside := beneath(top, target); inside {
		return true, nil
	}
	for ; typed != filepath.Dir(typed); typed = filepath.Dir(typed) {
		if step, err := filepath.EvalSymlinks(filepath.Dir(typed)); err != nil {
			return false, err
		} else if _, inside := beneath(top, step); inside {
			return true, nil
		}
	}
	return false, nil
}

func locate(name string) (absolute, target string, err error) {
	if !filepath.IsAbs(name) {
		here, err := resolve(".") // .. leads out of the real folder, whatever $PWD says
		if err != nil {
			return "", "", err
		}
		name = here + string(filepath.Separator) + name
	}
	target, err = filepath.EvalSymlinks(name)
	return filepath.Clean(name), target, err
}

func beneath(top, name string) (relative string, inside bool) {
	relative, err := filepath.Rel(top, name)
	return relative, top != "" && err == nil && filepath.IsLocal(relative)
}
