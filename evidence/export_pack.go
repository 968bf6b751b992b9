package evidence

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/pack"
	"github.com/custody/custody/evidence/internal/environment"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/userfile"
)

// A pack's files in a bundle, beside its image.
const (
	packFolder = "pack"
	packNote   = packFolder + "/pack.json"
	packInputs = packFolder + "/inputs.tar.zst"

	maxPackNote = 16 << 20
)

// Pack is the note of the packed image that the bundle holds, or nil.
func (v *Verified) Pack() *pack.Note { return v.pack }

// packMember finds one of the pack's files in the bundle.
func (v *Verified) packMember(name string) (ledger.Member, bool) {
	if v.bundle != nil {
		for _, member := range v.bundle.Attachments(packFolder) {
			if member.Path == name {
				return member, true
			}
		}
	}
	return ledger.Member{}, false
}

// checkPack reads the bundle's pack, if it has one, and requires its inputs to be the plan's.
func (v *Verified) checkPack() error {
	note, hasNote := v.packMember(packNote)
	inputs, hasInputs := v.packMember(packInputs)
	switch {
	case !hasNote && !hasInputs:
		return nil
	case !hasNote || note.Size > maxPackNote:
		return fmt.Errorf("%s is missing, or larger than the limit of %d MiB", packNote, maxPackNote>>20)
	case len(v.images()) > 0 || countImages(v.bundle) == 0:
		return fmt.Errorf("%s is there without its image, or beside a plan that has an image of its own", packNote)
	}
	var data bytes.Buffer
	err := note.CopyTo(&data)
	if err != nil {
		return err
	}
	if v.pack, err = pack.ParseNote(data.Bytes(), v.Trial.ReceiptDigest); err != nil {
		return fmt.Errorf("%s: %w", packNote, err)
	}
	if _, err := v.PackedInputs(v.pack); err != nil || !hasInputs {
		return err
	}
	return errors.Join(inputs.CopyTo(io.Discard), v.readPacked(func(file ledger.Member) error { return file.CopyTo(io.Discard) }))
}

// MayTrim reports whether a pack may take just a part of an input. Data stay whole, so that a reader can look at all of them.
func MayTrim(input record.Input, whole record.Manifest) bool {
	return environment.IsInstallation(whole) && input.From == (record.From{})
}

// PackedInputs gives, by name, what a pack takes of each input.
func (v *Verified) PackedInputs(note *pack.Note) (map[string]record.Manifest, error) {
	manifests := map[string]record.Manifest{}
	for name, input := range v.Plan.Inputs {
		whole, err := replay.ManifestOf(v.Trial, input)
		if err != nil {
			return nil, err
		}
		if _, trimmed := note.Used[name]; trimmed && !MayTrim(input, whole) {
			return nil, fmt.Errorf("the pack leaves out files of input %s, which is no environment, and so must be whole", name)
		}
		if manifests[name], err = note.Trim(name, whole); err != nil {
			return nil, err
		}
	}
	return manifests, nil
}

// packedFiles lists each distinct file that a pack takes, but for the trial's own blobs, as INPUT/PATH. It opens those of the cache.
func (v *Verified) packedFiles(note *pack.Note, cache string) (files []ledger.Member, _ error) {
	manifests, err := v.PackedInputs(note)
	seen := map[ledger.Digest]bool{"": true}
	for _, name := range slices.Sorted(maps.Keys(manifests)) {
		for _, entry := range manifests[name] {
			if !seen[entry.Digest] && !v.embeds(entry) {
				seen[entry.Digest] = true
				file := ledger.File{Path: path.Join(name, string(entry.Path)), Digest: entry.Digest, Size: entry.Size}
				files = append(files, ledger.Member{File: file, Open: stagedFile(v.Plan.Inputs[name], entry, cache)})
			}
		}
	}
	return files, err
}

