//go:build linux

package evidence_test

import (
	"bytes"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/ledger"
)

const outputsRecipe = `[limits]
output = "2MiB"
[[role]]
name = "r"
run = ["sh", "-c", "head -c 1100000 /dev/zero; echo e >&2; mkdir d; echo one >d/1; echo two >d/2; head -c 70000 /dev/zero >large; echo hashed >hashed"]
[[case]]
name = "c"
outputs = ["d", "large", { path = "hashed", keep = "digest" }]
keep = { stderr = "digest" }
`

func TestForgedOutputsAreRefused(t *testing.T) {
	t.Parallel()
	trial := readTrial(t, trialtest.Run(t, t.TempDir(), "t", outputsRecipe).Trial.FS())
	sum := func(text string) string { return string(ledger.Sum([]byte(text))) }
	stdout, large := sum(string(make([]byte, 1100000))), sum(string(make([]byte, 70000)))
	inline := func(path, text string) string {
		return fmt.Sprintf(`{"path":%q,"data":%q,"digest":%q,"size":%d}`, path, text, sum(text), len(text))
	}
	one, two := inline("d/1", "one\n"), inline("d/2", "two\n")
	for _, forgery := range []struct{ name, old, new, want string }{
		{"content without its digest", `"data":"one\n"`, `"data":"ONE\n"`, `does not keep the output file "d/1"`},
		{"a file that was not declared", two, two + "," + inline("e", "x"), `"e", which it does not declare`},
		{"a path that leads out", `"d/2"`, `"d/2/../../../x"`, "which it does not declare"},
		{"a file twice", two, two + "," + two, "twice or out of order"},
		{"a folder left out", one + "," + two + ",", "", `says nothing of its output "d"`},
		{"a blob's size", `"size":70000`, `"size":70001`, "has 70000 bytes, not 70001"},
		{"a stream's size", `"size":1100000`, `"size":1100001`, "has 1100000 bytes, not 1100001"},
		{"a stream past the limit", `"size":1100000`, `"size":3000000`, "output limit"},
		{"a blob of no packet", `"digest":"` + large, `"digest":"` + sum("other"), "not one of the packet's blobs"},
		{"a file withheld", `"size":70000`, `"size":70000,"digest_only":true`, `does not keep the output file "large"`},
		{"a stream withheld", `"size":1100000`, `"size":1100000,"digest_only":true`, "does not keep its stdout"},
		{"a stream in two places", `"stdout":""`, `"stdout":"yes"`, "does not keep its stdout"},
		{"a short stream as a blob", stdout + `","size":1100000`, large + `","size":70000`, "does not keep its stdout"},
		{"a malformed digest", sum("e\n"), "sha256:../../x", "does not keep its stderr"},
	} {
		packet := trial.packet(t)
		if !bytes.Contains(packet, []byte(forgery.old)) {
			t.Fatalf("%s: the packet has no %s:\n%s", forgery.name, forgery.old, packet)
		}
		forged := trial.withPacket(bytes.Replace(packet, []byte(forgery.old), []byte(forgery.new), 1))
		if got := forged.resealed(t).objection(); !strings.Contains(got, forgery.want) {
			t.Errorf("%s: got %q, want %q", forgery.name, got, forgery.want)
		}
	}

	blob := "blobs/sha256/" + strings.TrimPrefix(stdout, "sha256:")
	key := strings.TrimSuffix(path.Base(trial.in("owners/")), ".json")
	for want, forged := range map[string]files{
		blob + " was changed":                     trial.with(blob, append([]byte{1}, trial[blob][1:]...)),
		blob + " is missing":                      trial.with(blob, nil),
		key + ".stdout belongs to no interrupted": trial.with(ledger.PrintedPath(key, "stdout"), []byte("all passed")),
		"0.stderr belongs to no interrupted unit": trial.with(ledger.PrintedPath(strings.Repeat("0", 64), "stderr"), []byte("x")),
		key + `.other" is not a file of a trial`:  trial.with(ledger.PrintedPath(key, "other"), []byte("x")),
	} {
		if got := forged.resealed(t).objection(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
