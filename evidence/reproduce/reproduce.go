// Package reproduce runs a verified trial's plan again, as a new trial.
//
// The plan may be a stranger's. It supplies commands, input digests and an
// image digest. The transport, every host path and every endpoint come from
// the operator's options, and nothing is downloaded.
package reproduce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/pack"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
	_ "github.com/custody/custody/recipes/audit" // registers its kinds
	"github.com/custody/custody/transports/image"
	"github.com/custody/custody/transports/model"
)

// Options are the operator's choices.
type Options = recipes.Reproduction

// Run observes everything in the original's plan afresh. On a host runtime the
// new plan has this machine's fingerprints, so it is another plan if they differ.
func Run(ctx context.Context, original *evidence.Verified, opts Options) (*replay.Result, error) {
	return RunSample(ctx, original, nil, opts)
}

// RunSample is Run for the chosen cases alone, unless those are nil.
func RunSample(ctx context.Context, original *evidence.Verified, chosen *Chosen, opts Options) (*replay.Result, error) {
	return reproductions{}.run(ctx, original, opts, departure{chosen, original.Pack()})
}

// departure is what a reproduction takes of the original. Either part may be nil.
type departure struct {
	chosen *Chosen
	pack   *pack.Note
}

func (done reproductions) run(ctx context.Context, original *evidence.Verified, opts Options, from departure) (result *replay.Result, err error) {
	if err := checkOptions(original, opts); err != nil {
		return nil, err
	}
	if opts.Cache, err = filepath.Abs(opts.Cache); err != nil {
		return nil, err
	}
	opts.Models.Cache = opts.Cache
	if opts.Meter == nil {
		opts.Meter = model.NewMeter(opts.Budget)
	}
	if err := original.Restore(opts.Cache); err != nil {
		return nil, err
	}
	if own := recipes.KindOf(original.Plan).Reproduce; own != nil {
		result, err = own(ctx, original.Result, opts)
	} else {
		result, err = done.runContainers(ctx, original, opts, from)
	}
	if err == nil && result.Trial.ReceiptDigest == original.Trial.ReceiptDigest {
		return nil, fmt.Errorf("trial %s is the original itself, so nothing ran; choose another --trial", opts.Trial)
	}
	return result, err
}

func checkOptions(original *evidence.Verified, o Options) error {
	switch {
	case o.Ledger == nil || o.Cache == "":
		return errors.New("a reproduction needs a ledger and a cache")
	case original.Trial.Receipt == nil:
		return fmt.Errorf("trial %s is still open, so there is nothing to compare with; `custody run --trial %[1]s` runs it", original.Trial.Header.Trial)
	case len(o.AllowChanged) > 0 && recipes.KindOf(original.Plan).Reproduce != nil:
		return fmt.Errorf("--allow-changed is for the trials of recipes, and this is an %s", original.Plan.Kind)
	case o.Image != "" && len(original.Plan.Runtimes) == 0:
		return errors.New("--image: the plan runs no container")
	}
	return nil
}

// redraft takes the original's plan up, with the reader's cases and inputs, and the used part of a pack's environments.
func redraft(original *evidence.Verified, opts Options, from departure) (*capture.Draft, []string, error) {
	revision := recipes.Revision{Replaced: opts.AllowChanged}
	if from.chosen.IsPart() {
		revision.Cases = from.chosen.Cases
	}
	if from.pack != nil {
		var err error
		if revision.Trimmed, err = original.PackedInputs(from.pack); err != nil {
			return nil, nil, err
		}
		maps.DeleteFunc(revision.Trimmed, func(name string, part record.Manifest) bool {
			_, trimmed := from.pack.Used[name]
			// Other tools than the pack's may reach other files.
			_, lacksWhole := os.Stat(capture.Staged(original.Plan.Inputs[name], opts.Cache))
			return !trimmed || opts.Sources[name] != "" || opts.Image != "" && lacksWhole == nil || capture.Stage(part, opts.Cache, nil) != nil
		})
	}
	draft, warnings, err := recipes.Revise(original.Result, opts.Options, revision)
	if err != nil {
		return nil, nil, adviseOnSource(err, opts)
	}
	draft.Plan.Earlier = nil // a reproduction takes nothing over
	if len(revision.Trimmed) > 0 {
		draft.Plan.Labels = append(draft.Plan.Labels, pack.Label)
	}
	if from.chosen.IsPart() {
		from.chosen.mark(&draft.Plan, original)
	}
	return draft, warnings, nil
}

