//go:build linux

package evidence

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes"
	"github.com/custody/custody/transports/image"
)

// lab is an author's folder, with a recipe that prints its input.
type lab struct {
	t   *testing.T
	dir string
}

func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (l lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l lab) refused(err error, text string) {
	l.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		l.t.Errorf("got error %v, want one with %q", err, text)
	}
}

func newLab(t *testing.T) lab {
	l := lab{t, t.TempDir()}
	l.must(os.CopyFS(l.dir, fstest.MapFS{
		"data/a.txt": {Data: []byte("the input\n")},
		"data/copy":  {Data: []byte("the input\n")},
		"data/b/run": {Data: []byte("other\n"), Mode: 0o755},
		"data/link":  {Data: []byte("a.txt"), Mode: fs.ModeSymlink},
		"recipe.toml": {Data: []byte(`schema = "custody/recipe/v1"
name = "print"
kind = "command"
runtime = { image = "host" }
inputs = { data = { path = "data" } }
role = [{ name = "cat", run = ["/bin/cat", "/inputs/data/link"] }]
case = [{ name = "once", expect = { stdout = "the input\n" } }]
`)},
	}))
	return l
}

func (l lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l lab) options(trial string) recipes.Options {
	opts := recipes.Options{Cache: l.path("cache")}
	opts.Ledger, opts.Trial = ledger.At(l.path("ledger")), trial
	return opts
}

func (l lab) run(opts recipes.Options) *Verified {
	got(got(recipes.Load(l.path("recipe.toml"))).Run(l.t.Context(), opts))
	return got(l.verify(opts.Trial))
}

func (l lab) verify(target string) (*Verified, error) {
	return got(Open(target, l.path("ledger"))).Verify()
}

func filesOfTar(path string) fstest.MapFS {
	files := fstest.MapFS{}
	reader := tar.NewReader(bytes.NewReader(got(os.ReadFile(path))))
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		files[header.Name] = &fstest.MapFile{Data: got(io.ReadAll(reader))}
	}
	return files
}

func (l lab) tarOf(files fstest.MapFS) string {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	l.must(writer.AddFS(files))
	l.must(writer.Close())
	path := filepath.Join(l.t.TempDir(), "packed.custody")
	l.must(os.WriteFile(path, out.Bytes(), 0o644))
	return path
}

func TestBundleCarriesAllThatARunNeeds(t *testing.T) {
	author, reviewer := newLab(t), lab{t, t.TempDir()}
	// The image has no cat, and a failure to start is as complete an observation as any.
	opts := author.options("t1")
	opts.Image = got(image.Open(opts.Cache).Import(author.tarOf(fstest.MapFS{"etc/motd": {Data: []byte("hello")}}), "tiny")).Digest
	trial := author.run(opts)
	all := ExportOptions{WithInputs: true, WithImage: true, Cache: opts.Cache}
	bare, full := got(trial.Export(author.path("bare"), ExportOptions{})), got(trial.Export(author.path("full"), all))

	_, err := recipes.Rerun(t.Context(), got(reviewer.verify(bare.Path)).Result, reviewer.options("t2"))
	reviewer.refused(err, "--source data=PATH")
	published := got(reviewer.verify(full.Path))
	all.Cache = reviewer.path("no cache")
	if again := got(published.Export(reviewer.path("again"), all)); again.Digest != full.Digest {
		t.Error("exporting the bundle gives other bytes")
	}
	reviewer.must(published.Restore(reviewer.path("cache")))
	if again := got(recipes.Rerun(t.Context(), published.Result, reviewer.options("t2"))); again.Executed != 1 || again.Summary.Verdicts != trial.Summary.Verdicts {
		t.Errorf("the run from the bundle gives %+v", again.Summary)
	}

	files := filesOfTar(full.Path)
	materials := 0
	for name, file := range files {
		if !strings.HasPrefix(name, "inputs/") && !strings.HasPrefix(name, "images/") {
			continue
		}
		materials++
		edited := maps.Clone(files)
		edited[name] = &fstest.MapFile{Data: append([]byte{^file.Data[0]}, file.Data[1:]...)}
		_, err := reviewer.verify(reviewer.tarOf(edited))
		reviewer.refused(err, filepath.Base(name))
		delete(edited, name)
		_, err = reviewer.verify(reviewer.tarOf(edited))
		reviewer.refused(err, filepath.Base(name))
	}
	if materials != 2+6 {
		t.Errorf("the bundle has %d files of inputs and images: %v", materials, slices.Sorted(maps.Keys(files)))
	}
	files["inputs/sha256/"+ledger.Sum(nil).Encoded()] = &fstest.MapFile{}
	_, err = reviewer.verify(reviewer.tarOf(files))
	reviewer.refused(err, "no input of the plan")
}

