package capture

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"os"
	"time"

	"github.com/custody/custody/capture/internal/launch"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/engine"
	"github.com/custody/custody/transports/image"
)

// DefaultLimits are a runtime's limits where a recipe sets none.
func DefaultLimits() record.Limits {
	return record.Limits{
		TimeoutNS: int64(time.Minute), BuildTimeoutNS: int64(10 * time.Minute), UnitTimeoutNS: int64(time.Hour),
		OutputBytes: 1 << 20, MemoryBytes: 1 << 30, ScratchBytes: 128 << 20, Processes: 64, CPUs: 2, Isolation: "unit",
	}
}

// WallLimit is the timeout of a case that has only a limit on its processor time. It is there to end a case
// that waits for ever, and leaves room for one that gets a tenth of a core on a crowded machine.
func WallLimit(cpuTime time.Duration) time.Duration { return 10*cpuTime + time.Minute }

// Probe starts a container as a run would, with the default limits, and
// returns its guards as found from inside. An engine has no host runtime, so
// in place of Host it gets an empty image, which it keeps.
func Probe(ctx context.Context, cache, transport, ref string) (_ []ledger.Guard, err error) {
	if ref == record.Host && launch.IsEngine(transport) {
		if _, err := engine.Open(transport); err != nil {
			return nil, err
		}
		if cache, err = os.MkdirTemp("", "custody-probe-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(cache)
		if ref, err = importEmptyImage(cache); err != nil {
			return nil, err
		}
	}
	probed := record.Runtime{Limits: DefaultLimits()}
	if err := Pin(&probed, cache, ref, transport, nil); err != nil {
		return nil, err
	}
	c := &containers{
		plan: &record.Plan{Runtimes: map[string]record.Runtime{"probe": probed}}, cache: cache, transport: transport,
		scope: ledger.Sum([]byte(ledger.NewID())).Encoded()[:24], opened: map[string]*openRuntime{},
	}
	opened, err := c.open(ctx, "probe")
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return opened.context.Guards, c.close()
}

// importEmptyImage gives the same digest each time. The observer needs no file of its image.
func importEmptyImage(cache string) (string, error) {
	var root bytes.Buffer
	archive := tar.NewWriter(&root)
	if err := errors.Join(archive.WriteHeader(&tar.Header{Name: "etc/", Typeflag: tar.TypeDir, Mode: 0o755}), archive.Close()); err != nil {
		return "", err
	}
	info, err := image.Open(cache).ImportStream(&root, "empty")
	return info.Digest, err
}
