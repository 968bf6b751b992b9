package snapshot

import (
	"bufio"
	"bytes"
	"crypto/sha1" //nolint:gosec // Git names its objects by SHA-1.
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

const (
	modeTree       = "40000"
	modeExecutable = "100755"
	modeLink       = "120000"
	modeSubmodule  = "160000"
	modeCommit     = "commit" // no mode of git's: it marks the one object that no tree names

	maxTreeBytes = 64 << 20
)

var errMissing = errors.New("its git object is missing; clone without --filter")

type entry struct{ mode, name, id string }

func (e entry) kind() string {
	switch e.mode {
	case modeTree:
		return "tree"
	case modeCommit:
		return "commit"
	}
	return "blob"
}

// objects reads from `git cat-file --batch` and trusts none of it: git itself
// does not check that an object has the content its name promises.
type objects struct {
	command  *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

func openObjects(command *exec.Cmd) (*objects, error) {
	requests, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &objects{command, requests, bufio.NewReaderSize(replies, 1<<16)}, command.Start()
}

func (o *objects) close() {
	_ = o.command.Process.Kill() // it only reads, and may be blocked on a reply that nobody wants
	_ = o.command.Wait()
}

// ask writes in the background, since git blocks until its replies are read.
func (o *objects) ask(entries []entry) {
	var ids bytes.Buffer
	for _, e := range entries {
		ids.WriteString(e.id + "\n")
	}
	go ids.WriteTo(o.requests) //nolint:errcheck // A failed write shows as a missing reply.
}

// receive hands the next object to use, then checks its name.
func (o *objects) receive(want entry, use func(size int64, content io.Reader) error) error {
	header, err := o.replies.ReadString('\n')
	if err != nil {
		return fmt.Errorf("git stopped at object %s (%s); run git fsck, or clone again without --filter", want.id, want.name)
	}
	if header == want.id+" missing\n" {
		return errMissing
	}
	digits, ok := strings.CutPrefix(strings.TrimSuffix(header, "\n"), want.id+" "+want.kind()+" ")
	size, err := strconv.ParseInt(digits, 10, 64)
	if !ok || err != nil || size < 0 {
		return fmt.Errorf("git object %s (%s) is not a %s; run git fsck", want.id, want.name, want.kind())
	}
	hash := sha256.New()
	if len(want.id) == 2*sha1.Size {
		hash = sha1.New() //nolint:gosec // As above.
	}
	fmt.Fprintf(hash, "%s %d\x00", want.kind(), size)
	content := io.TeeReader(io.LimitReader(o.replies, size), hash)
	if err := use(size, content); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, content); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != want.id {
		return fmt.Errorf("git object %s (%s) does not hash to its name; the repository is damaged or forged, so clone it again", want.id, want.name)
	}
	_, err = o.replies.Discard(1)
	return err
}

// subtree returns the tree at prefix in a commit.
func (o *objects) subtree(commit, prefix string) (tree string, err error) {
	at := entry{mode: modeCommit, name: "HEAD", id: commit}
	o.ask([]entry{at})
	err = o.receive(at, func(_ int64, content io.Reader) error {
		_, err := fmt.Fscanf(io.LimitReader(content, 80), "tree %s\n", &tree)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("commit %s: %w", commit, err)
	}
	for name := range strings.FieldsFuncSeq(prefix, func(r rune) bool { return r == '/' }) {
		at = entry{mode: modeTree, name: name, id: tree}
		o.ask([]entry{at})
		var children []entry
		if err := o.receive(at, func(_ int64, content io.Reader) (err error) {
			children, err = readTree(content, len(commit)/2)
			return err
		}); err != nil {
			return "", err
		}
		i := slices.IndexFunc(children, func(child entry) bool { return child.name == name && child.mode == modeTree })
		if i < 0 {
			return "", errNotCommitted
		}
		tree = children[i].id
	}
	return tree, nil
}

// readTree refuses the names that would lead a later checkout of the snapshot astray.
func readTree(content io.Reader, idSize int) ([]entry, error) {
	data, err := io.ReadAll(io.LimitReader(content, maxTreeBytes))
	if err != nil {
		return nil, err
	}
	var entries []entry
	seen := map[string]bool{"": true, ".": true, "..": true, ".git": true}
	for len(data) > 0 {
		header, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, _ := strings.Cut(string(header), " ")
		if len(rest) < idSize || seen[name] || strings.Contains(name, "/") {
			return nil, fmt.Errorf("a git tree has a malformed or repeated entry %.80q; run git fsck", name)
		}
		seen[name] = true
		entries = append(entries, entry{strings.TrimPrefix(mode, "0"), name, hex.EncodeToString(rest[:idSize])})
		data = rest[idSize:]
	}
	return entries, nil
}
