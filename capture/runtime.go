package capture

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/capture/internal/launch"
	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/image"
)

// HostPath is where the host runtime looks for programs.
const HostPath = observer.HostPath

// Pin sets the runtime's image from "host", an imported name or a reference
// with a digest. On the host it fingerprints the programs, which are commands
// as steps name them. An engine may hold an image that the cache lacks.
func Pin(r *record.Runtime, cache, ref, transport string, programs []string) (err error) {
	r.Image, r.Reference, r.Libraries, r.Tools = record.Host, "", "", nil
	if ref == record.Host {
		if runtime.GOOS != "linux" {
			return errors.New("the host runtime needs Linux; on this system custody verifies, replays and publishes trials")
		}
		r.Tools, err = fingerprint(programs)
		return err
	}
	_, pinned, isReference := strings.Cut(ref, "@")
	if isReference {
		r.Reference = ref
	}
	r.Image, err = image.Open(cache).Resolve(ref)
	if errors.Is(err, image.ErrMissing) && isReference && launch.IsEngine(transport) {
		r.Image, err = pinned, nil
	}
	return err
}

func fingerprint(programs []string) (map[string]ledger.Digest, error) {
	tools := map[string]ledger.Digest{}
	for _, program := range programs {
		if _, done := tools[program]; done || !isHostProgram(program) {
			continue
		}
		file, err := openHostProgram(program)
		if err != nil {
			return nil, err
		}
		tools[program], err = digest.SHA256.FromReader(file)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	return tools, nil
}

// isHostProgram is false for what a unit builds or brings along.
func isHostProgram(program string) bool {
	if !strings.Contains(program, "/") {
		return true
	}
	return path.IsAbs(program) && !under(program, "/scratch", "/inputs", "/tmp")
}

func under(name string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(name, dir+"/") })
}

// openHostProgram finds a program as the host runtime sees it.
func openHostProgram(program string) (*os.File, error) {
	candidates := []string{program}
	if !path.IsAbs(program) {
		candidates = nil
		for dir := range strings.SplitSeq(observer.HostPath, ":") {
			candidates = append(candidates, dir+"/"+program)
		}
	}
	for _, candidate := range candidates {
		resolved, err := filepath.EvalSymlinks(candidate)
		if err == nil && under(resolved, "/usr", "/bin", "/sbin", "/lib", "/lib64") {
			return os.Open(resolved)
		}
	}
	return nil, fmt.Errorf("%q is not in the host runtime, which is this machine's /usr; install it there, make it an input, or use an image", program)
}

// checkTools refuses a host whose programs are no longer the plan's.
func checkTools(r record.Runtime) error {
	programs := slices.Sorted(maps.Keys(r.Tools))
	now, err := fingerprint(programs)
	if err != nil {
		return err
	}
	for _, program := range programs {
		if now[program] != r.Tools[program] {
			return fmt.Errorf("this machine's %q is not the one that the plan fingerprinted; run the recipe again for a new plan", program)
		}
	}
	return nil
}

// CheckMount refuses a path at which units cannot be shown an input.
func CheckMount(target string) error { return launch.CheckMount(target) }
