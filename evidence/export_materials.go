package evidence

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/lineage"
	"github.com/custody/custody/capture/pack"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/image"
)

// images lists the manifest digests of the plan's runtimes.
func (v *Verified) images() []string {
	var images []string
	for _, runtime := range v.Plan.Runtimes {
		if runtime.Image != record.Host {
			images = append(images, runtime.Image)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(images)))
}

// eachInput visits the plan's inputs by name.
func (v *Verified) eachInput(visit func(record.Input, record.Manifest) error) error {
	for _, name := range slices.Sorted(maps.Keys(v.Plan.Inputs)) {
		manifest, err := replay.ManifestOf(v.Trial, v.Plan.Inputs[name])
		if err == nil {
			err = visit(v.Plan.Inputs[name], manifest)
		}
		if err != nil {
			return fmt.Errorf("input %s: %w", name, err)
		}
	}
	return nil
}

func (v *Verified) embeds(entry record.Entry) bool {
	// The list is sorted when custody wrote it. Were it not, a file would only be stored twice.
	_, found := slices.BinarySearch(v.Plan.Blobs, entry.Digest)
	return found
}

// looseInputs makes a member of each distinct input file that is not among the trial's blobs.
func (v *Verified) looseInputs(member func(record.Input, record.Entry) ledger.Member) ([]ledger.Member, error) {
	var members []ledger.Member
	seen := map[ledger.Digest]bool{"": true} // links and folders have no content
	err := v.eachInput(func(input record.Input, manifest record.Manifest) error {
		for _, entry := range manifest {
			if !seen[entry.Digest] && !v.embeds(entry) {
				seen[entry.Digest] = true
				members = append(members, member(input, entry))
			}
		}
		return nil
	})
	return members, err
}

func (v *Verified) bundledInputs() ([]ledger.Member, error) {
	return v.looseInputs(func(_ record.Input, entry record.Entry) ledger.Member {
		return v.bundle.Input(entry.Digest, entry.Size)
	})
}

func (v *Verified) inputMembers(opts ExportOptions) ([]ledger.Member, error) {
	if v.bundle != nil && v.bundle.HasInputs() {
		return v.bundledInputs()
	}
	if err := v.stageInputs(opts); err != nil {
		return nil, err
	}
	return v.looseInputs(func(input record.Input, entry record.Entry) ledger.Member {
		return ledger.InputMember(entry.Digest, entry.Size, stagedFile(input, entry, opts.Cache))
	})
}

func stagedFile(input record.Input, entry record.Entry, cache string) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) {
		return os.Open(filepath.Join(capture.Staged(input, cache), filepath.FromSlash(string(entry.Path))))
	}
}

func (v *Verified) openEmbedded(entry record.Entry) (io.ReadCloser, error) {
	return v.Trial.FS().Open("blobs/sha256/" + entry.Digest.Encoded())
}

// stageInputs sees that the cache holds the inputs, if they may be published.
func (v *Verified) stageInputs(opts ExportOptions) error {
	if refuse := oracle.KindOf(v.Plan).CheckInputs; refuse != nil {
		if err := refuse(v.Result); err != nil {
			return err
		}
	}
	if err := errors.Join(lineage.Restage(v.lineage.Links, opts.Cache), v.restorePacked(opts.Cache)); err != nil {
		return err
	}
	opts.Sources = lineage.Sources(opts.Sources, "")
	if opts.Restage != nil {
		if err := opts.Restage(v.Result, opts.Cache, opts.Sources); err != nil {
			return err
		}
	}
	// This stages what is missing, and refuses a manifest whose paths could leave the cache.
	draft, err := capture.Redraft(v.Result, opts.Cache, opts.Sources)
	if err != nil {
		return err
	}
	return draft.Close()
}

// imagesWith lists the images that go with the trial, given its pack or nil.
func (v *Verified) imagesWith(note *pack.Note) []string {
	if note != nil {
		return []string{string(note.Image)}
	}
	return v.images()
}

func (v *Verified) imageMembers(cache string, note *pack.Note) ([]ledger.Member, error) {
	if v.bundle != nil && len(v.bundle.ImageFiles()) > 0 {
		return v.bundle.ImageFiles(), nil
	}
	var members []ledger.Member
	for _, manifest := range v.imagesWith(note) {
		files, err := image.Open(cache).Export(manifest)
		if err != nil {
			return nil, fmt.Errorf("--with-image: %w", err)
		}
		for _, file := range files {
			members = append(members, store.ImageMember(ledger.Digest(manifest), ledger.File{Path: file.Name, Digest: file.Digest, Size: file.Size}, file.Open))
		}
	}
	return members, nil
}

// checkMaterials requires the inputs and images in a bundle to be the plan's, whole.
func (v *Verified) checkMaterials() error {
	if err := v.checkPack(); err != nil {
		return err
	}
	members := v.bundle.ImageFiles()
	if len(members) > 0 {
		if err := v.checkImages(); err != nil {
			return err
		}
	}
	if v.bundle.HasInputs() {
		inputs, err := v.bundledInputs()
		if err != nil {
			return err
		}
		if v.bundle.CountInputs() > len(inputs) {
			return errors.New("inputs/ holds a file that is no input of the plan")
		}
		members = append(members, inputs...)
	}
	for _, member := range members {
		if err := member.CopyTo(io.Discard); err != nil {
			return err
		}
	}
	return nil
}

func (v *Verified) checkImages() error {
	for _, manifest := range v.imagesWith(v.pack) {
		layout := v.bundle.Image(ledger.Digest(manifest))
		if layout == nil {
			return fmt.Errorf("images/ lacks the plan's image %s", manifest)
		}
		if err := image.CheckLayout(layout, manifest); err != nil {
			return fmt.Errorf("image %s: %w", manifest, err)
		}
	}
	if countImages(v.bundle) > len(v.imagesWith(v.pack)) {
		return errors.New("images/ holds an image that the plan does not name")
	}
	return nil
}

// Restore puts the inputs and images that a bundle carries, and the inputs that
// upstream trials gave, into the cache, where running the plan again finds them.
func (v *Verified) Restore(cache string) error {
	if err := lineage.Restage(v.lineage.Links, cache); err != nil {
		return err
	}
	if v.bundle == nil {
		return nil
	}
	store := image.Open(cache)
	for _, manifest := range v.imagesWith(v.pack) {
		layout := v.bundle.Image(ledger.Digest(manifest))
		if _, missing := store.Resolve(manifest); layout != nil && missing != nil {
			if err := store.Restore(layout, manifest); err != nil {
				return err
			}
		}
	}
	if !v.bundle.HasInputs() {
		return v.restorePacked(cache)
	}
	return v.eachInput(func(_ record.Input, manifest record.Manifest) error {
		return capture.Stage(manifest, cache, func(_ int, entry record.Entry) (io.ReadCloser, error) {
			if v.embeds(entry) {
				return v.openEmbedded(entry)
			}
			return v.bundle.Input(entry.Digest, entry.Size).Open()
		})
	})
}

// countImages returns how many images the bundle holds.
func countImages(b *ledger.Bundle) int {
	images := map[string]bool{}
	for _, member := range b.ImageFiles() {
		images[strings.Split(member.Path, "/")[1]] = true
	}
	return len(images)
}
