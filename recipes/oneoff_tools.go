package recipes

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/process"
)

// withPrograms returns the command with those of the shell's programs that it can be given unasked, and whether any
// is new. The others need their own paths, which the plan would then publish, so the user must name them with --mount.
func (o OneOff) withPrograms(programs []string) (_ OneOff, changed bool) {
	for _, program := range programs {
		bin := filepath.Dir(program)
		prefix := filepath.Dir(bin)
		isVirtual := process.IsEnvironment(prefix) && !planner.IsConda(prefix)
		if (isVirtual || planner.IsPyenvPython(prefix) || planner.InHostRuntime(bin)) && !slices.Contains(o.bins, bin) {
			o.bins, changed = append(slices.Clip(o.bins), bin), true
		}
	}
	return o, changed
}

// addInstallations adds to the inputs the mounts, the folder's environments, and the installations of the
// shell's programs. It returns the environment that finds their programs, but for an environment that is not active.
func (o OneOff) addInstallations(inputs table, found surveyed) (table, error) {
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, err
	}
	env := table{}
	var searched, hostFolders, added []string
	for i, mount := range o.mounts(dir) {
		inputs[fmt.Sprint("mount-", i+1)] = table{"path": mount, "mount": "same", "exclude": unneeded(mount)}
		searched, added = append(searched, binOf(mount)), append(added, mount)
	}
	for i, inside := range found.environments {
		name, folder := fmt.Sprint("env-", i+1), filepath.Join(dir, inside)
		if planner.Within(folder, added...) {
			continue
		}
		inputs[name], added = table{"path": inside}, append(added, folder)
		if slices.Contains(slices.Concat(o.bins, filepath.SplitList(os.Getenv("PATH"))), filepath.Join(folder, "bin")) {
			searched = append(searched, "/inputs/"+name+"/bin")
		}
	}
	for i, bin := range o.bins {
		name, prefix := fmt.Sprint("tool-", i+1), filepath.Dir(bin)
		switch {
		case planner.Within(bin, added...):
		case planner.InHostRuntime(bin):
			hostFolders = append(hostFolders, bin)
		case planner.IsPyenvPython(prefix):
			exclude := append(unneeded(prefix), unusedPackages(prefix, strings.Join(o.Argv, " "), dir, found.files)...)
			inputs[name], env["LD_LIBRARY_PATH"] = table{"path": prefix, "exclude": exclude}, "/inputs/"+name+"/lib"
			searched = append(searched, "/inputs/"+name+"/bin")
		default:
			inputs[name] = table{"path": prefix}
			searched = slices.Insert(searched, len(o.Mounts), "/inputs/"+name+"/bin")
		}
	}
	searched = append(searched, hostFolders...)
	if len(searched) > 0 {
		env["PATH"] = strings.Join(searched, ":") + ":" + capture.HostPath
	}
	return env, nil
}

// mounts are the mounts' absolute paths, given the folder's.
func (o OneOff) mounts(dir string) (paths []string) {
	for _, mount := range o.Mounts {
		if !filepath.IsAbs(mount) {
			mount = filepath.Join(dir, mount)
		}
		paths = append(paths, filepath.Clean(mount))
	}
	return paths
}

// binOf is the folder of a mount's programs. A mount may also be a single program.
func binOf(mount string) string {
	if info, err := os.Stat(mount); err == nil && !info.IsDir() {
		return filepath.Dir(mount)
	}
	return mount + "/bin"
}

// unneeded gives globs for the bulk of an installation that no run uses: the downloads and other
// environments in conda's base, and Python's own tests, which hold private keys besides.
func unneeded(folder string) []string {
	if _, err := os.Stat(filepath.Join(folder, "pkgs")); err == nil && planner.IsConda(folder) {
		return []string{"./pkgs", "./envs"}
	}
	if planner.IsPyenvPython(folder) {
		return []string{"lib/python*/test", "*.opt-[12].pyc"}
	}
	return nil
}
