package observer

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/capture/internal/wipe"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/sandbox"
)

// workspace is all that steps can write to. It sees that each case finds it as the builds left it.
type workspace struct {
	scratch, tmp string
	budget       int64
	temporary    []int    // open folders, emptied after every step; the first is tmp
	bounded      []int    // an open folder on each file system that counts against the budget
	ownIPC       bool     // this is a container, so all shared memory is the steps'
	mounted      []string // the entries of tmp that lead to inputs

	// onDisk says that a container's scratch is measured by adding up its files, last at weighed.
	onDisk  bool
	weighed time.Time

	inside *sandbox.Inside
	// While cases run, /scratch is either covered by a layer or compared with a snapshot.
	layer    int
	snapshot *snapshot
}

const noLayer = -1

func openWorkspace(job *Job, inside *sandbox.Inside) (*workspace, error) {
	w := &workspace{scratch: job.Root + "/scratch", tmp: job.Root + "/tmp", budget: job.Limits.ScratchBytes, inside: inside, layer: noLayer}
	w.onDisk = inside != nil && job.Limits.SeparateScratch || job.Apptainer != nil
	w.ownIPC = job.Root == "" && unix.Getpid() == 1
	for mount := range job.Mounts {
		if inTmp, found := strings.CutPrefix(mount, w.tmp+"/"); found {
			entry, _, _ := strings.Cut(inTmp, "/")
			w.mounted = append(w.mounted, entry)
		}
	}
	paths := []string{w.tmp, w.scratch, "/dev/shm"}
	if job.Root != "" {
		paths = paths[:1]
	}
	for i, path := range paths {
		folder, err := wipe.OpenFolder(unix.AT_FDCWD, path)
		if err != nil {
			return nil, fmt.Errorf("open %s: %w", path, err)
		}
		if path != w.scratch {
			w.temporary = append(w.temporary, folder)
		}
		// The sandbox has one tmpfs for all three, or for the last alone, as Apptainer has, and an engine has one for each.
		if job.Root == "" && (inside == nil && !w.onDisk || i == len(paths)-1) {
			w.bounded = append(w.bounded, folder)
		}
	}
	return w, nil
}

// begin returns the folder in which a step starts.
func (w *workspace) begin(kind string) (string, error) {
	if kind != record.KindCase {
		w.snapshot = nil
		return w.scratch, w.uncover()
	}
	if w.layer == noLayer && w.snapshot == nil {
		if err := w.protect(); err != nil {
			return "", err
		}
	}
	return w.tmp + "/case", unix.Mkdirat(w.temporary[0], "case", 0o700)
}

func (w *workspace) end(kind string) error {
	if w.ownIPC {
		removeSharedMemory()
	}
	var failures []error
	for _, folder := range w.temporary {
		_ = unix.Fchmod(folder, 0o700) // fails only where the subject could not change it either
		failures = append(failures, w.empty(folder))
	}
	switch {
	case kind != record.KindCase:
	case w.snapshot != nil:
		failures = append(failures, w.snapshot.removeAdditions())
	case w.layerUsed():
		failures = append(failures, w.uncover())
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("clean up after it: %w", err)
	}
	return nil
}

// empty removes all from a temporary folder but the way to inputs that are seen beneath /tmp.
func (w *workspace) empty(folder int) error {
	names, err := wipe.Names(folder)
	if err != nil {
		return err
	}
	if folder == w.temporary[0] {
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(w.mounted, name) })
	}
	return wipe.Entries(folder, names...)
}

// removeSharedMemory frees System V segments, which outlive their processes and would count against later steps.
func removeSharedMemory() {
	const highestIndex, idAtIndex = 14, 15 // SHM_INFO, SHM_STAT_ANY
	var description unix.SysvShmDesc
	highest, _ := unix.SysvShmCtl(0, highestIndex, &description)
	for index := range highest + 1 {
		if id, err := unix.SysvShmCtl(index, idAtIndex, &description); err == nil {
			_, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil)
		}
	}
}

func (w *workspace) protect() (err error) {
	if w.inside != nil && w.inside.Cover() == nil {
		w.layer, err = wipe.OpenFolder(w.inside.Changes, "upper")
		return err
	}
	w.snapshot = takeSnapshot(w.scratch)
	return nil
}

func (w *workspace) layerUsed() bool {
	var stat unix.Stat_t
	names, err := wipe.Names(w.layer)
	return err != nil || len(names) > 0 || unix.Fstat(w.layer, &stat) != nil || stat.Mode&0o7777 != 0o700
}

func (w *workspace) uncover() error {
	if w.layer == noLayer {
		return nil
	}
	_ = unix.Close(w.layer)
	w.layer = noLayer
	return errors.Join(w.inside.Uncover(), wipe.Contents(w.inside.Changes))
}

// altered reports whether path is something built that a case has since changed.
func (w *workspace) altered(path string) bool {
	return w.snapshot != nil && w.snapshot.altered(filepath.Clean(path))
}

// full reports whether the bounded file systems have reached the budget, or run out of files.
func (w *workspace) full() bool {
	var used, files int64
	for _, folder := range w.bounded {
		var stat unix.Statfs_t
		if unix.Fstatfs(folder, &stat) != nil {
			continue
		}
		if stat.Files > 0 && stat.Ffree == 0 {
			return true
		}
		used += int64(stat.Blocks-stat.Bfree) * int64(stat.Bsize) //nolint:unconvert // 32 bits on some machines
		files += int64(stat.Files - stat.Ffree)
	}
	return w.exhaustedBy(used, files)
}

// diskOvergrown is overgrown for a scratch on disk. That is large, so it is weighed seldom.
func (w *workspace) diskOvergrown() bool {
	const every = 200 * time.Millisecond
	if !w.onDisk || time.Since(w.weighed) < every {
		return false
	}
	start := time.Now()
	overgrown := w.overgrown()
	w.weighed = time.Now().Add(20 * time.Since(start)) // many files must not disturb a timing
	return overgrown
}

// overgrown adds up the files, for folders that no file system bounds.
func (w *workspace) overgrown() bool {
	var used, files int64
	for _, root := range []string{w.tmp, w.scratch} {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			var stat unix.Stat_t
			if unix.Lstat(path, &stat) == nil {
				used, files = used+stat.Blocks*512, files+1
			}
			return nil
		})
	}
	return w.exhaustedBy(used, files)
}

// exhaustedBy allows as many files as the sandbox's file system has room for. Empty ones take no blocks.
func (w *workspace) exhaustedBy(bytes, files int64) bool {
	return bytes >= w.budget || files >= w.budget/2048+1024
}
