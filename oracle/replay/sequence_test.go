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

func TestVersion1HasNoBlobsOfStreamsAndNoSizes(t *testing.T) {
	work := &Work{Steps: []record.Step{{Kind: record.KindCase, Outputs: []string{"f"}}}}
	for name, add := range map[string]func(*record.Observation){
		"":            func(*record.Observation) {},
		"stdout_blob": func(o *record.Observation) { o.StdoutBlob = new(record.Blob) },
		"stderr_blob": func(o *record.Observation) { o.StderrBlob = new(record.Blob) },
		"size":        func(o *record.Observation) { o.Files[0].Size = 1 },
		"digest_only": func(o *record.Observation) { o.Files[0].DigestOnly = true },
	} {
		o := &record.Observation{Kind: record.KindCase, End: record.EndTimeout, Started: new(""), ElapsedNS: new(int64), Files: []record.OutputFile{{Path: "f"}}}
		add(o)
		if err := (&Sequence{work: work, version: record.V1}).Admit(o); (err == nil) != (name == "") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
