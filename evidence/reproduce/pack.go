package reproduce

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/pack"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/diff"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
	"github.com/custody/custody/transports/image"
	"github.com/custody/custody/transports/model"
)

// Packing is the operator's choices for Pack.
type Packing struct {
	// Options are those of the reproduction that proves the image.
	Options
	Name string
	// AllowSecrets names the host's files that may be packed although they seem private.
	AllowSecrets []string
	Diff         diff.Options
	// OnStep, if set, hears what is about to happen.
	OnStep func(string)
}

// Packed is an image and its proof. The image has its name, and goes with an export, only if the outcomes are the same.
type Packed struct {
	Image image.Info `json:"image"`
	Files int        `json:"files"`
	// Environments counts, by input, the files that the run used and all that it has.
	Environments map[string][2]int `json:"environments"`
	Proof        *replay.Result    `json:"-"`
	Diff         *diff.Diff        `json:"diff"`
}

// Pack runs a trial's plan again under tracing, makes an image of the host's files that it reached, and reproduces the trial in that.
func Pack(ctx context.Context, original *evidence.Verified, p Packing) (_ *Packed, err error) {
	if err := errors.Join(image.CheckName(p.Name), checkOptions(original, p.Options), checkPackable(original)); err != nil {
		return nil, err
	}
	if p.Cache, err = filepath.Abs(p.Cache); err != nil {
		return nil, err
	}
	p.step("running the plan again, to see which files it reaches")
	reached, err := trace(ctx, original, p.Options)
	if err != nil {
		return nil, err
	}
	if err := pack.CheckPrivate(reached.Host, p.AllowSecrets); err != nil {
		return nil, err
	}
	p.step("compressing them")
	packed, store := &Packed{Environments: map[string][2]int{}}, image.Open(p.Cache)
	packed.Image, err = store.AddPacked(func(w io.Writer) (err error) {
		packed.Files, err = pack.WriteRoot(w, reached.Host, original.Plan.Version() != record.V1)
		return err
	})
	if err != nil {
		return nil, err
	}
	note := pack.NewNote(original.Trial.ReceiptDigest, ledger.Digest(packed.Image.Digest))
	if err := packed.trim(note, original, reached); err != nil {
		return nil, err
	}
	p.step("reproducing the trial in the image")
	if packed.Proof, err = (reproductions{}).run(ctx, original, p.Options, departure{pack: note}); err != nil {
		return nil, err
	}
	proof := &evidence.Verified{Result: packed.Proof, Source: &evidence.Source{Path: packed.Proof.Dir}}
	if packed.Diff, err = diff.Compare(original, proof, p.Diff); err != nil || !packed.Diff.Same {
		return packed, err
	}
	packed.Image.Name = p.Name
	return packed, errors.Join(store.Name(packed.Image.Digest, p.Name), note.Save(p.Cache))
}

func (p Packing) step(what string) {
	if p.OnStep != nil {
		p.OnStep(what)
	}
}

func checkPackable(original *evidence.Verified) error {
	id := original.Trial.Header.Trial
	if recipes.KindOf(original.Plan).Reproduce != nil {
		return fmt.Errorf("trial %s is an %s, and pack is for the trials of recipes", id, original.Plan.Kind)
	}
	for _, runtime := range original.Plan.Runtimes {
		if runtime.Image != record.Host {
			return fmt.Errorf("trial %s ran in an image already, which `custody export --with-image` takes along", id)
		}
	}
	return nil
}

// trace runs the very plan, so this must be the host that it fingerprinted. Its times
// are the tracer's, so the run is no evidence, and is kept in no ledger of the operator's.
func trace(ctx context.Context, original *evidence.Verified, opts Options) (_ pack.Reached, err error) {
	dir, err := os.MkdirTemp("", "custody-trace-")
	if err != nil {
		return pack.Reached{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := original.Restore(opts.Cache); err != nil {
		return pack.Reached{}, err
	}
	draft, err := recipes.Redraft(original.Result, opts.Cache, opts.Sources)
	if err != nil {
		return pack.Reached{}, err
	}
	defer draft.Close()
	draft.Plan.Earlier = nil
	run := opts.Options.Options
	if !IsForeign(original, opts.Ledger) {
		for _, runtime := range draft.Plan.Runtimes {
			run.Secrets = append(run.Secrets, runtime.Secrets...)
		}
	}
	run.Ledger, run.Trial, run.Transport = ledger.At(dir), "traced", "sandbox"
	run.Models, run.ModelReplay = model.Settings{Cache: opts.Cache}, original.Result
	if run.Monitor != nil {
		run.Monitor = capture.Unannounced{Monitor: run.Monitor}
	}
	var mu sync.Mutex
	touched := map[string]bool{}
	run.Touched = func(path string) {
		mu.Lock()
		defer mu.Unlock()
		touched[path] = true
	}
	traced, err := capture.Run(ctx, draft, oracle.Workflow, run)
	if err != nil {
		return pack.Reached{}, fmt.Errorf("the traced run: %w", err)
	}
	if gaps := evidence.Gaps(traced); len(gaps) > 0 && (traced.Trial.Receipt == nil || original.Trial.Status() == ledger.StatusComplete) {
		return pack.Reached{}, fmt.Errorf("the traced run did not finish, so nothing was packed (%s)", gaps[0])
	}
	return pack.Sort(touched, original.Plan), nil
}

// trim notes the used part of each input that is an installation.
func (p *Packed) trim(note *pack.Note, original *evidence.Verified, reached pack.Reached) error {
	for name, input := range original.Plan.Inputs {
		whole, err := replay.ManifestOf(original.Trial, input)
		if err != nil {
			return err
		}
		if !evidence.MayTrim(input, whole) {
			continue
		}
		if fixed, err := fixesFiles(original, name); err != nil {
			return err
		} else if part := pack.PartOf(whole, reached.Inputs[name]); !fixed && len(part.Entries) < len(whole) {
			note.Used[name], p.Environments[name] = part, [2]int{len(part.Entries), len(whole)}
		}
	}
	return nil
}
