package evidence_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/sign"
)

// Check who signed a bundle.
func ExampleVerified_RequireSigner() {
	source, err := evidence.Open("testdata/v1/command.custody", "")
	if err != nil {
		panic(err)
	}
	verified, err := source.Verify()
	if err != nil {
		panic(err)
	}
	policy, err := sign.Trust{Key: "testdata/v1/command.pub"}.Load()
	if err != nil {
		panic(err)
	}
	fmt.Println(verified.RequireSigner(policy))
	// Output: <nil>
}

// The manual names these methods, so programs may rely on them as release 1 declared them.
var _ interface {
	Sign(context.Context, sign.Signer) (*evidence.Signed, error)
	Export(string, evidence.ExportOptions) (*evidence.Exported, error)
	ExportCrate(string, evidence.ExportOptions, evidence.Publication) (*evidence.Exported, error)
	Restore(cache string) error
} = (*evidence.Verified)(nil)

func TestReadGivesTypedRowsWhileItVerifies(t *testing.T) {
	source, err := evidence.Open(frozenDir+"timing.custody", "")
	if err != nil {
		t.Fatal(err)
	}
	rows := int64(0)
	verified, err := source.Read(func(row *evidence.Row) error {
		if rows++; row.Case != fmt.Sprintf("%s#%d", row.Name, row.Repetition) || row.LimitNS <= 0 {
			t.Errorf("%s is repetition %d of %s, within %d ns", row.Case, row.Repetition, row.Name, row.LimitNS)
		}
		return nil
	})
	if err != nil || rows == 0 || rows != verified.Summary.Verdicts.Count {
		t.Errorf("%d rows: %v", rows, err)
	}
	forged, _ := evidence.Open(frozenDir+"timing-elapsed.custody", "")
	if _, err := forged.Read(func(*evidence.Row) error { return nil }); err == nil {
		t.Error("a forgery was read")
	}
}
