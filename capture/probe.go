package capture

import (
	"context"
	"errors"
	"time"

	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/ledger"
)

// DefaultLimits are a runtime's limits where a recipe sets none.
func DefaultLimits() observer.Limits {
	return observer.Limits{
		TimeoutNS: int64(time.Minute), BuildTimeoutNS: int64(10 * time.Minute), UnitTimeoutNS: int64(time.Hour),
		OutputBytes: 1 << 20, MemoryBytes: 1 << 30, ScratchBytes: 128 << 20, Processes: 64, CPUs: 2, Isolation: "unit",
	}
}

// Probe starts a container as a run would, with the default limits, and
// returns its guards as found from inside.
func Probe(ctx context.Context, cache, transport, image string) ([]ledger.Guard, error) {
	probed := Runtime{Limits: DefaultLimits()}
	if err := probed.Pin(cache, image, transport, nil); err != nil {
		return nil, err
	}
	c := &containers{
		plan: &Plan{Runtimes: map[string]Runtime{"probe": probed}}, cache: cache, transport: transport,
		scope: ledger.Sum([]byte(ledger.NewID())).Encoded()[:24], opened: map[string]*openRuntime{},
	}
	opened, err := c.open(ctx, "probe")
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return opened.context.Guards, c.close()
}
