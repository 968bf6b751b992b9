package replay

import (
	"strings"
	"testing"

	"github.com/custody/custody/oracle/record"
)

func TestNeitherAPlanNorAMaskLiftsTheLimitOnAStream(t *testing.T) {
	work := &Work{Steps: []record.Step{{Kind: record.KindCase}}}
	o := &record.Observation{Kind: record.KindCase, End: record.EndStartFailed, Masked: true, Stderr: record.Bytes(make([]byte, maxStreamBytes+1))}
	if err := (&Sequence{work: work, version: record.V1, outputLimit: 1 << 40}).Admit(o); err == nil || !strings.Contains(err.Error(), "limit of 32 MiB") {
		t.Errorf("got %v", err)
	}
	o.Stderr = o.Stderr[1:]
	if err := (&Sequence{work: work, version: record.V1, outputLimit: 1}).Admit(o); err != nil {
		t.Error(err)
	}
}
