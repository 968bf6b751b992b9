package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/custody/custody/ledger/internal/layout"
)

// PrintedPath is where a part of a unit's running step lies: "step", which says
// which that is, "stdout", "stderr", or a log of calls. The path is beneath Unfinished while the
// step runs, and beneath the trial once the unit is known to be interrupted.
func PrintedPath(key, part string) string { return layout.PrintedDir + "/" + key + "." + part }

// checkPrinted requires a file in printed/ to be that of a unit that has no packet.
func (t *Trial) checkPrinted(name string) error {
	key, _, _ := strings.Cut(path.Base(name), ".")
	var owner Owner
	if err := t.readDocument(layout.OwnerPath(key), layout.OwnerSchema, layout.MaxSmallFileBytes, &owner); err != nil || t.units[owner.Unit].Packet != nil {
		return fmt.Errorf("%s belongs to no interrupted unit", name)
	}
	return nil
}

// readUnits joins each packet to its owner record.
func (t *Trial) readUnits() error {
	for files := range slices.Chunk(t.Files(), 64) { // owners sort before packets, and those before what was printed
		joins := make([]func() error, len(files))
		_ = onAllCores(len(files), func(i int) error {
			joins[i] = t.readUnitFile(files[i])
			return nil
		})
		for _, join := range joins {
			if err := join(); err != nil {
				return err
			}
		}
	}
	return nil
}

// readUnitFile changes nothing, so files can be read at once. Its result adds the file to the trial, or gives its fault.
func (t *Trial) readUnitFile(file File) (join func() error) {
	var err error
	switch path.Dir(file.Path) {
	case layout.OwnersDir:
		unit := &Unit{ownerDigest: file.Digest, fsys: t.fsys}
		if err = t.readDocument(file.Path, layout.OwnerSchema, layout.MaxSmallFileBytes, &unit.Owner); err == nil {
			return func() error { return t.joinOwner(file, unit) }
		}
	case layout.PacketsDir:
		var header *Packet
		err = readPacket(t.fsys, file.Digest, func(r *packetReader) (err error) {
			header, err = r.header(len(t.files))
			return err
		})
		if err == nil {
			return func() error { return inPacket(file.Digest, t.joinPacket(file, header)) }
		}
	case layout.PrintedDir:
		return func() error { return t.checkPrinted(file.Path) }
	}
	return func() error { return err }
}

func (t *Trial) joinOwner(file File, unit *Unit) error {
	owner := &unit.Owner
	switch {
	case file.Path != layout.OwnerPath(owner.Key()):
		return fmt.Errorf("%s is not named by its unit and request", file.Path)
	case owner.Trial != t.Header.Trial || owner.Plan != t.Header.Plan:
		return fmt.Errorf("%s names another trial or plan than %s", file.Path, layout.HeaderFile)
	case owner.Preregistration != t.files[layout.PreregistrationFile].Digest:
		return fmt.Errorf("%s does not bind %s as it now stands", file.Path, layout.PreregistrationFile)
	case t.units[owner.Unit] != nil:
		return fmt.Errorf("%s owns unit %q a second time", file.Path, owner.Unit)
	}
	if owner.Origin == nil {
		if first, seen := t.contexts[owner.Context.Name]; seen && !reflect.DeepEqual(first, owner.Context) {
			return fmt.Errorf("%s has another runtime context than the trial's other units", file.Path)
		}
		t.contexts[owner.Context.Name] = owner.Context
	}
	t.units[owner.Unit], t.named[unit.FirstOwner()] = unit, unit
	return nil
}

// FirstOwner is the digest of the owner record under which the unit really ran.
func (u *Unit) FirstOwner() Digest {
	if u.Owner.Origin != nil {
		return u.Owner.Origin.Owner
	}
	return u.ownerDigest
}

func (t *Trial) joinPacket(file File, header *Packet) error {
	unit := t.named[header.Owner]
	switch {
	case unit == nil || unit.Owner.Unit != header.Unit:
		return fmt.Errorf("the record in %s/ that owns its unit %q is missing or was changed", layout.OwnersDir, header.Unit)
	case unit.Packet != nil:
		return fmt.Errorf("is a second packet for unit %q", header.Unit)
	}
	unit.Packet, unit.packetDigest = header, file.Digest
	if unit.Owner.Origin != nil {
		return t.checkAdopted(unit)
	}
	return nil
}

func (t *Trial) checkAdopted(unit *Unit) error {
	if !unit.Adoptable() {
		return errors.New("was adopted although it was declined or its infrastructure failed")
	}
	if err := layout.CheckDigest(unit.FirstOwner()); err != nil {
		return err
	}
	var first Owner
	if err := t.readDocument(layout.BlobPath(unit.FirstOwner()), layout.OwnerSchema, layout.MaxSmallFileBytes, &first); err != nil {
		return err
	}
	if first.Origin != nil || first.Key() != unit.Owner.Key() || !reflect.DeepEqual(first.Context, unit.Owner.Context) {
		return fmt.Errorf("its first owner record %s is for other work", layout.BlobPath(unit.FirstOwner()))
	}
	unit.firstPlan = first.Plan
	// What a container of version 1 saw is fixed by its plan, since its request only names inputs and runtime.
	if first.Context.Transport != "" && first.Effect != "run/v2" && (first.Plan != t.Header.Plan || unit.Owner.Origin.From.Plan != t.Header.Plan) {
		return errors.New("was adopted from a container that ran under another plan")
	}
	return nil
}

// FirstPlan is the plan under which the unit really ran.
func (u *Unit) FirstPlan() Digest { return cmp.Or(u.firstPlan, u.Owner.Plan) }

// Adoptable reports whether the unit holds an observation that another trial may take over.
func (u *Unit) Adoptable() bool {
	return u.Packet != nil && u.Packet.Declined == "" && u.Packet.Failure == ""
}

// CheckBlobs requires the trial to hold the blobs that its plan and packets
// name, and no others unless an interrupted unit may have left them.
func (t *Trial) CheckBlobs(planned []Digest) error {
	planned = slices.Clone(planned)
	wanted := map[string]bool{}
	interrupted := false
	for _, unit := range t.Units() {
		if unit.Packet == nil {
			interrupted = true
			continue
		}
		planned = append(planned, unit.Packet.Blobs...)
		if unit.Owner.Origin != nil {
			wanted[layout.BlobPath(unit.FirstOwner())] = true
		}
	}
	for _, d := range planned {
		if err := layout.CheckDigest(d); err != nil {
			return err
		}
		if _, present := t.files[layout.BlobPath(d)]; !present {
			return fmt.Errorf("%s is missing", layout.BlobPath(d))
		}
		wanted[layout.BlobPath(d)] = true
	}
	for _, file := range t.Files() {
		if path.Dir(file.Path) == layout.BlobsDir && !wanted[file.Path] && !interrupted {
			return fmt.Errorf("%s is named by neither the plan nor a packet", file.Path)
		}
	}
	return nil
}
