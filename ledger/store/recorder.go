package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/internal/layout"
)

// Recorder owns units and stores their packets, for a Producer or a Shard.
// Its methods may be called concurrently.
type Recorder struct {
	// Trial is nil until the trial has begun. Read it only while no unit is being recorded.
	Trial *ledger.Trial

	folder folder
	// claim makes an owner record durable, or fails with ErrTaken.
	claim func(path string, record []byte) (ledger.File, error)

	mu     sync.Mutex
	failed error
	// owned holds the units that this recorder has begun.
	owned map[string]bool
}

// ErrTaken says that someone else owns the unit.
var ErrTaken = errors.New("the unit is already owned")

// Unit returns the unit with this name, or nil.
func (r *Recorder) Unit(name string) *ledger.Unit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Trial.Unit(name)
}

// Record owns a unit, runs fill, and stores the packet: one call, so that no
// caller can get the order wrong. The owner needs its unit, effect, version
// and context. If fill returns an error the unit stays interrupted.
func (r *Recorder) Record(owner ledger.Owner, request []byte, fill func(*PacketWriter) error) (*ledger.Unit, error) {
	if len(request) > layout.MaxRecordBytes {
		return nil, fmt.Errorf("the request of unit %s is %w: the limit is %d MiB", owner.Unit, ledger.ErrTooLarge, layout.MaxRecordBytes>>20)
	}
	owner.Request = ledger.Sum(request)
	return r.own(owner, func(owner *ledger.Owner, record ledger.Digest) ([]ledger.File, error) {
		r.mu.Lock()
		room := layout.MaxKeptFiles - r.Trial.CountFiles()
		r.mu.Unlock()
		return r.folder.writePacket(owner, record, request, room, fill)
	})
}

// Adopt copies a unit's packet, blobs and first owner record, unchanged, from a verified trial.
func (r *Recorder) Adopt(from *ledger.Trial, source *ledger.Unit, version string) (*ledger.Unit, error) {
	owner := source.Owner
	owner.Custody, owner.Origin = version, &ledger.Origin{From: from.Reference(), Owner: source.FirstOwner()}
	first := layout.OwnerPath(owner.Key())
	if source.Owner.Origin != nil {
		first = layout.BlobPath(source.FirstOwner())
	}
	return r.own(owner, func(*ledger.Owner, ledger.Digest) ([]ledger.File, error) {
		copies := []ledger.File{{Path: first, Digest: source.FirstOwner()}}
		for _, blob := range source.Packet.Blobs {
			copies = append(copies, ledger.File{Path: layout.BlobPath(blob), Digest: blob})
		}
		for i, blob := range copies {
			var err error
			if copies[i], err = r.folder.copy(from.FS(), blob, layout.BlobPath); err != nil {
				return nil, err
			}
		}
		packet, err := r.folder.copy(from.FS(), ledger.File{Path: source.Path(), Digest: source.PacketDigest()}, layout.PacketPath)
		return append(copies, packet), err
	})
}

// own claims a unit, and has store write its packet, which must name the owner record's digest.
func (r *Recorder) own(owner ledger.Owner, store func(*ledger.Owner, ledger.Digest) ([]ledger.File, error)) (*ledger.Unit, error) {
	record, err := r.reserve(&owner)
	if err != nil {
		return nil, err
	}
	ownerFile, err := r.claim(layout.OwnerPath(owner.Key()), record)
	if errors.Is(err, ErrTaken) {
		return nil, err
	}
	if err := r.include([]ledger.File{ownerFile}, err); err != nil {
		return nil, err
	}
	if err := r.include(store(&owner, ownerFile.Digest)); err != nil {
		return nil, err
	}
	return r.Unit(owner.Unit), nil
}

// include has the trial read back the files that a step wrote. After an error
// what is on disk is unknown, so nothing more begins and nothing is sealed.
func (r *Recorder) include(files []ledger.File, err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := 0; i < len(files) && err == nil; i++ {
		err = r.Trial.Include(files[i])
	}
	r.failed = cmp.Or(err, r.failed)
	return err
}

func (r *Recorder) reserve(owner *ledger.Owner) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.failed != nil:
		return nil, r.failed
	case r.Trial.Receipt != nil:
		return nil, fmt.Errorf("trial %s is sealed", r.Trial.Header.Trial)
	case r.owned[owner.Unit] || r.Trial.Unit(owner.Unit) != nil:
		return nil, fmt.Errorf("%s: %w", owner.Unit, ErrTaken)
	}
	owner.Schema, owner.Trial, owner.Plan = layout.OwnerSchema, r.Trial.Header.Trial, r.Trial.Header.Plan
	owner.Started, owner.Preregistration = now(), ""
	if r.Trial.Preregistration != nil {
		owner.Preregistration = ledger.Sum(r.Trial.Preregistration)
	}
	record, err := ledger.Encode(owner)
	if err != nil {
		return nil, err
	}
	if len(record) > layout.MaxSmallFileBytes {
		return nil, fmt.Errorf("the name of unit %.80q is %w", owner.Unit, ledger.ErrTooLarge)
	}
	if r.owned == nil {
		r.owned = map[string]bool{}
	}
	r.owned[owner.Unit] = true
	return record, nil
}

// copy brings a file in from elsewhere, and refuses one that no longer has its digest.
func (f folder) copy(fsys fs.FS, source ledger.File, name func(ledger.Digest) string) (ledger.File, error) {
	content, err := fsys.Open(source.Path)
	if err != nil {
		return ledger.File{}, err
	}
	defer content.Close()
	return f.put(layout.Checked(content, source.Digest, source.Path), name)
}
