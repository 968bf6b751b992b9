package capture

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// Draft is a plan with its blobs and staged inputs, before any trial holds it.
// A planner fills it in; it is not for concurrent use.
type Draft struct {
	Plan record.Plan
	// Upstream names the trial behind each input that comes from one. It is no part of the plan.
	Upstream map[string]ledger.Reference
	// Tentative says that the draft is made only to learn its plan. Copies that the cache has are not checked, so it cannot run.
	Tentative bool
	// Beside holds, by name, the recipe's files that the trial keeps beside the plan.
	Beside map[string][]byte
	// Programs are the commands whose versions are looked up in an image.
	Programs []string

	// surveyed says that the plan's libraries are this machine's, as just found.
	surveyed bool
	cache    string
	// spool holds the blobs, so that large case tables do not stay in memory.
	spool *os.File
	size  int64
	blobs map[ledger.Digest]extent
	// source is the trial whose plan this repeats or follows, or nil.
	source *ledger.Trial
	// earlier is the trial that Follow was given, or nil.
	earlier *replay.Result
}

type extent struct{ offset, size int64 }

// NewDraft starts a plan whose inputs are staged in the cache folder. Close it after use.
func NewDraft(cache string) *Draft {
	d := &Draft{
		Plan:  record.Plan{Runtimes: map[string]record.Runtime{}, Inputs: map[string]record.Input{}},
		cache: cache, blobs: map[ledger.Digest]extent{}, Beside: map[string][]byte{},
	}
	d.Plan.SetVersion(record.V1)
	return d
}

// Redraft takes up a verified trial's plan again. Each input is staged from
// the cache, the trial's own blobs, or the host path that sources gives for its
// name, and must have the digests that the plan lists. Those in except are left to the caller.
func Redraft(from *replay.Result, cache string, sources map[string]string, except ...string) (*Draft, error) {
	plan, err := replay.PlanOf(from.Trial)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if _, planned := plan.Inputs[name]; !planned {
			return nil, fmt.Errorf("--source %s: the plan has no such input; it has %v", name, slices.Sorted(maps.Keys(plan.Inputs)))
		}
	}
	d := NewDraft(cache)
	d.Plan, d.source, d.Upstream = *plan, from.Trial, maps.Clone(from.Trial.Header.Upstream)
	for _, name := range slices.Sorted(maps.Keys(plan.Inputs)) {
		if slices.Contains(except, name) {
			continue
		}
		manifest, err := replay.ManifestOf(from.Trial, plan.Inputs[name])
		if err == nil {
			err = Stage(manifest, cache, locator(from.Trial, sources[name]))
		}
		if errors.Is(err, ErrNotCached) {
			return nil, &MissingInputError{Name: name}
		}
		if err != nil {
			return nil, &InputError{name, err}
		}
	}
	return d, d.inheritBeside(from.Trial)
}

// Close frees the draft's blobs.
func (d *Draft) Close() error {
	if d.spool == nil {
		return nil
	}
	defer os.Remove(d.spool.Name()) // where an open file could not be removed
	return d.spool.Close()
}

// AddBlob makes data part of the plan.
func (d *Draft) AddBlob(data []byte) (_ ledger.Digest, err error) {
	if len(data) > ledger.MaxBlobBytes {
		return "", fmt.Errorf("a part of the plan is %w: %d bytes, and the limit is %d MiB", ledger.ErrTooLarge, len(data), ledger.MaxBlobBytes>>20)
	}
	sum := ledger.Sum(data)
	if _, held := d.blobs[sum]; held {
		return sum, nil
	}
	if d.spool == nil {
		if d.spool, err = os.CreateTemp("", "custody-plan-"); err != nil {
			return "", noTemporarySpace(err)
		}
		os.Remove(d.spool.Name()) // so that it dies with the process
	}
	if _, err := d.spool.WriteAt(data, d.size); err != nil {
		return "", noTemporarySpace(err)
	}
	d.blobs[sum] = extent{d.size, int64(len(data))}
	d.size += int64(len(data))
	d.Plan.Blobs = append(d.Plan.Blobs, sum)
	return sum, nil
}

func noTemporarySpace(err error) error {
	return fmt.Errorf("cannot keep the plan in a temporary file (set TMPDIR to choose another place): %w", err)
}

// SetSpec sets the kind's part of the plan.
func (d *Draft) SetSpec(spec any) (err error) {
	d.Plan.Spec, err = ledger.Encode(spec)
	return err
}

// Blob returns one of the plan's blobs.
func (d *Draft) Blob(sum ledger.Digest) ([]byte, error) {
	at, held := d.blobs[sum]
	if !held {
		if d.source == nil {
			return nil, errors.New("the plan names a blob that was never added: " + string(sum))
		}
		return d.source.Blob(sum)
	}
	data := make([]byte, at.size)
	_, err := d.spool.ReadAt(data, at.offset)
	return data, err
}

// Manifest returns that of one of the plan's inputs.
func (d *Draft) Manifest(input string) (manifest record.Manifest, _ error) {
	data, err := d.Blob(d.Plan.Inputs[input].Manifest)
	if err != nil {
		return nil, err
	}
	err = ledger.Decode(data, &manifest)
	return manifest, err
}

// Encode returns plan.json.
func (d *Draft) Encode() ([]byte, error) {
	for _, set := range []*[]string{&d.Plan.Labels, &d.Plan.Judges} {
		*set = slices.Compact(slices.Sorted(slices.Values(*set)))
	}
	d.Plan.Blobs = slices.Compact(slices.Sorted(slices.Values(d.Plan.Blobs)))
	return ledger.Encode(d.Plan)
}

// InputError says that an input could not be staged as the plan pinned it.
type InputError struct {
	Name string
	Err  error
}

func (e *InputError) Error() string { return fmt.Sprintf("input %s: %v", e.Name, e.Err) }
func (e *InputError) Unwrap() error { return e.Err }

// MissingInputError says that an input is in neither the cache nor the trial.
type MissingInputError struct{ Name string }

func (e *MissingInputError) Error() string {
	return fmt.Sprintf("input %s: it is not in the cache; say where it is with --source %[1]s=PATH", e.Name)
}
