package capture

import (
	"cmp"
	"slices"
	"time"

	"github.com/custody/custody/oracle/record"
)

// modified is the zero time for a link, and for what is not on the host.
func (f *InputFile) modified() time.Time {
	if f.info == nil || f.Link != "" {
		return time.Time{}
	}
	return f.info.ModTime()
}

// rankByTime gives each of the files, which are sorted by path, its record.Entry.Order.
// It adds their folders, since a folder can be a target of make too.
func rankByTime(files []InputFile) (_ []InputFile, ranks []int) {
	folders := foldersOf(files)
	checkout := isCheckout(files, folders)
	if !checkout {
		files = sortedByPath(append(files, folders...))
	}
	var byTime []int
	for i := range files {
		if !files[i].modified().IsZero() && files[i].Path != "." {
			byTime = append(byTime, i)
		}
	}
	slices.SortStableFunc(byTime, func(a, b int) int { return files[a].modified().Compare(files[b].modified()) })
	ranks = make([]int, len(files))
	rank, last := 0, time.Time{}
	for _, i := range byTime {
		if modified := files[i].modified(); checkout || !modified.Equal(last) {
			rank, last = rank+1, modified
		}
		ranks[i] = rank
	}
	return files, ranks
}

func foldersOf(files []InputFile) (folders []InputFile) {
	seen := map[*InputFile]bool{}
	for _, file := range files {
		for folder := file.parent; folder != nil && !seen[folder]; folder = folder.parent {
			seen[folder] = true
			folders = append(folders, *folder)
		}
	}
	return folders
}

// isCheckout reports whether the files were written in the order of their paths, as git does it,
// and left alone. Which of them then share a tick of the clock is chance, and must not reach a plan.
func isCheckout(files, folders []InputFile) bool {
	var last int64
	for _, file := range files {
		if file.info == nil && file.Link != "" {
			continue // a planner made it
		}
		s, stamped := stampOf(file.info)
		if !stamped || s.modified != s.changed || s.modified < last {
			return false
		}
		last = s.modified
	}
	return !slices.ContainsFunc(folders, func(folder InputFile) bool { return folder.modified().UnixNano() > last })
}

// byOrder lists the indexes of the entries that have an order, oldest first.
func byOrder(m record.Manifest) (indexes []int) {
	for i, entry := range m {
		if entry.Order != 0 && entry.Link == "" {
			indexes = append(indexes, i)
		}
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(m[a].Order, m[b].Order) })
	return indexes
}

// timesFor chooses each entry's time in the cache; the zero time stands for any. Where the
// originals' times are known they serve, so that an unchanged file can be shared by many inputs.
func timesFor(m record.Manifest, original func(i int) time.Time) []time.Time {
	times, ordered := make([]time.Time, len(m)), byOrder(m)
	if original == nil {
		inventTimes(m, ordered, times)
		return times
	}
	for i := range m {
		times[i] = original(i)
	}
	// A checkout's files may share a time and not an order. The largest keeps its time, and so its copy.
	largest := map[int64]record.Entry{}
	for _, i := range ordered {
		if tick := times[i].UnixNano(); m[i].Size >= largest[tick].Size {
			largest[tick] = m[i]
		}
	}
	for _, i := range ordered {
		times[i] = times[i].Add(time.Duration(m[i].Order - largest[times[i].UnixNano()].Order))
	}
	return times
}

// inventTimes ends shortly before now, so that the files are newer than the runtime's headers and libraries.
func inventTimes(m record.Manifest, ordered []int, times []time.Time) {
	const step = 2 * time.Second // what the coarsest file systems can tell apart
	rank, date := 0, time.Now().Truncate(step)
	for _, i := range slices.Backward(ordered) {
		if m[i].Order != rank {
			rank, date = m[i].Order, date.Add(-step)
		}
		times[i] = date
	}
}

// inOrder reports whether the entries' times compare as their orders do.
func inOrder(m record.Manifest, modified func(i int) time.Time) bool {
	ordered := byOrder(m)
	for n := 1; n < len(ordered); n++ {
		older, newer := ordered[n-1], ordered[n]
		if modified(older).Compare(modified(newer)) != cmp.Compare(m[older].Order, m[newer].Order) {
			return false
		}
	}
	return true
}
