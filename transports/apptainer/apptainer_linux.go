package apptainer

import (
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/transports/sandbox"
)

// Find returns the path of the program.
func Find() (string, error) {
	for _, name := range []string{"apptainer", "singularity"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("apptainer is not on PATH; on a cluster, `module load apptainer` may put it there")
}

// Container is one run of a program.
type Container struct {
	// Root is a folder, which stays unchanged.
	Root string
	// Program runs as process 1, with Env (NAME=value).
	Program, Env string
	// ReadOnly and Writable map paths inside to files, folders and devices of the host.
	ReadOnly, Writable map[string]string
	// Own is a folder in which Apptainer may keep its settings and temporary files.
	Own string
}

// Command returns the command that runs the container, with its standard streams attached.
// Started by root, the program has every capability in a user namespace, and must drop them.
func Command(program string, c *Container) *exec.Cmd {
	args := []string{
		"--silent", "exec", "--containall", "--cleanenv", "--no-init", "--no-home", "--no-mount=bind-paths,hostfs,cwd,home,tmp,sys",
		"--net", "--network=none", "--hostname=" + sandbox.Hostname, "--pwd=/", "--env=" + c.Env,
	}
	binds := maps.Clone(c.ReadOnly)
	maps.Copy(binds, c.Writable)
	for _, target := range slices.Sorted(maps.Keys(binds)) {
		fields := []string{"type=bind", "source=" + binds[target], "destination=" + target}
		if c.Writable[target] == "" {
			fields = append(fields, "ro")
		}
		var record strings.Builder
		_ = csv.NewWriter(&record).WriteAll([][]string{fields}) // so that a comma in a path adds no option
		args = append(args, "--mount="+strings.TrimSuffix(record.String(), "\n"))
	}
	command := exec.Command(program, append(args, c.Root, c.Program)...) //nolint:noctx // it ends when its input does
	command.Dir, command.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	// Variables such as APPTAINER_BIND, which clusters set for everyone, would add mounts and options.
	command.Env = []string{"APPTAINER_CONFIGDIR=" + c.Own, "APPTAINER_CACHEDIR=" + c.Own, "APPTAINER_TMPDIR=" + c.Own}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "HOME"} {
		if value, set := os.LookupEnv(name); set {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	// Apptainer's own namespace has one user, who would be root on the host. This one has room for another.
	if sandbox.MapEveryone(command.SysProcAttr) {
		command.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	}
	return command
}

// Explain adds the usual cause to a failure.
func Explain(err error) error {
	if strings.Contains(err.Error(), "user namespace") {
		return fmt.Errorf("apptainer: %w\nIt needs user namespaces, or an installation with setuid; ask the machine's administrator", err)
	}
	return fmt.Errorf("apptainer: %w", err)
}
