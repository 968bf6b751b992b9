package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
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
}

// Open checks the integrity of the trial in fsys. Its errors name the file at fault.
func Open(fsys fs.FS) (*Trial, error) {
	files, err := inventory(fsys)
	if err != nil {
		return nil, err
	}
	t := &Trial{fsys: fsys, files: map[string]File{}, units: map[string]*Unit{}}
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
		Schema: receiptSchema, Trial: t.Header.Trial, Recipe: t.Header.Recipe, Plan: t.Header.Plan,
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
	receipt, sealed := t.files[receiptFile]
	if _, t.complete = t.files[markerFile]; !sealed && !t.complete {
		return nil
	}
	t.Receipt, t.ReceiptDigest = new(Receipt), receipt.Digest
	if err := t.readDocument(receiptFile, receiptSchema, maxRecordBytes, t.Receipt); err != nil {
		return err
	}
	if t.complete {
		named, err := t.read(markerFile, maxSmallFileBytes)
		if err != nil {
			return err
		}
		if !bytes.Equal(named, marker(receipt.Digest)) {
			return fmt.Errorf("%s does not name the digest of %s: one of them was changed%s", markerFile, receiptFile, lineEndHint(named))
		}
		if t.Receipt.Status != StatusComplete {
			return fmt.Errorf("%s stands beside a %s that is not complete", markerFile, receiptFile)
		}
	}
	delete(t.files, receiptFile)
	delete(t.files, markerFile)
	return t.checkListed()
}

func (t *Trial) checkListed() error {
	unlisted := maps.Clone(t.files)
	for _, listed := range t.Receipt.Files {
		switch found, present := unlisted[listed.Path]; {
		case !present:
			return fmt.Errorf("%.200q is missing: %s lists it", listed.Path, receiptFile)
		case found != listed:
			return fmt.Errorf("%s was changed: it does not have the digest that %s lists", listed.Path, receiptFile)
		}
		delete(unlisted, listed.Path)
	}
	if len(unlisted) > 0 {
		return fmt.Errorf("%s was added: %s does not list it", slices.Min(slices.Collect(maps.Keys(unlisted))), receiptFile)
	}
	return nil
}

func (t *Trial) readHeader() (err error) {
	err = t.readDocument(headerFile, headerSchema, maxSmallFileBytes, &t.Header)
	if err != nil && t.readDocument(headerFile, upstreamHeaderSchema, maxSmallFileBytes, &t.Header) != nil {
		return err
	}
	if err := errors.Join(CheckName("trial ID", t.Header.Trial), CheckName("recipe name", t.Header.Recipe), t.Header.checkUpstream()); err != nil {
		return fmt.Errorf("%s: %w", headerFile, err)
	}
	if t.Plan, err = t.read(planFile, maxRecordBytes); err != nil {
		return err
	}
	if Sum(t.Plan) != t.Header.Plan {
		return fmt.Errorf("%s does not have the digest that %s names: one of them was changed", planFile, headerFile)
	}
	if t.files[attributesFile].Digest != Sum([]byte(attributes)) {
		return fmt.Errorf("%s is missing or was changed", attributesFile)
	}
	if _, present := t.files[preregistrationFile]; present {
		t.Preregistration, err = t.read(preregistrationFile, maxRecordBytes)
	}
	return err
}
