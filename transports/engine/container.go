package engine

import (
	"encoding/csv"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"
)

// nobody is the user and group inside.
const nobody = 65534

// Container is one run of a program under the guards.
type Container struct {
	Name  string
	Image *Image
	// Entrypoint runs as process 1, with Env (NAME=value) added to the image's environment.
	Entrypoint, Env string
	// Mounts maps paths inside to files and folders of the host. All are read-only.
	Mounts map[string]string
	// Devices maps paths inside to the host's device nodes, and Groups are those that may use them.
	Devices map[string]string
	Groups  []uint32

	CPUs, Tasks, MemoryBytes int64
	// ScratchBytes bounds each of /scratch, /tmp and /dev/shm.
	ScratchBytes int64
	ExecScratch  bool
}

// Command returns the command that runs the container, with its standard streams
// attached, and removes it. An engine may ignore a guard, so probe them from inside.
func (e *Engine) Command(c *Container) *exec.Cmd {
	args := []string{
		"run", "--rm", "--interactive", "--pull=never", "--name=" + c.Name, "--label=" + label,
		"--log-driver=none", "--no-healthcheck", "--init=false", "--hostname=custody", "--workdir=/",
		"--network=none", "--ipc=private", "--read-only", fmt.Sprintf("--user=%d:%[1]d", nobody),
		"--cap-drop=ALL", "--security-opt=no-new-privileges",
		"--security-opt=label=disable", // under SELinux the inputs could be read only after relabelling them
		fmt.Sprint("--pids-limit=", c.Tasks),
		fmt.Sprint("--memory=", c.MemoryBytes), fmt.Sprint("--memory-swap=", c.MemoryBytes),
		"--env=" + c.Env, "--entrypoint=" + c.Entrypoint,
	}
	if !e.lacksCPUController {
		// Docker refuses --cpus where it cannot keep it, or above its own count. It takes a quota anywhere.
		const period = 100_000
		args = append(args, fmt.Sprint("--cpu-period=", period), fmt.Sprint("--cpu-quota=", period*min(c.CPUs, int64(runtime.NumCPU()))))
	}
	for _, target := range slices.Sorted(maps.Keys(c.Devices)) {
		args = append(args, "--device="+c.Devices[target]+":"+target)
	}
	for _, group := range c.Groups {
		args = append(args, fmt.Sprint("--group-add=", group))
	}
	scratch := fmt.Sprintf("rw,nosuid,nodev,noexec,size=%d", c.ScratchBytes)
	if c.ExecScratch {
		scratch = strings.Replace(scratch, "noexec", "exec", 1)
	}
	if e.name == "podman" {
		args = append(args, podmanArguments(scratch)...)
	} else {
		args = append(args, fmt.Sprint("--shm-size=", c.ScratchBytes))
		args = append(args, dockerArguments(scratch, c.Image.Volumes)...)
	}
	for _, target := range slices.Sorted(maps.Keys(c.Mounts)) {
		args = append(args, mount("type=bind", "source="+c.Mounts[target], "target="+target, "readonly"))
	}
	command := exec.Command(e.path, append(args, c.Image.ID)...) //nolint:noctx // it ends when its input does
	detach(command)
	return command
}

func dockerArguments(scratch string, volumes []string) []string {
	scratch += fmt.Sprintf(",mode=0700,uid=%d,gid=%[1]d", nobody)
	args := []string{"--tmpfs=/scratch:" + scratch, "--tmpfs=/tmp:" + scratch}
	for _, volume := range volumes {
		volume = path.Join("/", volume)
		if volume != "/scratch" && volume != "/tmp" {
			args = append(args, mount("type=tmpfs", "target="+volume, "readonly"))
		}
	}
	return args
}

// podmanArguments mounts /dev/shm anew, since from 4.7 on --read-only-tmpfs=false makes Podman's own read-only.
func podmanArguments(scratch string) []string {
	scratch += ",mode=0700,U,notmpcopyup"
	return append(ulimits(), "--read-only-tmpfs=false", "--image-volume=ignore", "--http-proxy=false", "--systemd=false",
		"--tmpfs=/scratch:"+scratch, "--tmpfs=/tmp:"+scratch, "--tmpfs=/dev/shm:"+scratch)
}

// mount writes the fields as the CSV record that engines read, so a comma in a path adds no option.
func mount(fields ...string) string {
	var record strings.Builder
	_ = csv.NewWriter(&record).WriteAll([][]string{fields})
	return "--mount=" + strings.TrimSuffix(record.String(), "\n")
}
