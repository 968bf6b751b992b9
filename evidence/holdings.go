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
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/image"
	"github.com/custody/custody/transports/phrase"
)

// HeldInput is what of an input is at hand.
type HeldInput struct {
	Manifest record.Manifest
	// Part says that these are only the files that a packed run used.
	Part bool
	// File gives an entry's content, which ledger.Member.CopyTo checks.
	File func(record.Entry) ledger.Member
}

// HeldInputs finds, by name, the inputs that the evidence holds and, for a trial that is in no bundle, those
// in the cache. It writes only into the folder scratch, which must last as long as the files are read.
func (v *Verified) HeldInputs(cache, scratch string) (map[string]HeldInput, error) {
	_, packed := v.packMember(packInputs)
	if err := v.readPacked(func(file ledger.Member) error { return copyToNew(filepath.Join(scratch, file.Digest.Encoded()), file) }); err != nil {
		return nil, err
	}
	held := map[string]HeldInput{}
	for name, input := range v.Plan.Inputs {
		whole, err := replay.ManifestOf(v.Trial, input)
		if err == nil {
			err = capture.CheckPaths(whole)
		}
		if err != nil {
			return nil, fmt.Errorf("input %s: %w", name, err)
		}
		found := HeldInput{Manifest: whole}
		var open func(record.Entry) (io.ReadCloser, error)
		switch _, uncached := os.Lstat(capture.Staged(input, cache)); {
		case v.bundle != nil && v.bundle.HasInputs():
			open = func(entry record.Entry) (io.ReadCloser, error) {
				return v.bundle.Input(entry.Digest, entry.Size).Open()
			}
		case packed:
			open = func(entry record.Entry) (io.ReadCloser, error) {
				return os.Open(filepath.Join(scratch, entry.Digest.Encoded()))
			}
			_, found.Part = v.pack.Used[name]
			found.Manifest, err = v.pack.Trim(name, whole)
			if err := errors.Join(err, capture.CheckPaths(found.Manifest)); err != nil {
				return nil, fmt.Errorf("input %s: %w", name, err)
			}
		case v.bundle == nil && cache != "" && uncached == nil:
			open = func(entry record.Entry) (io.ReadCloser, error) { return stagedFile(input, entry, cache)() }
		case !v.embedsAll(whole):
			continue
		}
		found.File = func(entry record.Entry) ledger.Member {
			file := ledger.Member{File: ledger.File{Path: string(entry.Path), Digest: entry.Digest, Size: entry.Size}}
			file.Open = func() (io.ReadCloser, error) {
				if v.embeds(entry) {
					return v.openEmbedded(entry)
				}
				return open(entry)
			}
			return file
		}
		held[name] = found
	}
	return held, nil
}

func copyToNew(name string, content ledger.Member) error {
	if err := content.Digest.Validate(); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(content.CopyTo(file), file.Close())
}

func (v *Verified) embedsAll(manifest record.Manifest) bool {
	return !slices.ContainsFunc(manifest, func(entry record.Entry) bool { return entry.Digest != "" && !v.embeds(entry) })
}

// HeldImages lists the files of the bundle's images, each as images/DIGEST/PATH in an OCI layout.
func (v *Verified) HeldImages() []ledger.Member {
	if v.bundle == nil {
		return nil
	}
	return v.bundle.ImageFiles()
}

// reproduction says whether a stranger can run the plan again with this evidence alone.
func (v *Verified) reproduction() Level {
	level := Level{Name: "reproduction", State: "ok"}
	lacks := v.lackingInputs()
	var needs []string
	for _, name := range slices.Sorted(maps.Keys(v.Plan.Runtimes)) {
		runtime := v.Plan.Runtimes[name]
		if lack := v.lackingRuntime(runtime); lack != "" {
			lacks = append(lacks, lack)
		}
		if len(runtime.Secrets) > 0 {
			needs = append(needs, "your own "+strings.Join(runtime.Secrets, ", "))
		}
		if runtime.GPUs > 0 {
			needs = append(needs, phrase.Counted(int(runtime.GPUs), "GPU"))
		}
	}
	level.Detail = "the evidence holds all the files that it needs"
	if v.pack != nil {
		level.Detail += ", in a pack of those that the run used, which no receipt or signature covers"
	}
	if len(lacks) > 0 {
		level.State, level.Detail = "partial", "the evidence lacks "+strings.Join(slices.Compact(lacks), "; and ")
	}
	if len(needs) > 0 {
		level.Detail += "; it also takes " + strings.Join(slices.Compact(needs), " and ")
	}
	return level
}

func (v *Verified) lackingInputs() (lacks []string) {
	if _, packed := v.packMember(packInputs); packed || v.bundle != nil && v.bundle.HasInputs() {
		return nil
	}
	supplied := map[string]bool{}
	for i := 0; v.lineage != nil && i < len(v.lineage.Links); i++ {
		supplied[v.lineage.Links[i].Input] = v.lineage.Links[i].Upstream != nil
	}
	for _, name := range slices.Sorted(maps.Keys(v.Plan.Inputs)) {
		const mostEmbedded = 10_000 // no larger input is read to find out
		input := v.Plan.Inputs[name]
		if supplied[name] {
			continue
		}
		if input.Files <= mostEmbedded {
			if manifest, err := replay.ManifestOf(v.Trial, input); err == nil && v.embedsAll(manifest) {
				continue
			}
		}
		from := "which only its author has"
		if input.Source != "" {
			from = fmt.Sprintf("from %.200s", input.Source)
		}
		lacks = append(lacks, fmt.Sprintf("the input %s, %s (--source %[1]s=PATH)", name, from))
	}
	return lacks
}

func (v *Verified) lackingRuntime(r record.Runtime) string {
	switch {
	case r.Image == record.Host && v.pack != nil, v.bundle != nil && v.bundle.Image(ledger.Digest(r.Image)) != nil:
		return ""
	case r.Image == record.Host:
		return "the host's tools, so yours stand in (its author can `custody pack` them)"
	}
	return WhereIs(r)
}

// WhereIs names a runtime's image, and how to get it.
func WhereIs(r record.Runtime) string {
	switch file, isSIF := strings.CutPrefix(r.Reference, image.SIFReference); {
	case isSIF:
		return fmt.Sprintf("the image, a SIF file with the digest %.71s (--image FILE)", file)
	case r.Reference != "":
		return fmt.Sprintf("the image, which `custody image pull %.300s` gets", r.Reference)
	}
	return fmt.Sprintf("the image %.19s, for which the plan names no registry: its author can export it with --with-image, or --image reproduces it on another image, or on \"host\"", r.Image)
}
