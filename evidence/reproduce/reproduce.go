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
	"path/filepath"
	"slices"

	"github.com/custody/custody/capture"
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
	return reproductions{}.run(ctx, original, opts)
}

func (done reproductions) run(ctx context.Context, original *evidence.Verified, opts Options) (result *replay.Result, err error) {
	if err := checkOptions(original, opts); err != nil {
		return nil, err
	}
	if opts.Cache, err = filepath.Abs(opts.Cache); err != nil {
		return nil, err
	}
	if opts.Models.Cache = opts.Cache; opts.Meter == nil {
		opts.Meter = model.NewMeter(opts.Budget)
	}
	if err := original.Restore(opts.Cache); err != nil {
		return nil, err
	}
	if own := recipes.KindOf(original.Plan).Reproduce; own != nil {
		result, err = own(ctx, original.Result, opts)
	} else {
		result, err = done.runContainers(ctx, original, opts)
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
	case o.Image != "" && len(original.Plan.Runtimes) == 0:
		return errors.New("--image: the plan runs no container")
	}
	return nil
}

func (done reproductions) runContainers(ctx context.Context, original *evidence.Verified, opts Options) (*replay.Result, error) {
	draft, err := recipes.Redraft(original.Result, opts.Cache, opts.Sources)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	draft.Plan.Earlier = nil // a reproduction takes nothing over
	if err := done.feed(draft, original, opts); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(draft.Plan.Runtimes)) {
		if err := refit(&draft.Plan, name, original, opts); err != nil {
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
	if errors.Is(err, image.ErrMissing) {
		err = fmt.Errorf(`%w (--image reproduces it on another image, or on "host")`, err)
	}
	return result, err
}

// refit pins one of the plan's runtimes to this machine's tools, or to the operator's image.
func refit(plan *record.Plan, name string, original *evidence.Verified, opts Options) error {
	runtime := plan.Runtimes[name]
	planned, programs := runtime.Image, slices.Collect(maps.Keys(runtime.Tools))
	if opts.Image == "" && planned != record.Host {
		return nil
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
	if plan.Runtimes[name] = runtime; runtime.Image != planned {
		plan.Labels = append(plan.Labels, "image-replaced")
		plan.Interventions = append(plan.Interventions, record.Intervention{
			Name: "image-replaced", Detail: fmt.Sprintf("The operator chose %s in place of the reproduced plan's %s.", runtime.Image, planned),
		})
	}
	return nil
}
