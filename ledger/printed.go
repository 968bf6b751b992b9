package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// PrintedPath is where a part of a unit's running step lies: "step", which says
// which that is, "stdout" or "stderr". The path is beneath Unfinished while the
// step runs, and beneath the trial once the unit is known to be interrupted.
func PrintedPath(key, part string) string { return printedDir + "/" + key + "." + part }

// NewPrinted is NewBlob for a part of the running step. Unless it is kept or
// discarded, the trial gets what it holds even if the producer is killed.
func (w *PacketWriter) NewPrinted(part string) (*BlobWriter, error) {
	name := filepath.Join(w.folder.tmp, PrintedPath(w.key, part))
	_ = os.Mkdir(filepath.Dir(name), 0o755) // if it is not there, the next step fails
	return w.newBlob(name)
}

// DropPrinted removes what is left of a step that has ended.
func (w *PacketWriter) DropPrinted() {
	for _, part := range [...]string{"step", "stdout", "stderr"} {
		os.Remove(filepath.Join(w.folder.tmp, PrintedPath(w.key, part)))
	}
}

// checkPrinted requires a file in printed/ to be that of a unit that has no packet.
func (t *Trial) checkPrinted(name string) error {
	key, _, _ := strings.Cut(path.Base(name), ".")
	var owner Owner
	if err := t.readDocument(ownerPath(key), ownerSchema, maxSmallFileBytes, &owner); err != nil || t.units[owner.Unit].Packet != nil {
		return fmt.Errorf("%s belongs to no interrupted unit", name)
	}
	return nil
}

// keepPrinted moves into an open trial what its interrupted units had printed in those unfinished folders.
func (p *Producer) keepPrinted(folders ...string) error {
	if p.Trial == nil || p.Trial.Receipt != nil {
		return nil
	}
	interrupted := map[string]bool{}
	for _, unit := range p.Trial.units {
		if unit.Packet == nil {
			interrupted[unit.Owner.Key()] = true
		}
	}
	for _, dir := range folders {
		entries, err := os.ReadDir(filepath.Join(dir, printedDir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, entry := range entries {
			name := path.Join(printedDir, entry.Name())
			if key, _, _ := strings.Cut(entry.Name(), "."); interrupted[key] && matchesAny(trialFiles, name) {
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
	disk, file := p.folder.disk, File{Path: name}
	if err := disk.mkdirAll(filepath.Join(p.folder.dir, printedDir)); err != nil {
		return err
	}
	if err := disk.sync("sync", from); err != nil {
		return err
	}
	if err := disk.rename(from, filepath.Join(p.folder.dir, name)); err != nil {
		return err
	}
	err := hashFile(p.Trial.fsys, &file, nil)
	p.Trial.files[name] = file
	return err
}
