package capture

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"os"

	"github.com/custody/custody/capture/internal/launch"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/engine"
	"github.com/custody/custody/transports/image"
)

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
		scope: ledger.Sum([]byte(store.NewID())).Encoded()[:24], opened: map[string]*openRuntime{},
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
