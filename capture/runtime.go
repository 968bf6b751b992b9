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

	"github.com/custody/custody/capture/internal/launch"
	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/image"
)

// HostPath is where the host runtime looks for programs.
const HostPath = observer.HostPath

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
	if ref, err = importSIF(cache, ref); err != nil {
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

// importSIF returns the reference of the SIF file that ref names, or else ref.
func importSIF(cache, ref string) (string, error) {
	store := image.Open(cache)
	_, unnamed := store.Resolve(ref)
	switch _, absent := os.Stat(ref); {
	case unnamed == nil && !image.IsSIFName(ref):
	case image.IsSIF(ref):
		sum, err := hashHostFile(cache, ref)
		if err != nil {
			return "", err
		}
		return store.UseSIF(ref, string(sum))
	case unnamed == nil || !image.IsSIFName(ref):
	case absent != nil:
		return "", fmt.Errorf("there is no SIF file at %s", ref)
	default:
		return "", fmt.Errorf("%s is not a SIF file; `apptainer build` makes one, and `custody image import` takes a tar", ref)
	}
	return ref, nil
}

func fingerprint(cache string, programs []string) (map[string]ledger.Digest, error) {
	tools := map[string]ledger.Digest{}
	for _, program := range programs {
		if _, done := tools[program]; done || !isHostProgram(program) {
			continue
		}
		file, err := findHostProgram(program)
		if err != nil {
			return nil, err
		}
		if tools[program], err = hashHostFile(cache, file); err != nil {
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

// findHostProgram finds a program as the host runtime sees it.
func findHostProgram(program string) (string, error) {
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
			return resolved, nil
		}
	}
	return "", fmt.Errorf("%q is not in the host runtime, which is this machine's /usr; install it there, make it an input, or use an image", program)
}

// checkTools refuses a host whose programs are no longer the plan's.
func checkTools(cache string, r record.Runtime) error {
	programs := slices.Sorted(maps.Keys(r.Tools))
	now, err := fingerprint(cache, programs)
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
