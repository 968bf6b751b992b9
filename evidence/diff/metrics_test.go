package diff

import (
	"testing"

	"github.com/custody/custody/oracle/record"
)

func TestOnlyMetricsOfOutcomesMakeTrialsDiffer(t *testing.T) {
	for _, c := range []struct {
		a, b record.Metrics
		want int
	}{
		{record.Metrics{"superseded": "1", "role.r.superseded": "1"}, record.Metrics{}, 0},
		{record.Metrics{"role.r.m.count": "2"}, record.Metrics{"role.r.m.count": "2", "role.r.m.missing": "0"}, 0},
		{record.Metrics{"role.r.m.count": "2", "role.r.m.missing": "1"}, record.Metrics{"role.r.m.count": "2", "role.r.m.missing": "0"}, 1},
		{record.Metrics{}, record.Metrics{"junit.failed": "1"}, 1},
	} {
		var d Diff
		if d.compareMetrics(c.a, c.b, nil); d.Metrics.Count != c.want {
			t.Errorf("%v and %v differ in %+v; want %d", c.a, c.b, d.Metrics, c.want)
		}
	}
}
