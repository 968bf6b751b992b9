// Package unpack writes a verified trial out as the folder of an experiment: its recipe, inputs, outputs and packages.
//
// The trial may be a stranger's. Unpacking runs nothing, writes only inside a folder that was empty, and follows no link.
package unpack

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/phrase"
	"github.com/custody/custody/transports/userfile"
)

// Unpacked says what was written. Its paths have slashes, and start at the folder.
type Unpacked struct {
	// Recipe is empty for a trial that keeps none.
	Recipe string    `json:"recipe,omitzero"`
	Files  []Written `json:"files"`
	// Image is the OCI layout of the bundle's image, and ImageName what the recipe calls that, if it names it.
	Image     string `json:"image,omitzero"`
	ImageName string `json:"image_name,omitzero"`
	// Sources gives, by input, what `run` needs --source for: a path, or "" if the reader must bring it.
	Sources map[string]string `json:"sources"`
	Notes   []string          `json:"notes"`
}

// Written is a file or a folder, and what it holds.
type Written struct {
	Path string `json:"path"`
	What string `json:"what"`
}

// Into calls fill with a folder that is new or empty, and leaves that as it was if fill fails.
func Into(dir string, fill func() error) (err error) {
	if err := evidence.CheckOutside(dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew || len(entries) > 0 {
		return fmt.Errorf("%s is there already, and is no empty folder; unpack writes over nothing, so choose another --out", dir)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err = fill(); err == nil {
		return nil
	}
	entries, _ = os.ReadDir(dir) // all of them are ours
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	if isNew {
		err = errors.Join(err, os.Remove(dir))
	}
	return err
}

// Trial unpacks a trial, with those that it rests on, into dir. For a trial that is in no bundle, inputs come from the cache.
func Trial(v *evidence.Verified, dir, cache string) (unpacked *Unpacked, _ error) {
	err := Into(dir, func() (err error) {
		unpacked, err = write(v, dir, cache, nil)
		return err
	})
	return unpacked, err
}

// unpacker writes one trial.
type unpacker struct {
	Unpacked
	trial *evidence.Verified
	dir   string
	root  *os.Root
	// taken are the paths that have been given out.
	taken []string
	// upstream holds the paths of other trials' bundles, by their receipts.
	upstream map[ledger.Digest]string
	held     map[string]evidence.HeldInput
	// places holds the paths of the inputs that were written.
	places map[string]string
}

func write(v *evidence.Verified, dir, cache string, upstream map[ledger.Digest]string) (_ *Unpacked, err error) {
	u := &unpacker{trial: v, dir: dir, upstream: upstream, places: map[string]string{}, taken: []string{recipeName, writtenName}}
	u.Sources = map[string]string{}
	if u.root, err = os.OpenRoot(dir); err != nil {
		return nil, err
	}
	defer u.root.Close()
	scratch, err := os.MkdirTemp(dir, ".custody-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if u.held, err = v.HeldInputs(cache, scratch); err != nil {
		return nil, err
	}
	recipe, err := readRecipe(v.Trial)
	if err != nil {
		return nil, err
	}
	for _, step := range []func() error{
		func() error { return u.writeInputs(recipe) },
		func() error { return u.writeUpstream(cache) },
		func() error { return u.writeRecipe(recipe) },
		u.writeOutputs, u.writePackages, u.writeImage,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(u.Files, func(a, b Written) int { return strings.Compare(a.Path, b.Path) })
	return &u.Unpacked, nil
}

// isFree reports whether a path that the author wrote can be given to a file or folder.
func (u *unpacker) isFree(name string) bool {
	lower := strings.ToLower(name) // some file systems tell no cases apart
	overlaps := func(taken string) bool {
		taken = strings.ToLower(taken)
		return strings.HasPrefix(lower+"/", taken+"/") || strings.HasPrefix(taken+"/", lower+"/")
	}
	// A trial's or a ledger's names would make the folder pass for one, and the others are read by programs unasked.
	top, _, _ := strings.Cut(lower, "/")
	reserved := slices.Contains([]string{".", "~", "plan.json", "trial.json", "receipt.json", "journal", "trials", ledger.BundleIndex}, top)
	return filepath.IsLocal(name) && !reserved && !strings.HasPrefix(top, ".custody") && !isInGit(name) && !slices.ContainsFunc(u.taken, overlaps)
}

// isInGit knows the paths that git would take for its own settings, which can name commands.
func isInGit(name string) bool { return strings.Contains("/"+strings.ToLower(name)+"/", "/.git/") }

// take gives out a path of our own, under another top if the author's files are in its way.
func (u *unpacker) take(name, what string) string {
	free := name
	for !u.isFree(free) {
		free = "_" + free
	}
	u.taken = append(u.taken, free)
	if what != "" {
		u.Files = append(u.Files, Written{free, what})
	}
	return free
}

// create writes a file that must be new.
func (u *unpacker) create(name string, mode fs.FileMode, fill func(io.Writer) error) error {
	if err := u.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 32<<10)
	return errors.Join(fill(buffered), buffered.Flush(), file.Close())
}

func (u *unpacker) note(format string, args ...any) {
	u.Notes = append(u.Notes, fmt.Sprintf(format, args...))
}

func (u *unpacker) writeOutputs() error {
	table := u.take("results.csv", "every run, with its verdict and what it printed")
	folder := u.take("outputs", "")
	for _, name := range slices.Sorted(maps.Keys(u.trial.Outputs)) {
		if err := u.create(path.Join(folder, name), 0o644, userfile.Content(u.trial.Outputs[name])); err != nil {
			return err
		}
	}
	var written evidence.WrittenFiles
	err := u.create(table, 0o644, func(w io.Writer) (err error) {
		written, err = u.trial.WriteCSVAndFiles(w, filepath.Join(u.dir, folder))
		return err
	})
	if count := len(u.trial.Outputs) + written.Files + written.Streams; count > 0 {
		u.Files = append(u.Files, Written{folder, fmt.Sprintf("the outputs: %s", phrase.Counted(count, "file"))})
	}
	if written.DigestOnly > 0 {
		u.note("outputs that were kept only by their digests, and so are not here: %d", written.DigestOnly)
	}
	return err
}

// writeUpstream writes each trial that this one rests on as a bundle, for the recipe to name, and as a folder, to read.
func (u *unpacker) writeUpstream(cache string) error {
	if len(u.trial.Upstream()) == 0 {
		return nil
	}
	folder, nested := u.take("upstream", "the trials that its inputs come from"), map[ledger.Digest]string{}
	u.upstream = map[ledger.Digest]string{}
	for i, upstream := range u.trial.Upstream() {
		name, receipt := fmt.Sprintf("%d-%s", i+1, upstream.Plan.Recipe), upstream.Trial.ReceiptDigest
		dir := filepath.Join(u.dir, folder, name)
		// The reader has all this already, so nothing is published.
		_, err := upstream.Export(dir+".custody", evidence.ExportOptions{AllowSecrets: []string{"*"}})
		if err := errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
			return err
		}
		if _, err := write(upstream, dir, cache, nested); err != nil {
			return fmt.Errorf("upstream trial %s: %w", upstream.Trial.Header.Trial, err)
		}
		u.upstream[receipt], nested[receipt] = path.Join(folder, name+".custody"), "../"+name+".custody"
	}
	return nil
}

// writeImage writes the bundle's first image. No kind of recipe has more.
func (u *unpacker) writeImage() error {
	if u.trial.Pack() != nil {
		u.note("no receipt or signature covers the packed image; `custody reproduce` holds it to the plan's fingerprints, and `run` does not")
	}
	var first string
	for _, file := range u.trial.HeldImages() {
		parts := strings.SplitN(file.Path, "/", 3)
		if first == "" {
			first, u.Image = parts[1], u.take("image", "the image, for `custody image import`")
		}
		if parts[1] != first {
			break
		}
		if err := u.create(path.Join(u.Image, parts[2]), 0o644, file.CopyTo); err != nil {
			return err
		}
	}
	return nil
}

// writePlan stands in for the recipe of a trial that keeps none.
func (u *unpacker) writePlan() error {
	u.note("the trial does not keep its recipe; `custody reproduce` runs its plan")
	plan := jsontext.Value(slices.Clone(u.trial.Trial.Plan))
	if err := plan.Indent(jsontext.WithIndent("  ")); err != nil {
		return err
	}
	if err := u.create(u.take("the-plan.json", "the plan"), 0o644, userfile.Content(append(plan, '\n'))); err != nil {
		return err
	}
	if len(u.trial.Plan.Runtimes) == 0 {
		return nil
	}
	return u.create(u.take("steps.jsonl", "every command that ran"), 0o644, func(w io.Writer) (failure error) {
		lines := jsontext.NewEncoder(w)
		_, err := oracle.Verify(u.trial.Trial, replay.Reader{Effect: func(e replay.Effect) {
			work, isWork := e.Request.(*replay.Work)
			for i := 0; isWork && !e.Past && failure == nil && i < work.Len(); i++ {
				failure = json.MarshalEncode(lines, work.Step(i), json.Deterministic(true))
			}
		}})
		return errors.Join(err, failure)
	})
}
