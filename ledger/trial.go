package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/custody/custody/ledger/internal/layout"
)

// Trial is a trial whose files are intact and agree with each other. Whether
// its verdicts follow from them is for the workflow to show.
type Trial struct {
	Header Header
	// Plan is plan.json.
	Plan []byte
	// Preregistration is the signature over the plan that the trial held before its first unit, or nil.
	Preregistration []byte
	// Receipt is nil while the trial is open.
	Receipt       *Receipt
	ReceiptDigest Digest

	fsys     fs.FS
	files    map[string]File // without the receipt and the marker
	units    map[string]*Unit
	complete bool
	// named holds the units by the owner record that a packet of theirs names.
	named map[Digest]*Unit
	// contexts holds, by name, that of the units which the trial performed.
	contexts map[string]Context
}

// Open checks the integrity of the trial in fsys. Its errors name the file at fault.
func Open(fsys fs.FS) (*Trial, error) {
	files, err := inventory(fsys)
	if err != nil {
		return nil, err
	}
	t := &Trial{fsys: fsys, files: map[string]File{}, units: map[string]*Unit{}, named: map[Digest]*Unit{}, contexts: map[string]Context{}}
	for _, file := range files {
		t.files[file.Path] = file
	}
	for _, check := range []func() error{t.readSeal, t.readHeader, t.readUnits} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// Include takes in a file that was written since Open, with Open's checks.
// One whose digest is not given is hashed.
func (t *Trial) Include(file File) (err error) {
	if file.Digest == "" {
		if err := hashFile(t.fsys, &file); err != nil {
			return err
		}
	}
	switch t.files[file.Path] = file; file.Path {
	case layout.PreregistrationFile:
		t.Preregistration, err = t.read(file.Path, layout.MaxRecordBytes)
		return err
	case layout.ReceiptFile:
		return t.readSeal()
	case layout.MarkerFile:
		return t.readMarker()
	}
	return t.readUnitFile(file)()
}

// File describes one of Files. It is zero if there is none of that name.
func (t *Trial) File(name string) File { return t.files[name] }

// CountFiles is the length of Files.
func (t *Trial) CountFiles() int { return len(t.files) }

// Status is StatusOpen, StatusIncomplete or StatusComplete.
func (t *Trial) Status() string {
	switch {
	case t.complete:
		return StatusComplete
	case t.Receipt != nil:
		return StatusIncomplete
	}
	return StatusOpen
}

// Reference is how another trial names this one.
func (t *Trial) Reference() Reference {
	return Reference{Trial: t.Header.Trial, Plan: t.Header.Plan, Receipt: t.ReceiptDigest}
}

// FS is the trial's files.
func (t *Trial) FS() fs.FS { return t.fsys }

// Files lists, by path, every file but the receipt and the marker.
func (t *Trial) Files() []File { return slices.SortedFunc(maps.Values(t.files), byPath) }

// Blob returns the blob with this digest.
func (t *Trial) Blob(d Digest) ([]byte, error) { return readBlob(t.fsys, d) }

// Unit returns the unit with this name, or nil.
func (t *Trial) Unit(name string) *Unit { return t.units[name] }

// Units returns the units by name.
func (t *Trial) Units() []*Unit {
	units := make([]*Unit, 0, len(t.units))
	for _, name := range slices.Sorted(maps.Keys(t.units)) {
		units = append(units, t.units[name])
	}
	return units
}

// BuildReceipt returns the receipt that the trial's files and the summary give.
func (t *Trial) BuildReceipt(status string, summary any) ([]byte, error) {
	encoded, err := Encode(summary)
	if err != nil {
		return nil, err
	}
	return Encode(Receipt{
		Schema: layout.ReceiptSchema, Trial: t.Header.Trial, Recipe: t.Header.Recipe, Plan: t.Header.Plan,
		Status: status, ContinuedFrom: t.Header.ContinuedFrom, Files: t.Files(), Summary: encoded,
	})
}

func (t *Trial) read(name string, limit int64) ([]byte, error) {
	file, listed := t.files[name]
	if !listed {
		return nil, fmt.Errorf("%s is missing", name)
	}
	return readChecked(t.fsys, name, file.Digest, limit)
}

func (t *Trial) readDocument(name, schema string, limit int64, v any) error {
	data, err := t.read(name, limit)
	if err != nil {
		return err
	}
	if err := DecodeDocument(data, schema, v); err != nil {
		return fmt.Errorf("%s: %w%s", name, err, lineEndHint(data))
	}
	return nil
}

// readSeal checks the marker against the receipt, and the receipt against every other file.
func (t *Trial) readSeal() error {
	receipt, sealed := t.files[layout.ReceiptFile]
	_, marked := t.files[layout.MarkerFile]
	if !sealed && !marked {
		return nil
	}
	t.Receipt, t.ReceiptDigest = new(Receipt), receipt.Digest
	if err := t.readDocument(layout.ReceiptFile, layout.ReceiptSchema, layout.MaxRecordBytes, t.Receipt); err != nil {
		return err
	}
	if marked {
		if err := t.readMarker(); err != nil {
			return err
		}
	}
	delete(t.files, layout.ReceiptFile)
	return t.checkListed()
}

func (t *Trial) readMarker() error {
	named, err := t.read(layout.MarkerFile, layout.MaxSmallFileBytes)
	switch delete(t.files, layout.MarkerFile); {
	case err != nil:
		return err
	case !bytes.Equal(named, layout.Marker(t.ReceiptDigest)):
		return fmt.Errorf("%s does not name the digest of %s: one of them was changed%s", layout.MarkerFile, layout.ReceiptFile, lineEndHint(named))
	case t.Receipt == nil || t.Receipt.Status != StatusComplete:
		return fmt.Errorf("%s stands beside a %s that is not complete", layout.MarkerFile, layout.ReceiptFile)
	}
	t.complete = true
	return nil
}

func (t *Trial) checkListed() error {
	unlisted := maps.Clone(t.files)
	for _, listed := range t.Receipt.Files {
		switch found, present := unlisted[listed.Path]; {
		case !present:
			return fmt.Errorf("%.200q is missing: %s lists it", listed.Path, layout.ReceiptFile)
		case found != listed:
			return fmt.Errorf("%s was changed: it does not have the digest that %s lists", listed.Path, layout.ReceiptFile)
		}
		delete(unlisted, listed.Path)
	}
	if len(unlisted) > 0 {
		return fmt.Errorf("%s was added: %s does not list it", slices.Min(slices.Collect(maps.Keys(unlisted))), layout.ReceiptFile)
	}
	return nil
}

func (t *Trial) readHeader() (err error) {
	err = t.readDocument(layout.HeaderFile, layout.HeaderSchema, layout.MaxSmallFileBytes, &t.Header)
	if err != nil && t.readDocument(layout.HeaderFile, layout.UpstreamHeaderSchema, layout.MaxSmallFileBytes, &t.Header) != nil {
		return err
	}
	if err := errors.Join(CheckName("trial ID", t.Header.Trial), CheckName("recipe name", t.Header.Recipe), t.Header.checkUpstream()); err != nil {
		return fmt.Errorf("%s: %w", layout.HeaderFile, err)
	}
	if t.Plan, err = t.read(layout.PlanFile, layout.MaxRecordBytes); err != nil {
		return err
	}
	if Sum(t.Plan) != t.Header.Plan {
		return fmt.Errorf("%s does not have the digest that %s names: one of them was changed", layout.PlanFile, layout.HeaderFile)
	}
	if t.files[layout.AttributesFile].Digest != Sum([]byte(layout.Attributes)) {
		return fmt.Errorf("%s is missing or was changed", layout.AttributesFile)
	}
	if _, present := t.files[layout.PreregistrationFile]; present {
		t.Preregistration, err = t.read(layout.PreregistrationFile, layout.MaxRecordBytes)
	}
	return err
}
