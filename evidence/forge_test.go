//go:build linux

package evidence_test

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes"
)

const smallRecipe = `schema = "custody/recipe/v1"
name = "small"
kind = "command"
batch = 2
[[role]]
name = "r"
run = ["cat"]
[[case]]
name = "right"
stdin = "yes"
expect = { stdout = "yes" }
[[case]]
name = "wrong"
stdin = "bad"
expect = { stdout = "yes" }
`

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// files is a trial in memory.
type files map[string][]byte

func smallTrial(t testing.TB) files {
	t.Helper()
	dir := t.TempDir()
	noError(t, os.WriteFile(filepath.Join(dir, "r.toml"), []byte(smallRecipe), 0o600))
	recipe, err := recipes.Load(filepath.Join(dir, "r.toml"))
	noError(t, err)
	opts := recipes.Options{Cache: filepath.Join(dir, "cache")}
	opts.Ledger = ledger.At(filepath.Join(dir, "ledger"))
	result, err := recipe.Run(t.Context(), opts)
	noError(t, err)
	return readTrial(t, result.Trial.FS())
}

func readTrial(t testing.TB, fsys fs.FS) files {
	t.Helper()
	trial := files{}
	noError(t, fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			trial[name], err = fs.ReadFile(fsys, name)
		}
		return err
	}))
	if got := trial.objection(); got != "" {
		t.Fatal(got)
	}
	return trial
}

// objection is what verification says against the trial, or "" if it is complete.
func (f files) objection() string {
	verified, err := evidence.FromFS("copy", f.fs()).Verify()
	if err != nil {
		return err.Error()
	}
	return strings.Join(evidence.Gaps(verified.Result), "\n")
}

func (f files) with(name string, data []byte) files {
	changed := maps.Clone(f)
	if changed[name] = data; data == nil {
		delete(changed, name)
	}
	return changed
}

func (f files) in(dir string) string {
	for name := range f {
		if strings.HasPrefix(name, dir) {
			return name
		}
	}
	return ""
}

// resealed lists the files anew in the receipt and repairs the marker, as a forger would.
func (f files) resealed(t testing.TB) files {
	var receipt ledger.Receipt
	noError(t, ledger.Decode(f["receipt.json"], &receipt))
	receipt.Files = nil
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if name != "receipt.json" && name != "COMPLETE" {
			receipt.Files = append(receipt.Files, ledger.File{Path: name, Digest: ledger.Sum(f[name]), Size: int64(len(f[name]))})
		}
	}
	data, err := ledger.Encode(receipt)
	noError(t, err)
	return f.with("receipt.json", data).with("COMPLETE", []byte(ledger.Sum(data)+"\n"))
}

func (f files) packet(t testing.TB) []byte {
	plain, err := zstd.DecodeTo(nil, f[f.in("packets/")])
	noError(t, err)
	return plain
}

func (f files) withPacket(plain []byte) files {
	stored := zstd.EncodeTo(nil, plain)
	return f.with(f.in("packets/"), nil).with("packets/sha256/"+ledger.Sum(stored).Encoded(), stored)
}

func TestEveryChangedByteIsNamed(t *testing.T) {
	t.Parallel()
	trial := smallTrial(t)
	for name, data := range trial {
		for i := range data {
			changed := bytes.Clone(data)
			changed[i] ^= 1 << (i % 8)
			if got := trial.with(name, changed).objection(); !strings.Contains(got, name) {
				t.Fatalf("%s, byte %d: %q", name, i, got)
			}
		}
		for what, data := range map[string][]byte{"removed": nil, "emptied": {}, "extended": append(bytes.Clone(data), '\n')} {
			if got := trial.with(name, data).objection(); !strings.Contains(got, name) {
				t.Errorf("%s %s: %q", name, what, got)
			}
		}
	}
}

func TestOnlyDesktopFilesMayBeAdded(t *testing.T) {
	trial := smallTrial(t)
	for _, name := range []string{"notes.txt", ".hidden", "owners/x.json", "blobs/sha256/" + ledger.Sum([]byte("x")).Encoded(), "preregistration.json"} {
		if got := trial.with(name, []byte("x")).objection(); !strings.Contains(got, name) {
			t.Errorf("%s: %q", name, got)
		}
	}
	if got := trial.with(".DS_Store", []byte("x")).with("owners/._a", []byte("x")).objection(); got != "" {
		t.Error(got)
	}
}

