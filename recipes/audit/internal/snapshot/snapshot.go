// Package snapshot reads the files that an audit covers into memory: the tree
// of a checkout's HEAD commit, or a plain folder.
//
// The repository is untrusted. Nothing in it may start a program, fetch an
// object or lead a read outside it. The package writes nothing, so no unmasked
// copy can outlive the run.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/opencontainers/go-digest"
)

const (
	maxFileBytes  = 8 << 20 // a larger file is hashed and not kept
	maxTotalBytes = 1 << 30
	maxEntries    = 200_000
	maxDepth      = 100
)

// The sources of a snapshot.
const (
	GitHead    = "git-head"
	Filesystem = "filesystem"
)

// Options narrow a snapshot. They come from the operator.
type Options struct {
	// Exclude holds glob patterns. One without a slash matches a name at any depth.
	Exclude []string
	// WorkingTree reads the folder as it is on disk, even in a checkout.
	WorkingTree bool
	// Own names custody's own files and folders, which are no part of the subject.
	Own []string
}

// Snapshot is a repository at one moment. Every list is sorted by path.
type Snapshot struct {
	Source string
	// Name is that of the checkout if Source is GitHead, and otherwise of the folder. It may be empty.
	Name   string
	Commit string // empty unless Source is GitHead
	// Checkout is the top of the enclosing git checkout, if any, and Prefix the way from there to the audited folder.
	Checkout, Prefix string

	Files       []File
	Excluded    []string
	Quarantined []string
	// Skipped holds what is no regular file. Unreadable holds what should have been read and was not.
	Skipped, Unreadable []Omission
	// Uncommitted lists the paths where the working tree differs from Commit.
	Uncommitted []string
	// Unmatched lists the patterns of Options.Exclude that left nothing out.
	Unmatched []string
}

// File is a regular file, unmasked.
type File struct {
	Path       string
	Size       int64
	Executable bool
	// Data is nil above maxFileBytes, and only then is Digest set.
	Data   []byte
	Digest digest.Digest
}

// Omission names a path that the snapshot lacks, and why.
type Omission struct{ Path, Reason string }

