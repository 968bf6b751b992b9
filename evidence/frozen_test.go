package evidence_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/report"
	"github.com/custody/custody/evidence/sign"
)

const frozenDir = "testdata/v1/"

func verifyFile(path string) (*evidence.Verified, error) {
	source, err := evidence.Open(path, "")
	if err != nil {
		return nil, err
	}
	return source.Verify()
}

// A failure here is a broken promise. Mend the code, and never the trials.
func TestFrozenTrials(t *testing.T) {
	for _, version := range []string{"v1", "v2"} {
		t.Run(version, func(t *testing.T) { checkFrozen(t, "testdata/"+version+"/") })
	}
}

func checkFrozen(t *testing.T, dir string) {
	list, err := os.ReadFile(dir + "expected.txt")
	if err != nil {
		t.Fatal(err)
	}
	listed := 0
	for line := range strings.Lines(string(list)) {
		if line[0] == '#' {
			continue
		}
		listed++
		fields := strings.SplitN(strings.TrimSpace(line), " ", 4)
		name, workflow, status, want := fields[0], fields[1], fields[2], fields[3]
		t.Run(name, func(t *testing.T) {
			v, err := verifyFile(dir + name)
			switch {
			case status == "invalid" && (err == nil || !strings.Contains(err.Error(), want)):
				t.Errorf("got %v, want a refusal with %q", err, want)
			case status == "invalid":
			case err != nil:
				t.Error(err)
			case v.Plan.Workflow != workflow || v.Trial.Status() != status || string(v.Trial.ReceiptDigest) != want:
				t.Errorf("got %s %s %s", v.Plan.Workflow, v.Trial.Status(), v.Trial.ReceiptDigest)
			default:
				opensWhole(t, v)
			}
		})
	}
	if bundles, _ := filepath.Glob(dir + "*.custody"); len(bundles) != listed || listed == 0 {
		t.Errorf("%d bundles, and %d lines", len(bundles), listed)
	}
}

func opensWhole(t *testing.T, v *evidence.Verified) {
	rows := int64(0)
	if err := v.Rows(func(*evidence.Row) error { rows++; return nil }); err != nil || rows != v.Summary.Verdicts.Count {
		t.Errorf("%d of %d rows: %v", rows, v.Summary.Verdicts.Count, err)
	}
	if page, err := report.Build([]report.Trial{{Name: "frozen", Verified: v}}, report.Options{}); err != nil {
		t.Error(err)
	} else if err := page.Write(io.Discard, nil); err != nil {
		t.Error(err)
	}
	again := filepath.Join(t.TempDir(), "again.custody")
	_, err := v.Export(again, evidence.ExportOptions{})
	if err == nil {
		_, err = verifyFile(again)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestFrozenSignature(t *testing.T) {
	policy, err := sign.Trust{Key: frozenDir + "command.pub"}.Load()
	if err != nil {
		t.Fatal(err)
	}
	for name, signed := range map[string]bool{"command.custody": true, "timing.custody": false} {
		v, err := verifyFile(frozenDir + name)
		if err != nil {
			t.Fatal(err)
		}
		if err := v.RequireSigner(policy); (err == nil) != signed {
			t.Errorf("%s: %v", name, err)
		}
	}
}
