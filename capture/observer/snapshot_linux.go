package observer

import (
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/capture/internal/wipe"
)

// snapshot is what the builds left, where no copy-on-write layer can protect
// it. What a case adds can be removed; what it changes can only be noticed.
type snapshot struct {
	files   map[string]stamp
	folders []builtFolder // parents first
}

type builtFolder struct {
	path string
	mode uint32
	seen stamp
}

// stamp changes with every change to a file: no process can set the change time.
type stamp struct {
	inode   uint64
	changed int64
}

// clockStep is the coarsest step of the clock that stamps files. Two changes within it may look like one.
const clockStep = 11 * time.Millisecond

func stampOf(path string) (stamp, uint32) {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat)
	return stamp{stat.Ino, stat.Ctim.Nano()}, stat.Mode
}

func takeSnapshot(root string) *snapshot {
	s := &snapshot{files: map[string]stamp{}}
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		seen, mode := stampOf(path)
		if mode&unix.S_IFMT == unix.S_IFDIR {
			s.folders = append(s.folders, builtFolder{path, mode, seen})
			seen = stamp{}
		}
		s.files[path] = seen
		return nil
	})
	time.Sleep(clockStep)
	return s
}

func (s *snapshot) altered(path string) bool {
	built := s.files[path]
	if built == (stamp{}) {
		return false
	}
	now, _ := stampOf(path)
	return now != built
}

func (s *snapshot) removeAdditions() error {
	touched := false
	for i := range s.folders {
		folder := &s.folders[i]
		// A folder that is reached through a new link is another one, and not ours to clean.
		now, mode := stampOf(folder.path)
		if now == folder.seen || mode&unix.S_IFMT != unix.S_IFDIR || now.inode != folder.seen.inode {
			continue
		}
		if err := s.clean(folder); err != nil {
			return err
		}
		folder.seen, _ = stampOf(folder.path)
		touched = true
	}
	if touched {
		time.Sleep(clockStep)
	}
	return nil
}

func (s *snapshot) clean(folder *builtFolder) error {
	if err := unix.Chmod(folder.path, 0o700); err != nil {
		return err
	}
	fd, err := wipe.OpenFolder(unix.AT_FDCWD, folder.path)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	names, err := wipe.Names(fd)
	if err != nil {
		return err
	}
	added := slices.DeleteFunc(names, func(name string) bool {
		_, built := s.files[filepath.Join(folder.path, name)]
		return built
	})
	if err := wipe.Entries(fd, added...); err != nil {
		return err
	}
	return unix.Fchmod(fd, folder.mode&0o7777)
}
