package observer

import (
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/capture/observer/internal/spawn"
	"github.com/custody/custody/oracle/record"
)

// Where no cgroup holds a step to its memory, sampling must come to the verdict that a cgroup would.
// That counts what the kernel cannot take back: no page of a mapped file, but the files in a tmpfs.
// Version 1 counted every resident page, and no file.

// sampleMemory reports whether a running step is past its limit.
func (g *gauge) sampleMemory(tasks []spawn.Task) bool {
	limit := g.job.Limits.MemoryBytes
	var resident, files int64
	for _, task := range tasks {
		resident += task.ResidentBytes
	}
	if separate := g.job.Limits.SeparateScratch && !g.space.onDisk; g.job.Version != record.V1 && !separate {
		files = g.space.bytesInMemory()
	}
	if resident+files <= limit {
		return false
	}
	var total spawn.Memory
	for _, task := range tasks {
		memory := task.Memory()
		total.Anonymous += memory.Anonymous
		total.Shared += memory.Shared
		total.Mapped += memory.Mapped
	}
	if g.job.Version == record.V1 {
		return total.Anonymous+total.Shared+total.Mapped > limit
	}
	g.mapped = max(g.mapped, total.Mapped)
	// A file in a tmpfs that is mapped is among both.
	return total.Anonymous+max(total.Shared, files) > limit
}

// peakedPastLimit reports whether a step's largest resident set shows that it passed its limit between two samples.
func (g *gauge) peakedPastLimit(peak int64) bool {
	excess := peak - g.job.Limits.MemoryBytes
	if excess <= 0 || g.job.Version == record.V1 {
		return excess > 0
	}
	// The peak includes mapped files, and an input can be mapped faster than it is sampled.
	return excess > g.mapped && excess > g.mapped+sizeOf(g.job.Root+"/inputs")
}

func sizeOf(folder string) (total int64) {
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		var stat unix.Stat_t
		if unix.Lstat(path, &stat) == nil {
			total += stat.Size
		}
		return nil
	})
	return total
}

// bytesInMemory is the size of the steps' files that lie in a tmpfs.
func (w *workspace) bytesInMemory() (used int64) {
	for _, folder := range w.bounded {
		var stat unix.Statfs_t
		if unix.Fstatfs(folder, &stat) == nil && stat.Type == unix.TMPFS_MAGIC {
			used += int64(stat.Blocks-stat.Bfree) * int64(stat.Bsize) //nolint:unconvert // 32 bits on some machines
		}
	}
	return used
}