func TestForgeriesWithRepairedDigests(t *testing.T) {
	trial := smallTrial(t)
	replace := func(data []byte, pairs ...string) []byte {
		changed := []byte(strings.NewReplacer(pairs...).Replace(string(data)))
		if bytes.Equal(changed, data) {
			t.Fatalf("nothing to replace for %q", pairs)
		}
		return changed
	}
	file := func(name string, pairs ...string) files { return trial.with(name, replace(trial[name], pairs...)) }
	packet := func(pairs ...string) files { return trial.withPacket(replace(trial.packet(t), pairs...)) }
	lines := bytes.SplitAfter(trial.packet(t), []byte("\n"))
	stray := []byte("stray")

	for _, c := range []struct {
		what   string
		forged files
		want   string
	}{
		{"a metric", file("receipt.json", `"passed":1`, `"passed":2`), `at "/metrics/passed", it says "2", the records give "1"`},
		{"the verdicts", file("receipt.json", `"count":2`, `"count":3`), `at "/verdicts/count"`},
		{"a label", file("receipt.json", `["host-fingerprinted"]`, `[]`), `at "/labels`},
		{"a guard", file("receipt.json", `"transport":"sandbox"`, `"transport":"docker"`), `at "/contexts/0/transport"`},
		{"a new field", file("receipt.json", `"trial":`, `"todo":1,"trial":`), "receipt.json disagrees"},
		{"the receipt's version", file("receipt.json", "receipt/v1", "receipt/v2"), `unknown schema "custody/receipt/v2"`},
		{"an output", packet(`"stdout":"bad"`, `"stdout":"yes"`), "receipt.json disagrees with the raw records"},
		{"a case's name", packet(`"name":"wrong"`, `"name":"other"`), `is not the observation of case "wrong"`},
		{"an exit without a code", packet(`"exit_code":0`, `"exit_code":null`), "do not fit"},
		{"the request", packet(`["cat"]`, `["tac"]`), "another request"},
		{"the packet's version", packet("packet/v1", "packet/v2"), "unknown schema"},
		{"a dropped observation", trial.withPacket(replace(slices.Concat(lines[:3]...), `"records":2`, `"records":1`)), "holds 1 observations for 2 steps"},
		{"an added observation", trial.withPacket(slices.Concat(append(lines, lines[3])...)), "more than the 2 records"},
		{"a dropped packet", trial.with(trial.in("packets/"), nil), "receipt.json disagrees"},
		{"a dropped unit", trial.with(trial.in("packets/"), nil).with(trial.in("owners/"), nil), "has no record of unit"},
		{"the owner", file(trial.in("owners/"), `"sandbox"`, `"docker"`), "is missing or was changed"},
		{"the plan", file("plan.json", `["cat"]`, `["tac"]`), "plan.json does not have the digest"},
		{"the trial's ID", file("trial.json", `"trial":"`, `"trial":"x`), "names another trial"},
		{"a stray blob", trial.with(path.Join("blobs/sha256", ledger.Sum(stray).Encoded()), stray), "named by neither"},
		{"a late pre-registration", trial.with("preregistration.json", stray), "does not bind"},
	} {
		if got := c.forged.resealed(t).objection(); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.what, got, c.want)
		}
	}
}

// mutations calls visit while each value inside tree is, in turn, replaced by some other.
func mutations(tree any, visit func()) {
	try := func(original any, set func(any)) {
		for _, other := range []any{"", "sha256:", "x", -1, 0, 1 << 50, []any{}, []any{original, original}, map[string]any{}} {
			set(other)
			visit()
		}
		set(original)
		mutations(original, visit)
	}
	switch tree := tree.(type) {
	case map[string]any:
		for key, value := range maps.Clone(tree) {
			try(value, func(v any) { tree[key] = v })
		}
	case []any:
		for i, value := range tree {
			try(value, func(v any) { tree[i] = v })
		}
	}
}

// An open trial has no receipt to contradict its plan, so a stranger's plan reaches the workflow.
func TestNoPlanCrashesVerification(t *testing.T) {
	t.Parallel()
	for _, trial := range []files{smallTrial(t), readTrial(t, os.DirFS("published/juliet-uint32-add-v1"))} {
		maps.DeleteFunc(trial, func(name string, _ []byte) bool {
			return name == "receipt.json" || name == "COMPLETE" || strings.HasPrefix(name, "owners/") || strings.HasPrefix(name, "packets/")
		})
		var plan any
		noError(t, json.Unmarshal(trial["plan.json"], &plan))
		open := 0
		mutations(plan, func() {
			forged, err := ledger.Encode(plan)
			noError(t, err)
			header := bytes.Replace(trial["trial.json"], []byte(ledger.Sum(trial["plan.json"])), []byte(ledger.Sum(forged)), 1)
			if strings.Contains(trial.with("plan.json", forged).with("trial.json", header).objection(), "still open") {
				open++
			}
		})
		if open == 0 {
			t.Error("no forged plan reached its workflow")
		}
	}
}

func TestVerificationFollowsNoLinks(t *testing.T) {
	dir := t.TempDir()
	noError(t, os.Symlink("elsewhere", filepath.Join(dir, "plan.json")))
	source, err := evidence.Open(dir, "")
	noError(t, err)
	if _, err := source.Verify(); err == nil || !strings.Contains(err.Error(), "plan.json is not a regular file") {
		t.Error(err)
	}
}

// No packet may crash verification, and one that passes must hold the outputs that the receipt implies.
func FuzzPacket(f *testing.F) {
	trial := smallTrial(f)
	f.Add(trial.packet(f))
	f.Fuzz(func(t *testing.T, plain []byte) {
		if trial.withPacket(plain).resealed(t).objection() == "" && bytes.Count(plain, []byte("\n")) != 4 {
			t.Fatalf("accepted %q", plain)
		}
	})
}