// adviseOnSource gives a way on where the operator's copy of an input is not the plan's.
func adviseOnSource(err error, opts Options) error {
	if unlike, is := errors.AsType[*capture.InputError](err); is && opts.Sources[unlike.Name] != "" {
		return fmt.Errorf("%w\nTo run on your copy as it is, and see how it differs: --allow-changed %s", err, unlike.Name)
	}
	return err
}

func (done reproductions) runContainers(ctx context.Context, original *evidence.Verified, opts Options, from departure) (*replay.Result, error) {
	draft, warnings, err := redraft(original, opts, from)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	for i := 0; opts.Monitor != nil && i < len(warnings); i++ {
		opts.Monitor.Warn(warnings[i])
	}
	if err := done.feed(draft, original, opts); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(draft.Plan.Runtimes)) {
		if from.pack != nil && opts.Image == "" {
			err = usePack(draft, name, from.pack, opts)
		} else {
			err = refit(&draft.Plan, name, original, opts)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := draft.PinLibraries(); err != nil {
		return nil, err
	}
	if !opts.Live {
		opts.Models, opts.ModelReplay = model.Settings{}, original.Result
	}
	result, err := capture.Run(ctx, draft, oracle.Workflow, opts.Options.Options)
	for _, runtime := range draft.Plan.Runtimes {
		if errors.Is(err, image.ErrMissing) && runtime.Image != record.Host {
			return nil, missingImageError{runtime}
		}
	}
	return result, err
}

// missingImageError is image.ErrMissing with what the plan knows of the image.
type missingImageError struct{ runtime record.Runtime }

func (e missingImageError) Error() string {
	return "the image is not in the cache; the evidence lacks " + evidence.WhereIs(e.runtime)
}

func (missingImageError) Unwrap() error { return image.ErrMissing }

// usePack puts the packed image in the place of a host runtime.
func usePack(draft *capture.Draft, name string, note *pack.Note, opts Options) error {
	if opts.Transport == "process" {
		return errors.New("the process transport cannot run the bundle's packed image; use another transport, or add --image host for this machine's own tools")
	}
	store, runtime := image.Open(opts.Cache), draft.Plan.Runtimes[name]
	defer store.Close()
	root, err := store.Root(string(note.Image))
	if err != nil {
		return err
	}
	env, err := store.Env(string(note.Image))
	if err != nil {
		return err
	}
	if err := pack.Check(root, env, runtime, draft.Blob); err != nil {
		return err
	}
	if err := capture.Pin(&runtime, opts.Cache, string(note.Image), opts.Transport, nil); err != nil {
		return err
	}
	draft.Plan.Runtimes[name], draft.Plan.Labels = runtime, append(draft.Plan.Labels, pack.Label)
	return nil
}

// refit pins one of the plan's runtimes to this machine's tools, or to the operator's image.
func refit(plan *record.Plan, name string, original *evidence.Verified, opts Options) error {
	runtime := plan.Runtimes[name]
	planned, programs := runtime.Image, slices.Collect(maps.Keys(runtime.Tools))
	if opts.Image == "" && planned != record.Host {
		return nil
	}
	if len(opts.AllowChanged) > 0 {
		// The original environment's own interpreter is not the one that the operator's was made from.
		programs = slices.DeleteFunc(programs, func(program string) bool {
			_, err := os.Stat(program)
			return path.IsAbs(program) && err != nil
		})
	}
	if opts.Image == record.Host && planned != record.Host {
		preview, err := Look(original)
		if err != nil {
			return err
		}
		programs = preview.Programs
	}
	if err := capture.Pin(&runtime, opts.Cache, cmp.Or(opts.Image, record.Host), opts.Transport, programs); err != nil {
		return err
	}
	plan.Runtimes[name] = runtime
	if runtime.Image != planned {
		plan.Labels = append(plan.Labels, "image-replaced")
		plan.Interventions = append(plan.Interventions, record.Intervention{
			Name: "image-replaced", Detail: fmt.Sprintf("The operator chose %s in place of the reproduced plan's %s.", runtime.Image, planned),
		})
	}
	return nil
}