// Take reads the snapshot of dir.
func Take(ctx context.Context, dir string, options Options) (*Snapshot, error) {
	b, err := newBuilder(dir, options)
	if err != nil {
		return nil, err
	}
	err = errNotCommitted
	if b.Checkout != "" && !options.WorkingTree {
		err = b.readHead(ctx)
	}
	if errors.Is(err, errNotCommitted) {
		err = b.readFolder(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("snapshot of %s: %w", dir, err)
	}
	b.sort()
	b.Name = shownName(b.dir)
	if b.Source == GitHead {
		b.Name = shownName(b.Checkout)
	}
	for _, pattern := range b.patterns {
		if !pattern.matched {
			b.Unmatched = append(b.Unmatched, pattern.typed)
		}
	}
	return &b.Snapshot, nil
}

// DropContent frees the files' bytes, and keeps all else.
func (s *Snapshot) DropContent() {
	for i := range s.Files {
		s.Files[i].Data = nil
	}
}

// shownName returns a folder's own name, or "" if that would name the user or is not printable.
func shownName(dir string) string {
	name := filepath.Base(dir)
	home, err := os.UserHomeDir()
	if err == nil {
		home, _ = resolve(home) // one that is missing is not dir
	}
	if dir == home || dir == filepath.Dir(dir) || !isPrintable(name) {
		return ""
	}
	return name
}

func isPrintable(name string) bool {
	return utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

func resolve(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(absolute); errors.Is(err, os.ErrNotExist) || err == nil && !info.IsDir() {
		return "", errors.New("it is not a folder; name the folder that holds the code")
	}
	return filepath.EvalSymlinks(absolute)
}

// builder applies the rules that both sources share.
type builder struct {
	Snapshot
	dir      string
	patterns []*exclusion
	own      []string // relative to dir
	entries  int
	total    int64
}

// exclusion is a pattern as it was typed and as it is matched.
type exclusion struct {
	typed, glob string
	matched     bool
}

func newBuilder(dir string, options Options) (*builder, error) {
	resolved, err := resolve(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot audit %s: %w", dir, err)
	}
	b := &builder{dir: resolved}
	b.Checkout, b.Prefix = findCheckout(resolved)
	for _, typed := range options.Exclude {
		pattern := strings.TrimSuffix(filepath.ToSlash(typed), "/")
		if path.Clean(pattern) == "." {
			return nil, fmt.Errorf("--exclude %q leaves out everything; name a file or a folder", typed)
		}
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		if !doublestar.ValidatePattern(pattern) {
			return nil, fmt.Errorf("--exclude %q is not a glob pattern; write one like tests or src/**/generated_*.py", typed)
		}
		b.patterns = append(b.patterns, &exclusion{typed: typed, glob: strings.TrimPrefix(path.Clean(pattern), "/")})
	}
	for _, own := range options.Own {
		// What does not exist yet cannot get into the snapshot.
		if parent, err := resolve(filepath.Dir(own)); err == nil {
			if relative, err := filepath.Rel(b.dir, filepath.Join(parent, filepath.Base(own))); err == nil {
				b.own = append(b.own, filepath.ToSlash(relative))
			}
		}
	}
	return b, nil
}

// admit reports whether the file or folder at name is to be read, and lists it where it is not.
func (b *builder) admit(name string) (bool, error) {
	if b.entries++; b.entries > maxEntries {
		return false, fmt.Errorf("more than %d files and folders; leave some out with --exclude", maxEntries)
	}
	switch {
	case !isPrintable(name):
		b.Unreadable = append(b.Unreadable, Omission{strconv.Quote(name), "its name is not printable UTF-8; rename it"})
	case b.excluded(name):
		b.Excluded = append(b.Excluded, name)
	case instructs(name):
		b.Quarantined = append(b.Quarantined, name)
	case strings.Count(name, "/") >= maxDepth:
		b.Unreadable = append(b.Unreadable, Omission{name, fmt.Sprintf("it lies more than %d folders deep", maxDepth)})
	default:
		return true, nil
	}
	return false, nil
}

func (b *builder) excluded(name string) (excluded bool) {
	for _, pattern := range b.patterns {
		if doublestar.MatchUnvalidated(pattern.glob, name) {
			excluded, pattern.matched = true, true
		}
	}
	return excluded
}

// instructs reports whether coding agents read name as instructions.
func instructs(name string) bool {
	name = "/" + strings.ToLower(name)
	return slices.ContainsFunc([]string{
		"/agents.md", "/agents.override.md", "/claude.md", "/claude.local.md", "/gemini.md",
		"/.claude", "/.codex", "/.cursor", "/.gemini", "/.cursorrules", "/.windsurfrules", "/.clinerules",
		"/.github/copilot-instructions.md", "/.github/instructions",
	}, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// read takes file.Size bytes of content.
func (b *builder) read(file File, content io.Reader) (err error) {
	if file.Size > maxFileBytes {
		file.Digest, err = digest.FromReader(io.LimitReader(content, file.Size))
	} else {
		if b.total += file.Size; b.total > maxTotalBytes {
			return errTooLarge
		}
		file.Data = make([]byte, file.Size)
		_, err = io.ReadFull(content, file.Data)
	}
	if err == nil {
		b.Files = append(b.Files, file)
	}
	return err
}

var errTooLarge = errors.New("more than 1 GiB of files; leave some out with --exclude")

func (b *builder) sort() {
	slices.SortFunc(b.Files, func(x, y File) int { return cmp.Compare(x.Path, y.Path) })
	for _, names := range [][]string{b.Excluded, b.Quarantined, b.Uncommitted} {
		slices.Sort(names)
	}
	for _, omissions := range [][]Omission{b.Skipped, b.Unreadable} {
		slices.SortFunc(omissions, func(x, y Omission) int { return cmp.Compare(x.Path, y.Path) })
	}
}
