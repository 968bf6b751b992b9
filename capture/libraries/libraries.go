// Package libraries lists the files of the host runtime on which a plan's tools and inputs
// depend: shared libraries, interpreters' modules, compilers' parts and headers.
//
// It reads files and runs nothing, so it knows only what they declare. No verdict rests on it.
package libraries

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// List is the blob that a runtime's Libraries names.
type List struct {
	Users []User `json:"users"`
	Roots []Root `json:"roots"`
}

// User is a tool of the plan, an input as /inputs/NAME, or a library that a command links, as -lNAME.
type User struct {
	Name string `json:"name"`
	// Digest is the tool's own, or that of the input's manifest.
	Digest ledger.Digest `json:"digest,omitzero"`
	Roots  []string      `json:"roots"`
}

// Root is a file, or a folder of them.
type Root struct {
	Path string `json:"path"`
	// Entries each hold 16 digits of a digest, a space, and a path inside the folder: "." for
	// a file, and one that ends in a slash for all beneath it.
	Entries []string `json:"entries"`
}

// Of reads a runtime's list. It is nil if the plan has none.
func Of(r record.Runtime, blob func(ledger.Digest) ([]byte, error)) (*List, error) {
	if r.Libraries == "" {
		return nil, nil
	}
	list := new(List)
	data, err := blob(r.Libraries)
	if err == nil {
		err = ledger.Decode(data, list)
	}
	if err != nil {
		return nil, fmt.Errorf("the list of the host's libraries: %w", err)
	}
	return list, nil
}

// Short is a file's digest as an entry has it. That tells a change, and is no defence against a forger.
func Short(digest ledger.Digest) string { return digest.Encoded()[:16] }

// Files gives the short digest of each entry, by its whole path.
func (r Root) Files() map[string]string {
	files := map[string]string{}
	for _, entry := range r.Entries {
		sum, name, _ := strings.Cut(entry, " ")
		whole := path.Join(r.Path, name)
		if strings.HasSuffix(name, "/") {
			whole += "/"
		}
		files[whole] = sum
	}
	return files
}

// Change is a file or folder that differs. Its digest is empty on a side that lacks it.
type Change struct{ Path, A, B string }

// Changes lists, by path, what differs for the users that both lists have.
// With all unset it leaves out the tools that have changed themselves.
func Changes(a, b *List, all bool) (changes []Change) {
	shared := sharedRoots(a, b, all)
	sides := [2]map[string]Root{a.byPath(), b.byPath()}
	for _, name := range shared {
		then, now := sides[0][name], sides[1][name]
		if then.Path == "" || now.Path == "" {
			changes = append(changes, Change{name, then.summary(), now.summary()})
			continue
		}
		before, after := then.Files(), now.Files()
		either := maps.Clone(before)
		maps.Copy(either, after)
		for _, file := range slices.Sorted(maps.Keys(either)) {
			if before[file] != after[file] {
				changes = append(changes, Change{file, before[file], after[file]})
			}
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.A == c.B })
}

func sharedRoots(a, b *List, all bool) (roots []string) {
	users := map[string]User{}
	for _, user := range a.Users {
		users[user.Name] = user
	}
	for _, now := range b.Users {
		switch then, shared := users[now.Name]; {
		case !shared:
		case then.Digest == now.Digest:
			roots = slices.Concat(roots, then.Roots, now.Roots)
		case all || strings.HasPrefix(now.Name, inputPrefix):
			// What only one of them needs follows from its own change.
			roots = append(roots, slices.DeleteFunc(slices.Clone(now.Roots), func(root string) bool { return !slices.Contains(then.Roots, root) })...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(roots)))
}

func (l *List) byPath() map[string]Root {
	roots := map[string]Root{}
	for _, root := range l.Roots {
		roots[root.Path] = root
	}
	return roots
}

func (r Root) summary() string {
	if len(r.Entries) == 0 {
		return ""
	}
	if sum, isFile := strings.CutSuffix(r.Entries[0], " ."); isFile {
		return sum
	}
	return Short(ledger.Sum([]byte(strings.Join(r.Entries, "\n"))))
}

// Describe names the first changes, for a refusal.
func Describe(changes []Change) string {
	const most = 5
	var parts []string
	for _, change := range changes[:min(len(changes), most)] {
		switch {
		case change.A == "":
			parts = append(parts, change.Path+" is new")
		case change.B == "":
			parts = append(parts, change.Path+" is gone")
		default:
			parts = append(parts, change.Path+" has changed")
		}
	}
	if len(changes) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(changes)-most))
	}
	return strings.Join(parts, "; ")
}
