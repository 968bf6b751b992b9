package libraries

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/capture/internal/rooted"
)

// usualFolders are searched after the loader's cache, which musl does without.
var usualFolders = []string{"/lib64", "/usr/lib64", "/lib", "/usr/local/lib", "/usr/lib"}

// loader finds shared libraries as the system's does.
type loader struct {
	root rooted.Root
	// cached gives the paths that /etc/ld.so.cache has for each name.
	cached map[string][]string
	// machine is that of the system's own programs, or zero if unknown.
	machine elf.Machine
}

func newLoader(root rooted.Root) *loader {
	const largestCache = 16 << 20
	l := &loader{root: root, cached: parseCache(root.Head("/etc/ld.so.cache", largestCache))}
	if shell := rooted.ReadObject(root.Host(root.Find("/bin/sh", ""))); shell != nil {
		l.machine = shell.Machine
	}
	return l
}

// parseCache reads glibc's format. Older systems write another before it.
func parseCache(data []byte) map[string][]string {
	const magic, headerBytes, entryBytes = "glibc-ld.so.cache1.1", 48, 24
	cached := map[string][]string{}
	start := bytes.Index(data, []byte(magic))
	if start < 0 || len(data)-start < headerBytes {
		return cached
	}
	data = data[start:]
	text := func(at []byte) string {
		offset := min(uint64(binary.NativeEndian.Uint32(at)), uint64(len(data)))
		name, _, _ := bytes.Cut(data[offset:], []byte{0})
		return string(name)
	}
	entries := data[headerBytes:]
	for count := binary.NativeEndian.Uint32(data[len(magic):]); count > 0 && len(entries) >= entryBytes; count-- {
		name := text(entries[4:])
		cached[name], entries = append(cached[name], text(entries[8:])), entries[entryBytes:]
	}
	return cached
}

// find returns the path of a library, with its links unfollowed so that it outlasts an upgrade, or "".
func (l *loader) find(name string, first []string) string {
	if strings.Contains(name, "/") {
		return name
	}
	candidates := slices.Concat(within(first, name), l.cached[name], within(usualFolders, name))
	for _, candidate := range candidates {
		file := l.root.Find(candidate, "")
		if file == "" {
			continue
		}
		// The cache also lists the libraries of other architectures.
		if len(l.cached[name]) > 1 && l.machine != 0 {
			if object := rooted.ReadObject(l.root.Host(file)); object == nil || object.Machine != l.machine {
				continue
			}
		}
		return candidate
	}
	return ""
}

// linkable lists those of the files that a linker would find.
func (l *loader) linkable(names ...string) (found []string) {
	if len(names) == 0 {
		return nil
	}
	system := path.Dir(l.find("libc.so.6", nil))
	folders := []string{"/usr/local/lib", system, "/usr" + system}
	for _, name := range names {
		found = append(found, l.find(name, folders))
	}
	return found
}

func within(folders []string, name string) (paths []string) {
	for _, folder := range folders {
		paths = append(paths, path.Join(folder, name))
	}
	return paths
}
