//go:build linux

package evidence_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture/calls"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/diff"
	"github.com/custody/custody/evidence/reproduce"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
	"github.com/custody/custody/transports/model"
)

const askingRecipe = `schema = "custody/recipe/v1"
name = "asking"
kind = "command"
case = [{ name = "one" }]
[[role]]
name = "r"
model = true
run = ["bash", "-c", '''
[[ $OPENAI_BASE_URL =~ //(.*):([0-9]+) ]]
for name in big big low; do
	exec 3<>"/dev/tcp/${BASH_REMATCH[1]}/${BASH_REMATCH[2]}"
	printf 'POST /v1/completions HTTP/1.0\r\nContent-Length: 15\r\n\r\n{"model":"%s"}' $name >&3
	tail -n 1 <&3
	exec 3<&-
done''']
`

// withCalls writes the trial's one log again as edit leaves it, and repairs the digest of every file.
func (f files) withCalls(t *testing.T, edit func([]*model.Call)) files {
	lines := bytes.SplitAfter(f.packet(t), []byte("\n"))
	var o record.Observation
	noError(t, o.ParseJSON(bytes.TrimSpace(lines[2])))
	var all []*model.Call
	noError(t, calls.Of(&o).Each(true, func(call *model.Call) error {
		all = append(all, call)
		return nil
	}))
	edit(all)
	var packed bytes.Buffer
	log := calls.NewWriter(&packed)
	for _, call := range all {
		noError(t, log.Add(call))
	}
	noError(t, log.Close())
	o.Calls.Data, o.Calls.Size, o.Calls.Digest = record.Bytes(packed.String()), int64(packed.Len()), string(ledger.Sum(packed.Bytes()))
	lines[2] = append(o.AppendJSON(nil), '\n')
	return f.withPacket(bytes.Join(lines, nil)).resealed(t)
}

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, data := range f {
		fsys[name] = &fstest.MapFile{Data: data}
	}
	return fsys
}

// recounted has the receipt say of the calls whatever the records give, as a forger with a verifier would.
func (f files) recounted(t *testing.T, digestOnly bool) files {
	open, err := ledger.Open(f.with("receipt.json", nil).with("COMPLETE", nil).fs())
	noError(t, err)
	result, err := oracle.Verify(open, replay.Reader{})
	noError(t, err)
	var receipt ledger.Receipt
	var summary replay.Summary
	noError(t, ledger.Decode(f["receipt.json"], &receipt))
	noError(t, json.Unmarshal(receipt.Summary, &summary))
	if summary.Models.Digest = result.Summary.Models.Digest; !digestOnly {
		summary = result.Summary
	}
	data, err := open.BuildReceipt(receipt.Status, summary)
	noError(t, err)
	return f.with("receipt.json", data).resealed(t)
}

func TestForgedModelCalls(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "a wrong answer to %s\n", asked)
	}))
	defer server.Close()
	dir, big := t.TempDir(), string(ledger.Sum([]byte("big")))
	noError(t, os.WriteFile(filepath.Join(dir, "r.toml"), []byte(askingRecipe), 0o600))
	recipe, err := recipes.Load(filepath.Join(dir, "r.toml"))
	noError(t, err)
	opts := recipes.Options{Cache: filepath.Join(dir, "cache")}
	opts.Ledger, opts.Models = ledger.At(filepath.Join(dir, "ledger")), model.Settings{Model: "big", URL: server.URL, Weights: big, MinMemoryMiB: new(int64)}
	result, err := recipe.Run(t.Context(), opts)
	noError(t, err)
	trial := readTrial(t, result.Trial.FS())

	answer := trial.withCalls(t, func(all []*model.Call) { all[0].Body = []byte("the right answer\n") })
	label := trial.withCalls(t, func(all []*model.Call) { all[2].Model, all[2].Weights = "big", big })
	moved := trial.withCalls(t, func(all []*model.Call) { all[2].Model, all[2].Weights, all[2].Request = "big", big, all[0].Request })
	for what, c := range map[string]struct {
		forged files
		want   string
	}{
		"nothing":                 {trial.withCalls(t, func([]*model.Call) {}), ""},
		"an answer":               {answer, `at "/models/digest"`},
		"a call's model":          {label.recounted(t, true), `at "/models/by_model/big sha256:`},
		"its model and request":   {moved.recounted(t, true), `at "/models/by_model/big sha256:`},
		"the weights of one call": {trial.withCalls(t, func(all []*model.Call) { all[1].Weights = model.Unpinned }), `gives the model "big" other weights`},
	} {
		if got := c.forged.objection(); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", what, got, c.want)
		}
	}

	// With the whole receipt written anew, the records agree with themselves. They do not agree with the program.
	for what, forged := range map[string]files{"nothing": trial, "an answer": answer, "a call's model": label, "its model and request": moved} {
		original, err := evidence.FromFS("copy", forged.recounted(t, false).fs()).Verify()
		noError(t, err)
		again, err := reproduce.Run(t.Context(), original, reproduce.Options{Options: opts})
		noError(t, err)
		repeated, err := evidence.FromFS("again", again.Trial.FS()).Verify()
		noError(t, err)
		d, err := diff.Compare(original, repeated, diff.Options{})
		noError(t, err)
		if d.Same != (what == "nothing") {
			t.Errorf("with %s changed, the outcomes are the same: %t", what, d.Same)
		}
	}
}
