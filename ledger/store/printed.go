package store

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/internal/layout"
)

// NewPrinted is NewBlob for a part of the running step. Unless it is kept or
// discarded, the trial gets what it holds even if the producer is killed.
func (w *PacketWriter) NewPrinted(part string) (*BlobWriter, error) {
	name := filepath.Join(w.folder.tmp, ledger.PrintedPath(w.key, part))
	_ = os.Mkdir(filepath.Dir(name), 0o755) // if it is not there, the next step fails
	return w.newBlob(name)
}

// NewDraft begins a part that the trial gets only if the unit is interrupted, at this step or a later one.
// It may be written from another goroutine than the packet.
func (w *PacketWriter) NewDraft(part string) (*os.File, error) {
	name := filepath.Join(w.folder.tmp, ledger.PrintedPath(w.key, part))
	_ = os.Mkdir(filepath.Dir(name), 0o755) // if it is not there, the next step fails
	w.drafts = append(w.drafts, name)
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o444)
}

// DropPrinted removes what is left of a step that has ended.
func (w *PacketWriter) DropPrinted() {
	for _, part := range [...]string{"step", "stdout", "stderr"} {
		os.Remove(filepath.Join(w.folder.tmp, ledger.PrintedPath(w.key, part)))
	}
}

// keepPrinted moves into an open trial what its interrupted units had printed in those unfinished folders.
func (p *Producer) keepPrinted(folders ...string) error {
	if p.Trial == nil || p.Trial.Receipt != nil {
		return nil
	}
	interrupted := map[string]bool{}
	for _, unit := range p.Trial.Units() {
		if unit.Packet == nil {
			interrupted[unit.Owner.Key()] = true
		}
	}
	for _, dir := range folders {
		entries, err := os.ReadDir(filepath.Join(dir, layout.PrintedDir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, entry := range entries {
			name := path.Join(layout.PrintedDir, entry.Name())
			if key, _, _ := strings.Cut(entry.Name(), "."); interrupted[key] && layout.MatchesAny(layout.TrialFiles, name) {
				if err := p.takeIn(filepath.Join(dir, name), name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// takeIn makes a file that was never synced durable, as a file of the trial.
func (p *Producer) takeIn(from, name string) error {
	disk := p.folder.disk
	if err := disk.mkdirAll(filepath.Join(p.folder.dir, layout.PrintedDir)); err != nil {
		return err
	}
	if err := disk.sync("sync", from); err != nil {
		return err
	}
	if err := disk.rename(from, filepath.Join(p.folder.dir, name)); err != nil {
		return err
	}
	return p.Trial.Include(ledger.File{Path: name})
}
