package capture

import (
	"errors"
	"runtime"
	"strings"
	"time"

	"github.com/custody/custody/capture/internal/launch"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/image"
)

// Pin sets the runtime's image from "host", an imported name, a SIF file or a reference
// with a digest. On the host it fingerprints the programs, which are commands
// as steps name them. An engine may hold an image that the cache lacks.
func Pin(r *record.Runtime, cache, ref, transport string, programs []string) (err error) {
	r.Image, r.Reference, r.Libraries, r.Tools = record.Host, "", "", nil
	if ref == record.Host {
		if runtime.GOOS != "linux" {
			return errors.New("the host runtime needs Linux; on this system custody verifies, replays and publishes trials")
		}
		r.Tools, err = fingerprint(cache, programs)
		return err
	}
	images := image.Open(cache)
	ref, err = images.ImportIfSIF(ref, func(path string) (ledger.Digest, error) { return hashHostFile(cache, path) })
	if err != nil {
		return err
	}
	_, pinned, isReference := strings.Cut(ref, "@")
	if isReference {
		r.Reference = ref
	}
	r.Image, err = images.Resolve(ref)
	if errors.Is(err, image.ErrMissing) && isReference && launch.IsEngine(transport) {
		r.Image, err = pinned, nil
	}
	return err
}

// CheckMount refuses a path at which units cannot be shown an input.
func CheckMount(target string) error { return launch.CheckMount(target) }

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
