package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
)

// Recorder owns units and stores their packets, for a Producer or a Shard.
// Its methods may be called concurrently.
type Recorder struct {
	// Trial is nil until the trial has begun. Read it only while no unit is being recorded.
	Trial *Trial

	folder folder
	// claim makes an owner record durable, or fails with ErrTaken.
	claim func(path string, record []byte) (File, error)

	mu     sync.Mutex
	failed error
}

// ErrTaken says that someone else owns the unit.
var ErrTaken = errors.New("the unit is already owned")

// Unit returns the unit with this name, or nil.
func (r *Recorder) Unit(name string) *Unit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Trial.units[name]
}

// Record owns a unit, runs fill, and stores the packet: one call, so that no
// caller can get the order wrong. The owner needs its unit, effect, version
// and context. If fill returns an error the unit stays interrupted.
func (r *Recorder) Record(owner Owner, request []byte, fill func(*PacketWriter) error) (*Unit, error) {
	if len(request) > maxRecordBytes {
		return nil, fmt.Errorf("the request of unit %s is %w: the limit is %d MiB", owner.Unit, ErrTooLarge, maxRecordBytes>>20)
	}
	owner.Request = Sum(request)
	return r.own(owner, func(unit *Unit) ([]File, error) {
		r.mu.Lock()
		room := maxKeptFiles - len(r.Trial.files)
		r.mu.Unlock()
		return r.folder.writePacket(unit, request, room, fill)
	})
}

// Adopt copies a unit's packet, blobs and first owner record, unchanged, from a verified trial.
func (r *Recorder) Adopt(from *Trial, source *Unit, version string) (*Unit, error) {
	owner := source.Owner
	owner.Custody, owner.Origin = version, &Origin{From: from.Reference(), Owner: source.performer()}
	first := ownerPath(owner.Key())
	if source.Owner.Origin != nil {
		first = blobPath(source.performer())
	}
	return r.own(owner, func(unit *Unit) ([]File, error) {
		copies := []File{{Path: first, Digest: source.performer()}}
		for _, blob := range source.Packet.Blobs {
			copies = append(copies, File{Path: blobPath(blob), Digest: blob})
		}
		for i, blob := range copies {
			var err error
			if copies[i], err = r.folder.copy(from.fsys, blob, blobPath); err != nil {
				return nil, err
			}
		}
		packet, err := r.folder.copy(from.fsys, File{Path: source.Path(), Digest: source.packetDigest}, packetPath)
		unit.Packet, unit.packetDigest, unit.firstPlan = source.Packet, source.packetDigest, source.FirstPlan()
		return append(copies, packet), err
	})
}

func (r *Recorder) own(owner Owner, store func(*Unit) ([]File, error)) (*Unit, error) {
	unit, record, err := r.reserve(owner)
	if err != nil {
		return nil, err
	}
	ownerFile, err := r.claim(ownerPath(unit.Owner.Key()), record)
	if errors.Is(err, ErrTaken) {
		return nil, err
	}
	var files []File
	if err == nil {
		files, err = store(unit)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		// What is on disk is now unknown, so nothing more begins and nothing is sealed.
		r.failed = err
		return nil, err
	}
	for _, file := range append(files, ownerFile) {
		r.Trial.files[file.Path] = file
	}
	return unit, nil
}

func (r *Recorder) reserve(owner Owner) (*Unit, []byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.failed != nil:
		return nil, nil, r.failed
	case r.Trial.Receipt != nil:
		return nil, nil, fmt.Errorf("trial %s is sealed", r.Trial.Header.Trial)
	case r.Trial.units[owner.Unit] != nil:
		return nil, nil, fmt.Errorf("%s: %w", owner.Unit, ErrTaken)
	}
	owner.Schema, owner.Trial, owner.Plan = ownerSchema, r.Trial.Header.Trial, r.Trial.Header.Plan
	owner.Started, owner.Preregistration = now(), r.Trial.files[preregistrationFile].Digest
	record, err := Encode(owner)
	if err != nil {
		return nil, nil, err
	}
	if len(record) > maxSmallFileBytes {
		return nil, nil, fmt.Errorf("the name of unit %.80q is %w", owner.Unit, ErrTooLarge)
	}
	unit := &Unit{Owner: owner, ownerDigest: Sum(record), fsys: os.DirFS(r.folder.dir)}
	r.Trial.units[owner.Unit] = unit
	return unit, record, nil
}

// copy brings a file in from elsewhere, and refuses one that no longer has its digest.
func (f folder) copy(fsys fs.FS, source File, name func(Digest) string) (File, error) {
	content, err := fsys.Open(source.Path)
	if err != nil {
		return File{}, err
	}
	defer content.Close()
	return f.put(&checkedReader{content, source.Digest.Verifier(), source.Path}, name)
}
