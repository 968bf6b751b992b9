// Package rooted follows paths as a process would whose root is some folder, such as an unpacked image.
package rooted

import (
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// maxHops is Linux's limit on the links in one path.
const maxHops = 40

// Root is a folder of this machine. The empty one is the machine's own root.
type Root string

// Host is where a path without links lies on this machine.
func (r Root) Host(name string) string { return string(r) + name }

// Resolve returns the path without links that an absolute one comes to.
func (r Root) Resolve(name string) (string, error) { return r.Follow(name, func(string) {}) }

// Follow is Resolve that visits each folder, link and file on the way, even if the end is missing.
func (r Root) Follow(name string, visit func(string)) (string, error) {
	at, rest := "/", strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(r.Host(next))
		if err != nil {
			return "", err
		}
		visit(next)
		if info.Mode()&fs.ModeSymlink == 0 {
			at = next
			continue
		}
		hops++
		if hops > maxHops {
			return "", &fs.PathError{Op: "follow", Path: name, Err: syscall.ELOOP}
		}
		target, err := os.Readlink(r.Host(next))
		if err != nil {
			return "", err
		}
		if path.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at, nil
}

// Find returns the first regular file of this name in the folders of a PATH, or "". A name with a slash stands for itself.
func (r Root) Find(name, searchPath string) string {
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		candidates = nil
		for folder := range strings.SplitSeq(searchPath, ":") {
			candidates = append(candidates, folder+"/"+name)
		}
	}
	for _, candidate := range candidates {
		if resolved, err := r.Resolve(candidate); err == nil && path.IsAbs(candidate) {
			if info, err := os.Lstat(r.Host(resolved)); err == nil && info.Mode().IsRegular() {
				return resolved
			}
		}
	}
	return ""
}

// Head returns up to limit bytes of a regular file, or nothing.
func (r Root) Head(name string, limit int64) []byte {
	resolved := r.Find(name, "")
	if resolved == "" {
		return nil
	}
	file, err := os.Open(r.Host(resolved))
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, limit)) // what cannot be read says nothing
	return data
}

// Interpreter returns the words of a script's first line, after its #!.
func (r Root) Interpreter(name string) []string {
	const longestLine = 256 // the kernel's
	first, _, _ := strings.Cut(string(r.Head(name, longestLine)), "\n")
	line, isScript := strings.CutPrefix(first, "#!")
	if !isScript {
		return nil
	}
	return strings.Fields(line)
}

// Within reports whether a clean path is one of the folders, or lies beneath one.
func Within(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") })
}
