package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A graft is a file or folder of the host that appears at any path, even within a read-only folder.
// It waits in /dev until the host's root is gone, so that no link in an image can lead its path outside.

func waitingRoom(i int) string { return fmt.Sprint("dev/.graft-", i) }

func graftTargets(layout *Layout) []string { return slices.Sorted(maps.Keys(layout.Mounts)) }

// holdGrafts takes the grafts from the host.
func (b *builder) holdGrafts(layout *Layout) {
	for i, target := range graftTargets(layout) {
		b.show(layout.Mounts[target], waitingRoom(i))
	}
}

// placeGrafts moves them to their paths in the new root.
func (b *builder) placeGrafts(layout *Layout) {
	var opened []string
	for i, target := range graftTargets(layout) {
		held := "/" + waitingRoom(i)
		if _, err := os.Stat(target); err != nil {
			opened = append(opened, b.makeWay(target)...)
			b.mkdir(filepath.Dir(target))
			b.do("make "+target, func() error { return makeLike(held, target) })
		}
		b.mount(held, target, "", unix.MS_MOVE, "")
		b.do("remove "+held, func() error { return os.Remove(held) })
	}
	for _, folder := range opened {
		b.seal(folder)
	}
}

// makeWay sees that target can be made, and returns the folder that it mounted for that, if any.
func (b *builder) makeWay(target string) []string {
	folder, rest := filepath.Dir(target), filepath.Base(target)
	for _, err := os.Stat(folder); err != nil && folder != "/"; _, err = os.Stat(folder) {
		folder, rest = filepath.Dir(folder), filepath.Join(filepath.Base(folder), rest)
	}
	first, _, isDeeper := strings.Cut(rest, "/")
	switch {
	case folder == "/tmp" && isDeeper:
		// Steps may write in /tmp, but not on the way to a graft, which is never emptied.
		folder = filepath.Join(folder, first)
		b.mkdir(folder)
		b.mountEmpty(folder)
	case isReadOnly(folder):
		b.reopen(folder)
	default:
		return nil
	}
	return []string{folder}
}

func isReadOnly(folder string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(folder, &stat) == nil && stat.Flags&unix.ST_RDONLY != 0
}

// reopen covers a read-only folder with a writable one that shows the same entries.
func (b *builder) reopen(folder string) {
	b.do("open "+folder, func() error {
		covered, err := os.Open(folder)
		if err != nil {
			return err
		}
		defer covered.Close()
		names, err := covered.Readdirnames(-1)
		if err != nil {
			return err
		}
		var inner builder
		inner.mountEmpty(folder)
		inner.do("enter it", func() error { return os.Chdir(folder) })
		inner.borrow(fmt.Sprint("/proc/self/fd/", covered.Fd()), names)
		return errors.Join(inner.err, os.Chdir("/"))
	})
}
