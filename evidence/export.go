package evidence

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/capture/pack"
	"github.com/custody/custody/evidence/internal/exposure"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/userfile"
)

const bundleExtension = ".custody"

// ExportOptions say what goes into a bundle beside the trial, its signatures, its journal and its upstream trials.
type ExportOptions struct {
	// WithInputs and WithImage add what running the plan again needs, from the
	// bundle being exported or else from Cache.
	WithInputs, WithImage bool
	Cache                 string
	// Sources gives, by name, host paths for inputs that the cache has lost.
	Sources map[string]string
	// Restage, if set, takes those sources as the plan's recipe did, such as Juliet's ZIP; see recipes.Restage.
	Restage func(from *replay.Result, cache string, sources map[string]string) error
	// AllowSecrets holds the names or globs of the places that may be published although they
	// seem to hold a secret. Any other such place is refused with a *SecretsError.
	AllowSecrets []string

	// inPlace is set where a bundle is written again, and so publishes nothing new.
	inPlace bool
}

// Exported describes what was written.
type Exported struct {
	Path string `json:"path"`
	// Digest is the file's. A folder has none.
	Digest     ledger.Digest `json:"digest,omitzero"`
	Bytes      int64         `json:"bytes"`
	Signatures int           `json:"signatures"`
	// Discloses says what the bundle tells a reader beyond the results.
	Discloses []string `json:"discloses"`
	// Warnings are for the author to read before publishing.
	Warnings []string `json:"warnings"`
}

// Export writes the trial as one file, which appears whole or not at all. The
// same trial, signatures and journal always give the same bytes.
func (v *Verified) Export(path string, opts ExportOptions) (*Exported, error) {
	members, exported, err := v.gather(path, opts)
	if err != nil {
		return nil, err
	}
	if err := v.keepsSignaturesAt(path); err != nil {
		return nil, err
	}
	return exported, exported.WriteBundle(members)
}

func (v *Verified) gather(path string, opts ExportOptions) (_ []ledger.Member, _ *Exported, err error) {
	if err := CheckOutside(filepath.Dir(path), v.Source.Path); err != nil {
		return nil, nil, err
	}
	contents := store.Contents{Trial: v.Trial, Signatures: v.signatures, WithInputs: opts.WithInputs}
	if journal := v.Source.Journal; journal != nil && journal.Tells(v.Trial) {
		contents.Journal = journal
	}
	note, err := v.packFor(opts)
	if err != nil {
		return nil, nil, err
	}
	if err := v.addMaterials(&contents, note, opts); err != nil {
		return nil, nil, err
	}
	exported := &Exported{Path: path, Signatures: len(v.signatures), Warnings: v.exportWarnings(contents, opts)}
	if exported.Discloses, err = v.disclosures(contents, note, opts); err != nil {
		return nil, nil, err
	}
	if contents.Upstream, err = v.upstreamMembers(exported, opts); err != nil {
		return nil, nil, err
	}
	members, err := contents.Members()
	return members, exported, err
}

// addMaterials adds the inputs and images that were asked for, once all has been searched for secrets. A pack carries the inputs itself.
func (v *Verified) addMaterials(contents *store.Contents, note *pack.Note, opts ExportOptions) (err error) {
	var published []ledger.Member
	packed := func() ([]ledger.Member, error) { return nil, nil }
	if note != nil {
		contents.WithInputs = opts.WithInputs && v.pack != nil && v.bundle.HasInputs()
		if packed, published, err = v.packMembers(note, opts); err != nil {
			return err
		}
	}
	if contents.WithInputs {
		if contents.Inputs, err = v.inputMembers(opts); err != nil {
			return err
		}
	}
	if !opts.inPlace {
		if err := v.checkSecrets(exposure.Search{Allowed: opts.AllowSecrets}, append(published, contents.Inputs...)); err != nil {
			return err
		}
	}
	if !opts.WithImage {
		return nil
	}
	if contents.Images, err = v.imageMembers(opts.Cache, note); err != nil {
		return err
	}
	members, err := packed()
	contents.Images = append(contents.Images, members...)
	return err
}

func (v *Verified) exportWarnings(contents store.Contents, opts ExportOptions) (warnings []string) {
	holdsSource := oracle.KindOf(v.Plan).HoldsSource
	if holdsSource {
		warnings = append(warnings, "the bundle holds source text of the audited repository, and the names of all its files; "+
			"only the secrets that custody recognised are masked, so read it before you publish it")
	}
	if holdsSource && opts.WithInputs && len(v.Plan.Inputs) > 0 {
		warnings = append(warnings, "with its inputs, the bundle holds all that the scanners and tests saw, which may be every text file of the repository")
	}
	if v.Trial.Status() != ledger.StatusComplete {
		warnings = append(warnings, "the trial is incomplete, and the bundle verifies as incomplete")
	}
	if opts.WithImage && len(contents.Images) == 0 {
		warnings = append(warnings, "--with-image adds nothing: the plan runs in no image; `custody pack` makes one of the host's files")
	}
	if contents.Journal == nil {
		warnings = append(warnings, "the bundle has no journal, so a reader cannot see other attempts; export the trial from the ledger in which it ran")
	}
	return warnings
}

// keepsSignaturesAt refuses to write over a signature on this receipt that exists nowhere else.
func (v *Verified) keepsSignaturesAt(path string) error {
	if !ledger.IsBundle(path) {
		return nil
	}
	old, err := ledger.OpenBundle(path)
	lacks := func(signature []byte) bool { return !v.holds(signature) }
	if err == nil && old.Trial.ReceiptDigest == v.Trial.ReceiptDigest && slices.ContainsFunc(old.Signatures, lacks) {
		return fmt.Errorf("%s holds a signature that this export lacks; remove the file or choose another --out", path)
	}
	return nil
}

func (v *Verified) holds(signature []byte) bool {
	return slices.ContainsFunc(v.signatures, func(held []byte) bool { return bytes.Equal(held, signature) })
}

// WriteBundle writes the members as a tar at e.Path, whole or not at all, and notes its digest and size.
func (e *Exported) WriteBundle(members []ledger.Member) error {
	return e.writeFile(func(w io.Writer) error { return store.WriteBundle(w, members) })
}

func (e *Exported) writeFile(fill func(io.Writer) error) error {
	if err := userfile.CheckReplaceable(e.Path, func(file *io.SectionReader) bool { return isBundle(file) || isCrate(file) }); err != nil {
		return err
	}
	digester := digest.SHA256.Digester()
	if err := userfile.Replace(e.Path, func(w io.Writer) error { return fill(io.MultiWriter(w, digester.Hash())) }); err != nil {
		return err
	}
	info, err := os.Stat(e.Path)
	if err == nil {
		e.Digest, e.Bytes = digester.Digest(), info.Size()
	}
	return err
}

// isBundle knows an earlier export by its index, which comes first, so that one which was cut short is replaced too.
func isBundle(file *io.SectionReader) bool {
	archive := tar.NewReader(file)
	for {
		header, err := archive.Next()
		if err != nil {
			return false
		}
		if name := path.Clean(header.Name); name == ledger.BundleIndex || name == ledger.PaperIndex {
			index, _ := io.ReadAll(io.LimitReader(archive, 8<<20)) // what cannot be read has no schema
			return bytes.Contains(index, []byte(`"custody/`))
		}
	}
}

func hasExtension(path, extension string) bool {
	return strings.EqualFold(filepath.Ext(path), extension)
}