func TestExportTakesOnlyThePinnedInputs(t *testing.T) {
	l := newLab(t)
	trial := l.run(l.options("t1"))
	opts := ExportOptions{WithInputs: true, Cache: l.path("empty"), Sources: map[string]string{"data": l.path("data")}}
	first := got(trial.Export(l.path("out"), opts))

	l.must(os.WriteFile(l.path("data/a.txt"), []byte("edited\n"), 0o644))
	opts.Cache = l.path("empty too")
	_, err := trial.Export(l.path("out"), opts)
	l.refused(err, "not the plan's")
	if ledger.Sum(got(os.ReadFile(l.path("out")))) != first.Digest {
		t.Error("a failed export changed the earlier file")
	}
}

func TestCrateIsReproducibleAndItsReferencesResolve(t *testing.T) {
	l := newLab(t)
	trial := l.run(l.options("t1"))
	opts, about := ExportOptions{WithInputs: true, Cache: l.path("cache")}, Publication{License: "CC0-1.0", Authors: []string{`a "lab"`}}
	first := got(trial.ExportCrate(l.path("a.zip"), opts, about))
	if second := got(trial.ExportCrate(l.path("b.zip"), opts, about)); first.Digest != second.Digest {
		t.Error("two exports differ")
	}
	archive := got(zip.OpenReader(first.Path))
	defer archive.Close()
	l.must(os.CopyFS(l.path("unzipped"), archive))
	got(l.verify(l.path("unzipped")))

	var crate struct {
		Graph []map[string]any `json:"@graph"`
	}
	l.must(json.Unmarshal(got(fs.ReadFile(archive, "ro-crate-metadata.json")), &crate))
	entities := map[any]map[string]any{}
	for _, entity := range crate.Graph {
		entities[entity["@id"]] = entity
	}
	for _, part := range entities["./"]["hasPart"].([]any) {
		id := part.(map[string]any)["@id"].(string)
		if _, err := os.Stat(l.path("unzipped/" + id)); err != nil || entities[id] == nil {
			t.Errorf("part %s is absent or not described: %v", id, err)
		}
	}
	action := entities["#trial"]
	for _, link := range slices.Concat(action["object"].([]any), action["result"].([]any), []any{action["agent"], action["instrument"]}) {
		if id := link.(map[string]any)["@id"]; entities[id] == nil {
			t.Errorf("the action refers to %v, which is not described", id)
		}
	}
	if entities["trial/receipt.json"]["sha256"] != trial.Trial.ReceiptDigest.Encoded() || entities["#metric-passed"]["value"] != "1" {
		t.Errorf("the crate misstates the trial: %v", crate.Graph)
	}
	_, err := trial.ExportCrate(l.path("c.zip"), opts, Publication{License: "as you like"})
	l.refused(err, "SPDX")

	l.must(os.Remove(l.path("unzipped/journal")))
	l.must(os.Symlink(l.path("ledger/journal"), l.path("unzipped/journal")))
	_, err = l.verify(l.path("unzipped"))
	l.refused(err, "journal")
}
