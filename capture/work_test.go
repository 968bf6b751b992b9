package capture

import (
	"strings"
	"testing"

	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/oracle"
)

func TestNeitherAPlanNorAMaskLiftsTheLimitOnAStream(t *testing.T) {
	work := &Work{Steps: []observer.Step{{Kind: oracle.Case}}}
	o := &oracle.Observation{Kind: oracle.Case, End: oracle.EndStartFailed, Masked: true, Stderr: oracle.Bytes(make([]byte, maxStreamBytes+1))}
	if err := work.check(0, o, nil, 1<<40); err == nil || !strings.Contains(err.Error(), "limit of 32 MiB") {
		t.Errorf("got %v", err)
	}
	o.Stderr = o.Stderr[1:]
	if err := work.check(0, o, nil, 1); err != nil {
		t.Error(err)
	}
}
