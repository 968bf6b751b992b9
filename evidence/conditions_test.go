package evidence

import (
	"strings"
	"testing"

	"github.com/custody/custody/ledger"
)

func TestEachDisturbanceOfATimingIsNamed(t *testing.T) {
	quiet := ledger.Timing{Governor: "performance", Turbo: "off", CapacityNS: 10e9, BusyNS: 5e9, OwnNS: 4.9e9}
	for want, timing := range map[string]ledger.Timing{
		"":            {CapacityNS: 20e6, BusyNS: 20e6}, // one tick
		`"powersave"`: {Governor: "powersave"},
		"turbo":       {Turbo: "on"},
		"swapped":     {SwappedPages: 1},
		"heat":        {Throttled: 1},
		"took 25%":    {CapacityNS: 10e9, BusyNS: 9.9e9, OwnNS: 5e9},
	} {
		got := disturbances([]*ledger.Conditions{{Timing: &quiet}, {}, {Timing: &timing}})
		if len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("%+v gave %q, want %q", timing, got, want)
		}
	}
}