// readPacked visits the inputs' files in the bundle's pack.
func (v *Verified) readPacked(visit func(ledger.Member) error) error {
	stored, held := v.packMember(packInputs)
	if !held {
		return nil
	}
	files, err := v.packedFiles(v.pack, "")
	if err != nil {
		return err
	}
	return pack.ReadInputs(stored, files, visit)
}

// restorePacked puts those files into the cache, and stages the inputs that are whole among them.
func (v *Verified) restorePacked(cache string) error {
	if _, held := v.packMember(packInputs); !held {
		return nil
	}
	err := capture.Deposit(cache, func(put func(record.Entry, func() (io.ReadCloser, error)) error) error {
		return v.readPacked(func(file ledger.Member) error {
			return put(record.Entry{Path: record.Bytes(file.Path), Digest: file.Digest, Size: file.Size}, file.Open)
		})
	})
	if err != nil {
		return err
	}
	manifests, err := v.PackedInputs(v.pack)
	for name, manifest := range manifests {
		if err := capture.Stage(manifest, cache, func(_ int, entry record.Entry) (io.ReadCloser, error) { return v.openEmbedded(entry) }); err != nil {
			return fmt.Errorf("input %s: %w", name, err)
		}
	}
	return err
}

// packFor is the pack that goes along with an export, or nil.
func (v *Verified) packFor(opts ExportOptions) (*pack.Note, error) {
	switch {
	case !opts.WithImage || len(v.images()) > 0:
		return nil, nil
	case v.pack != nil:
		return v.pack, nil
	}
	return pack.Load(opts.Cache, v.Trial.ReceiptDigest)
}

// packMembers makes the pack's files. It also returns the inputs' files that they publish for the first time.
func (v *Verified) packMembers(note *pack.Note, opts ExportOptions) (members func() ([]ledger.Member, error), published []ledger.Member, _ error) {
	encoded, err := ledger.Encode(note)
	if err != nil {
		return nil, nil, err
	}
	ready := []ledger.Member{store.DataMember(packNote, encoded)}
	stored, held := v.packMember(packInputs)
	if held && (opts.WithInputs || opts.inPlace) {
		ready = append(ready, stored)
	}
	if held || !opts.WithInputs || v.pack != nil && v.bundle.HasInputs() {
		return func() ([]ledger.Member, error) { return ready, nil }, nil, nil
	}
	if err := errors.Join(v.Restore(opts.Cache), v.stageInputs(opts)); err != nil {
		return nil, nil, err
	}
	if published, err = v.packedFiles(note, opts.Cache); err != nil {
		return nil, nil, err
	}
	// Compressing takes long, so it waits until the files have been searched for secrets.
	return func() ([]ledger.Member, error) {
		stored, err := compressInputs(pack.Place(opts.Cache, note.Receipt)+"-"+ledger.Sum(encoded).Encoded()[:16]+".tar.zst", published)
		return append(ready, stored), err
	}, published, nil
}

// compressInputs keeps its work in the cache, for the next export of the same pack.
func compressInputs(name string, files []ledger.Member) (ledger.Member, error) {
	stored := ledger.Member{File: ledger.File{Path: packInputs}, Open: func() (io.ReadCloser, error) { return os.Open(name) }}
	info, err := os.Stat(name)
	if err == nil {
		stored.Size = info.Size()
		err = pack.ReadInputs(stored, files, func(file ledger.Member) error { return file.CopyTo(io.Discard) })
	}
	if err != nil {
		// Inputs may be private.
		err = errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), userfile.Replace(name, func(w io.Writer) error { return pack.WriteInputs(w, files) }))
		if err != nil {
			return stored, err
		}
	}
	content, err := stored.Open()
	if err != nil {
		return stored, err
	}
	defer content.Close()
	digester := digest.SHA256.Digester()
	stored.Size, err = io.Copy(digester.Hash(), content)
	stored.Digest = digester.Digest()
	return stored, err
}
