package capture

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture/libraries"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/userfile"
)

// PinLibraries adds to a finished plan what its tools and inputs need of the host. A plan of version 1 has no place for that.
func (d *Draft) PinLibraries() error {
	for name, runtime := range d.Plan.Runtimes {
		if runtime.Image != record.Host || d.Plan.Version() < record.V2 {
			continue
		}
		encoded, err := ledger.Encode(d.surveyLibraries(runtime))
		if err != nil {
			return fmt.Errorf("list the host's libraries: %w", err)
		}
		if runtime.Libraries, err = d.AddBlob(encoded); err != nil {
			return err
		}
		d.Plan.Runtimes[name] = runtime
	}
	d.surveyed = true
	return nil
}

func (d *Draft) surveyLibraries(runtime record.Runtime) *libraries.List {
	known := openDigests(d.cache)
	defer known.save()
	var inputs []libraries.Input
	for _, name := range slices.Sorted(maps.Keys(d.Plan.Inputs)) {
		input := d.Plan.Inputs[name]
		manifest := func() record.Manifest {
			manifest, _ := d.Manifest(name) // it was read or written to stage the input
			return manifest
		}
		inputs = append(inputs, libraries.Input{Name: name, Digest: input.Manifest, Staged: Staged(input, d.cache), Manifest: manifest})
	}
	surveyor := libraries.Surveyor{Path: HostPath, Hash: known.hashReadable}
	surveyor.Remember = func(key ledger.Digest, compute func() []string) []string {
		return remember(filepath.Join(d.cache, "needs", key.Encoded()), compute)
	}
	return surveyor.Survey(runtime.Tools, inputs, d.Plan.Spec)
}

func (d *digests) hashReadable(files []libraries.File) []ledger.Digest {
	sums := make([]ledger.Digest, len(files))
	_ = inParallel(len(files), func(i int) error {
		// Root must list what the sandbox's user, or anyone else, would.
		if files[i].Info.Mode()&0o004 != 0 {
			sums[i], _, _ = d.hash(files[i].Info, opener(files[i].Path))
		}
		return nil
	})
	return sums
}

// remember keeps what compute gave in a file of the cache. Losing that costs only time.
func remember[T any](path string, compute func() T) (value T) {
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &value) == nil {
		return value
	}
	value = compute()
	if data, err := json.Marshal(value); err == nil {
		_ = userfile.Write(path, data)
	}
	return value
}

// checkLibraries refuses a host whose libraries are no longer those of a plan that was made earlier, or elsewhere.
func (d *Draft) checkLibraries(runtime record.Runtime) error {
	if d.surveyed {
		return nil
	}
	planned, err := libraries.Of(runtime, d.Blob)
	if planned == nil {
		return err
	}
	if changes := libraries.Changes(planned, d.surveyLibraries(runtime), false); len(changes) > 0 {
		return fmt.Errorf("this machine's libraries are not those that the plan fingerprinted (%s); run the recipe again for a new plan", libraries.Describe(changes))
	}
	return nil
}

// checkSameLibraries refuses to take over units that ran with other libraries. A trial
// holds the units of all those before it, so each of their plans counts.
func (d *Draft) checkSameLibraries(old *replay.Result) error {
	id, plan := old.Trial.Header.Trial, old.Plan
	for {
		for name, runtime := range d.Plan.Runtimes {
			now, err := libraries.Of(runtime, d.Blob)
			if err != nil {
				return err
			}
			then, err := libraries.Of(plan.Runtimes[name], old.Trial.Blob)
			if err != nil {
				return err
			}
			if then == nil || now == nil {
				continue
			}
			if changes := libraries.Changes(then, now, false); len(changes) > 0 {
				return fmt.Errorf("trial %s ran with other libraries of the host (%s), so nothing can be reused; leave out --reuse", id, libraries.Describe(changes))
			}
		}
		if plan.Earlier == nil {
			return nil
		}
		data, err := old.Trial.Blob(plan.Earlier.Plan)
		if err != nil {
			return err
		}
		id, plan = plan.Earlier.Trial, new(record.Plan)
		if err := ledger.Decode(data, plan); err != nil {
			return err
		}
	}
}
