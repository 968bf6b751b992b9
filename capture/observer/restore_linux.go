package observer

import (
	"errors"
	"io"
	"os"
	"time"
)

// backup holds the files that a case may overwrite as its outputs, where no
// copy-on-write layer lets the next case find them as the builds left them.
type backup struct {
	snapshot *snapshot
	// copies has no name, so no case can reach it.
	copies *os.File
	files  []*found
}

// backUp copies the built files among what a step's outputs cover.
func (w *workspace) backUp(covered map[string]*found) (b backup, err error) {
	b.snapshot = w.snapshot
	for _, entry := range covered {
		if w.snapshot != nil && entry.problem == "" && w.snapshot.files[entry.resolved] != (stamp{}) {
			b.files = append(b.files, entry)
		}
	}
	if b.files == nil {
		return b, nil
	}
	if b.copies, err = os.CreateTemp(w.tmp, ""); err != nil {
		return b, err
	}
	err = os.Remove(b.copies.Name())
	for _, entry := range b.files {
		err = errors.Join(err, appendFile(b.copies, entry))
	}
	return b, err
}

func appendFile(to *os.File, entry *found) error {
	file, err := os.Open(entry.resolved)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyN(to, file, entry.stat.Size)
	return err
}

// restore puts back the files that have changed.
func (b *backup) restore() {
	if b.copies == nil {
		return
	}
	defer b.copies.Close()
	var offset int64
	for _, entry := range b.files {
		// One that cannot be put back stays altered, which a later case that names it is told.
		if b.snapshot.altered(entry.resolved) && rewrite(entry, io.NewSectionReader(b.copies, offset, entry.stat.Size)) == nil {
			b.snapshot.files[entry.resolved], _ = stampOf(entry.resolved)
		}
		offset += entry.stat.Size
	}
	time.Sleep(clockStep)
}

func rewrite(entry *found, content io.Reader) error {
	if err := os.RemoveAll(entry.resolved); err != nil {
		return err
	}
	mode := os.FileMode(entry.stat.Mode) & os.ModePerm
	file, err := os.OpenFile(entry.resolved, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close(), os.Chtimes(entry.resolved, time.Time{}, modified(entry)))
}
