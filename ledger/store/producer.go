package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/internal/layout"
)

// Producer is the one process that may write to a trial.
type Producer struct {
	Recorder
	// DroppedTornLine says that the journal ended in part of a line, which was dropped.
	DroppedTornLine bool

	ledger book
	id     string
	lock   *flock.Flock
}

// Beginning is all that a trial holds before anything runs.
type Beginning struct {
	Recipe string
	Plan   []byte
	// Blobs are the plan's, and ReadBlob gives each one's content.
	Blobs    []ledger.Digest
	ReadBlob func(ledger.Digest) ([]byte, error)
	// Inputs goes into the journal; see Entry.
	Inputs        ledger.Digest
	ContinuedFrom *ledger.Reference
	Upstream      map[string]ledger.Reference
	// Beside holds, by name, the files that the trial keeps for its readers.
	Beside map[string][]byte
}

// Acquire locks the trial with this ID and opens it, if it has begun.
func Acquire(at *ledger.Ledger, id string) (*Producer, error) {
	l := open(at)
	if err := ledger.CheckName("trial ID", id); err != nil {
		return nil, err
	}
	if err := l.create(); err != nil {
		return nil, err
	}
	lock, err := lockTrial(filepath.Join(l.dir, "locks", id+".lock"), id)
	if err != nil {
		return nil, err
	}
	p := &Producer{ledger: l, id: id, lock: lock}
	p.folder = folder{disk: l.disk, tmp: Unfinished(l.Ledger, id)}
	p.claim = func(path string, record []byte) (ledger.File, error) { return p.folder.putBytes(path, record) }
	if err := p.recover(); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (l book) create() error {
	if err := l.disk.mkdirAll(filepath.Join(l.dir, "locks")); err != nil {
		return fmt.Errorf("cannot keep a ledger in %s (%w); choose another folder with --ledger", l.dir, err)
	}
	return l.writeGitFiles()
}

// recover clears away what a dead producer left, and takes in its shards' records.
func (p *Producer) recover() (err error) {
	if p.folder.dir, err = p.ledger.Find(p.id); err != nil {
		return err
	}
	if p.folder.dir != "" {
		if err := p.ImportShards(); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(p.folder.tmp); err != nil {
		return err
	}
	return os.MkdirAll(p.folder.tmp, 0o755)
}

func (p *Producer) load() (err error) {
	if p.Trial, err = ledger.Open(os.DirFS(p.folder.dir)); err != nil {
		return fmt.Errorf("%s: %w", p.folder.dir, err)
	}
	if p.Trial.Header.Trial != p.id {
		return fmt.Errorf("%s holds trial %s, not %s", p.folder.dir, p.Trial.Header.Trial, p.id)
	}
	return nil
}

// Dir is the trial's folder, once it has begun.
func (p *Producer) Dir() string { return p.folder.dir }

// Close releases the trial.
func (p *Producer) Close() error {
	err := p.keepPrinted(p.folder.tmp)
	if err == nil {
		err = os.RemoveAll(p.folder.tmp)
	}
	return errors.Join(err, unlockTrial(p.lock))
}

// Begin makes the plan and its journal line durable. The trial's folder appears whole or not at all.
func (p *Producer) Begin(b Beginning) error {
	if err := ledger.CheckName("recipe name", b.Recipe); err != nil {
		return err
	}
	draft := folder{disk: p.folder.disk, dir: filepath.Join(p.folder.tmp, "trial"), tmp: p.folder.tmp}
	if err := draft.writeBeginning(p.id, b); err != nil {
		return err
	}
	dir := filepath.Join(p.ledger.dir, "trials", b.Recipe, p.id)
	// The folder moves in under the journal's lock, so a broken journal leaves no trial behind.
	return p.note(func(last *ledger.Entry) (*ledger.Entry, error) {
		if last != nil && last.Plan != ledger.Sum(b.Plan) {
			return nil, fmt.Errorf("trial ID %s was already used for another plan (%s), as the journal shows; choose another --trial", p.id, last.Plan)
		}
		if err := p.folder.disk.mkdirAll(filepath.Dir(dir)); err != nil {
			return nil, err
		}
		if err := p.folder.disk.rename(draft.dir, dir); err != nil {
			return nil, err
		}
		p.folder.dir = dir
		return &ledger.Entry{Event: ledger.EventBegun, Inputs: b.Inputs}, p.load()
	})
}

func (f folder) writeBeginning(id string, b Beginning) error {
	if len(b.Plan) > layout.MaxRecordBytes {
		return fmt.Errorf("the plan is %w: the limit is %d MiB", ledger.ErrTooLarge, layout.MaxRecordBytes>>20)
	}
	fields := ledger.Header{Trial: id, Recipe: b.Recipe, Plan: ledger.Sum(b.Plan), Begun: now(), ContinuedFrom: b.ContinuedFrom, Upstream: b.Upstream}
	fields.Schema = layout.HeaderSchemaFor(len(b.Upstream))
	header, err := ledger.Encode(fields)
	if err != nil {
		return err
	}
	if err := f.makeLayout(); err != nil {
		return err
	}
	write := func(name string, data []byte) error {
		_, err := f.disk.create(filepath.Join(f.dir, name), bytes.NewReader(data))
		return err
	}
	for _, d := range b.Blobs {
		if err := f.writePlanned(d, b.ReadBlob); err != nil {
			return err
		}
	}
	for _, name := range []string{layout.RecipeFile, layout.TablesFile, layout.ToolsFile} {
		if data := b.Beside[name]; data != nil {
			if err := write(name, data); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(write(layout.PlanFile, b.Plan), write(layout.HeaderFile, header), write(layout.AttributesFile, []byte(layout.Attributes))); err != nil {
		return err
	}
	return errors.Join(f.disk.syncDir(filepath.Join(f.dir, layout.BlobsDir)), f.disk.syncDir(f.dir))
}

func (f folder) writePlanned(d ledger.Digest, read func(ledger.Digest) ([]byte, error)) error {
	if err := layout.CheckDigest(d); err != nil {
		return err
	}
	data, err := read(d)
	if err != nil {
		return err
	}
	written, err := f.disk.create(filepath.Join(f.dir, layout.BlobPath(d)), bytes.NewReader(data))
	if err == nil && written.Digest != d {
		err = fmt.Errorf("the plan's blob %s changed before it was stored", d)
	}
	return err
}

// Resume notes in the journal that an open trial goes on. A dead producer may
// have renamed files without syncing their folders, so it syncs them all.
func (p *Producer) Resume(inputs ledger.Digest) error {
	if err := p.folder.makeLayout(); err != nil {
		return err
	}
	if err := p.syncAll(); err != nil {
		return err
	}
	return p.note(func(last *ledger.Entry) (*ledger.Entry, error) {
		if last == nil {
			return &ledger.Entry{Event: ledger.EventBegun, Inputs: inputs}, nil
		}
		return &ledger.Entry{Event: ledger.EventResumed, Inputs: inputs}, nil
	})
}

func (p *Producer) syncAll() error {
	for _, sub := range []string{layout.BlobsDir, "blobs", layout.PrintedDir, layout.OwnersDir, layout.PacketsDir, "packets", ".", "..", "../.."} {
		if err := p.folder.disk.syncDir(filepath.Join(p.folder.dir, sub)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Preregister stores a signature over the plan, which every owner record then binds.
func (p *Producer) Preregister(signature []byte) error {
	if p.Trial.Preregistration != nil {
		return nil // the first one stands
	}
	if len(p.Trial.Units()) > 0 || p.Trial.Receipt != nil {
		return fmt.Errorf("trial %s has already run, so a signature on its plan is no pre-registration", p.id)
	}
	return p.add(layout.PreregistrationFile, signature)
}

// note appends the entry, if any, that next makes from the trial's latest one.
func (p *Producer) note(next func(last *ledger.Entry) (*ledger.Entry, error)) error {
	return p.ledger.appendEntry(p.id, func(last *ledger.Entry, torn bool) (*ledger.Entry, error) {
		entry, err := next(last)
		if entry == nil || err != nil {
			return nil, err
		}
		p.DroppedTornLine = p.DroppedTornLine || torn
		entry.Trial, entry.Recipe, entry.Plan = p.id, p.Trial.Header.Recipe, p.Trial.Header.Plan
		return entry, nil
	})
}
