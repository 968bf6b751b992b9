package capture

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// HostPath is where the host runtime looks for programs.
const HostPath = observer.HostPath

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
		for dir := range strings.SplitSeq(HostPath, ":") {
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
