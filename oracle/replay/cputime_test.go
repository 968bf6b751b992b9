package replay

import (
	"testing"

	"github.com/custody/custody/oracle/record"
)

func TestOnlyACaseOfVersion2EndsByCPUTime(t *testing.T) {
	for _, version := range []record.Version{record.V1, record.V2} {
		for _, kind := range []string{record.KindBuild, record.KindCase} {
			plan := new(record.Plan)
			plan.SetVersion(version)
			o := &record.Observation{Kind: kind, End: record.EndCPUTime, Started: new("2027-01-01T00:00:00.000000Z"), ElapsedNS: new(int64(1))}
			err := NewSequence(plan, &Work{Steps: []record.Step{{Kind: kind}}}).Admit(o)
			if want := version == record.V2 && kind == record.KindCase; want != (err == nil) {
				t.Errorf("a %s of version %d: %v", kind, version, err)
			}
		}
	}
}
