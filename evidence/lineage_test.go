//go:build linux

package evidence_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/lineage"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
)

// forgery is a ledger in which a forger has custody itself write the trials, so that every digest is in order.
type forgery struct {
	*testing.T
	dir string
}

func (f forgery) options(trial string) recipes.Options {
	opts := recipes.Options{Cache: filepath.Join(f.dir, "cache")}
	opts.Ledger, opts.Trial = ledger.At(filepath.Join(f.dir, "ledger")), trial
	return opts
}

func (f forgery) run(trial, name, body string) *evidence.Verified {
	f.Helper()
	path := filepath.Join(f.dir, name+".toml")
	noError(f, os.WriteFile(path, []byte("schema = 'custody/recipe/v1'\nkind = 'command'\nname = '"+name+"'\n"+body), 0o600))
	recipe, err := recipes.Load(path)
	noError(f, err)
	_, err = recipe.Run(f.Context(), f.options(trial))
	noError(f, err)
	verified, err := f.verify(trial)
	noError(f, err)
	return verified
}

func (f forgery) train(trial, script string) *evidence.Verified {
	return f.run(trial, "train", "labels = ['constructed']\nrole = [{name = 'fit', run = ['sh', '-c', '"+script+"']}]\ncase = [{name = 'c', outputs = ['model']}]")
}

func (f forgery) verify(target string) (*evidence.Verified, error) {
	source, err := evidence.Open(target, f.options("").Ledger.Dir())
	noError(f, err)
	return source.Verify()
}

// rerun seals a trial of an altered plan, and returns it unchecked.
func (f forgery) rerun(honest *evidence.Verified, trial string, alter func(*capture.Draft)) *ledger.Trial {
	opts := f.options(trial)
	draft, err := recipes.Redraft(honest.Result, opts.Cache, nil)
	noError(f, err)
	defer draft.Close()
	alter(draft)
	result, err := capture.Run(f.Context(), draft, oracle.Workflow, opts.Options)
	noError(f, err)
	return result.Trial
}

// bundle packs a trial with others, each under the receipt that it is keyed by.
func (f forgery) bundle(trial *ledger.Trial, upstream map[ledger.Digest]*ledger.Trial) string {
	contents := store.Contents{Trial: trial}
	for receipt, other := range upstream {
		members, err := store.Contents{Trial: other}.Members()
		noError(f, err)
		member, err := store.UpstreamMember(receipt, members)
		noError(f, err)
		contents.Upstream = append(contents.Upstream, member)
	}
	members, err := contents.Members()
	noError(f, err)
	exported := evidence.Exported{Path: filepath.Join(f.TempDir(), "forged.custody")}
	noError(f, exported.WriteBundle(members))
	return exported.Path
}

func (f forgery) refuses(target, want string) {
	f.Helper()
	if _, err := f.verify(target); err == nil || !strings.Contains(err.Error(), want) {
		f.Errorf("%s: got %v, want an error with %q", target, err, want)
	}
}

func TestForgedLineageIsRefused(t *testing.T) {
	f := forgery{t, t.TempDir()}
	used, better, failed := f.train("real", "echo 1 > model").Trial, f.train("better", "echo 2 > model").Trial, f.train("failed", "echo 1 > model; false").Trial
	honest := f.run("honest", "evaluate", "inputs.m = {from = 'real', select = 'fit/c'}\nrole = [{name = 'cat', run = ['cat', '/inputs/m/model']}]\ncase = [{name = 'c'}]")
	type carried = map[ledger.Digest]*ledger.Trial
	_, err := f.verify(f.bundle(honest.Trial, carried{used.ReceiptDigest: used}))
	noError(t, err)

	for _, forged := range []struct {
		name, want string
		upstream   *ledger.Trial
		alter      func(*record.Plan)
	}{
		{"swapped", "its outputs are not the bytes that plan.json pins", better, func(*record.Plan) {}},
		{"whitewashed", "which failed", failed, func(*record.Plan) {}},
		{"shed", `plan.json lacks its label "constructed"`, used, func(p *record.Plan) { p.Labels = nil }},
		{"renamed", "its recipe is train", used, func(p *record.Plan) {
			input := p.Inputs["m"]
			input.From.Recipe = "other"
			p.Inputs["m"] = input
		}},
	} {
		trial := f.rerun(honest, forged.name, func(d *capture.Draft) {
			d.Upstream["m"] = forged.upstream.Reference()
			forged.alter(&d.Plan)
		})
		f.refuses(forged.name, forged.want)
		f.refuses(f.bundle(trial, carried{forged.upstream.ReceiptDigest: forged.upstream}), forged.want)
	}
	f.refuses(f.bundle(honest.Trial, carried{used.ReceiptDigest: better}), "another receipt than its name")
	f.refuses(f.bundle(honest.Trial, carried{better.ReceiptDigest: better}), "swapped or added")

	files := readTrial(t, honest.Trial.FS())
	var header ledger.Header
	noError(t, ledger.Decode(files["trial.json"], &header))
	header.Schema, header.Upstream = "custody/trial/v1", nil
	orphaned, err := ledger.Encode(header)
	noError(t, err)
	for want, text := range map[string][]byte{
		"disagree on whether input m":   orphaned,
		"and custody/trial/v1 does not": bytes.Replace(files["trial.json"], []byte("trial/v2"), []byte("trial/v1"), 1),
		"is not a SHA-256 digest":       bytes.Replace(files["trial.json"], []byte(used.ReceiptDigest), []byte("../../x"), 1),
	} {
		if got := files.with("trial.json", text).resealed(t).objection(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	// The upstream is rewritten in its own folder, with its receipt and marker.
	dir := filepath.Join(f.dir, "ledger/trials/train/real")
	upstream := readTrial(t, used.FS())
	upstream = upstream.with("trial.json", bytes.Replace(upstream["trial.json"], []byte(`"begun":"2`), []byte(`"begun":"1`), 1)).resealed(t)
	for _, name := range []string{"trial.json", "receipt.json", "COMPLETE"} {
		noError(t, os.Remove(filepath.Join(dir, name)))
		noError(t, os.WriteFile(filepath.Join(dir, name), upstream[name], 0o444))
	}
	f.refuses("honest", "was changed: it does not have the receipt")
	recipe, err := recipes.Load(filepath.Join(f.dir, "evaluate.toml"))
	noError(t, err)
	if _, err := recipe.Run(t.Context(), f.options("")); err == nil || !strings.Contains(err.Error(), "that the journal recorded") {
		t.Errorf("running on a rewritten upstream: %v", err)
	}
}

func TestAnUnchangedUpstreamIsVerifiedOnce(t *testing.T) {
	f := forgery{t, t.TempDir()}
	dir, opts := f.train("only", "echo 1 > model").Dir, f.options("")
	passes := func() (count int) {
		counting := func(w *replay.World) error {
			count++
			return oracle.Workflow(w)
		}
		_, err := lineage.NewSupplier(counting, opts.Ledger, opts.Cache).Supply(dir, "fit/c/model", func(s *lineage.Selection) error {
			return capture.Stage(s.Manifest, opts.Cache, nil)
		})
		noError(t, err)
		return count
	}
	if first, second := passes(), passes(); first == 0 || second != 0 {
		t.Errorf("it was read %d times, and then %d", first, second)
	}
	noError(t, os.RemoveAll(filepath.Join(opts.Cache, "inputs")))
	if passes() == 0 {
		t.Error("its outputs came from nowhere")
	}
}
