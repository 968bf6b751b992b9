package observer

import (
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"github.com/custody/custody/capture/observer/internal/spawn"
)

// FileID tells a file from every other on the machine, under any path. It is "" if there is none.
func FileID(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return ""
	}
	return fmt.Sprint(stat.Dev, ":", stat.Ino)
}

// probe reports the guards that it finds in force, trusting nothing that was merely asked for.
func (o *observer) probe() (err error) {
	network := -1
	if o.options.Isolate {
		if network, err = o.inside.NewNetwork(); err != nil {
			return err
		}
	}
	subject, err := o.starter.Identify(network)
	if err != nil {
		return err
	}
	found := map[string]string{"environment": "allow_list", "memory": "sampled", "processes": "sampled", "scratch": "sampled"}
	if subject.UID != 0 && subject.TasksLimited { // this one needs no container
		found["non_root"] = "user_id"
	}
	found["cpu_time"] = "sampled"
	if _, counted := o.cgroupCPU(); counted {
		found["cpu_time"] = "cgroup"
	}
	if mechanism := o.job.GPUs.mechanism(); mechanism != "" {
		found["gpus"] = mechanism
	}
	if len(o.job.CPUs) > 0 && subject.CPUs == len(o.job.CPUs) {
		found["exclusive"] = "affinity"
	}
	if o.job.Root == "" {
		o.probeContainer(&subject, found)
	}
	line, err := json.Marshal(found)
	if err == nil {
		_, err = o.link.Write(append(line, '\n'))
	}
	return err
}

func (o *observer) probeContainer(subject *spawn.Identity, found map[string]string) {
	host, limits, kernel := o.job.Probe, &o.job.Limits, o.meter.Limits
	tasks, memory := CgroupLimits(limits, o.inside == nil)
	within := func(actual, wanted int64) bool { return 0 < actual && actual <= wanted }
	for _, check := range []struct {
		guard, mechanism string
		holds            bool
	}{
		{"network", "namespace", offline(host.Network)},
		{"read_only_root", "mount", readOnly("/") && readOnly("/usr") && readOnly("/etc")},
		{"read_only_inputs", "mount", FileID("/inputs/probe") != "" && readOnly("/inputs/probe")},
		{"no_capabilities", "dropped", !subject.HasCapabilities},
		{"no_new_privileges", "prctl", subject.NoNewPrivileges},
		{"home_hidden", "namespace", host.HomeID == "" || FileID(host.Home) != host.HomeID},
		{"cpus", "cgroup", within(kernel.CPUs, limits.CPUs)},
		{"memory", "cgroup", within(kernel.MemoryBytes, memory)},
		{"processes", "rlimit", o.options.MaxTasks != 0 && subject.TasksLimited},
		{"processes", "cgroup", within(kernel.Tasks, tasks)},
		{"case_isolation", "namespace", subject.Isolated},
	} {
		if check.holds {
			found[check.guard] = check.mechanism
		}
	}
	if found["scratch"] = "tmpfs"; !o.space.isBounded() && o.job.Apptainer == nil {
		delete(found, "scratch")
	} else if o.space.onDisk {
		found["scratch"] = "sampled"
	}
}

// readOnly also holds for a path that does not exist.
func readOnly(path string) bool {
	var stat unix.Statfs_t
	err := unix.Statfs(path, &stat)
	return os.IsNotExist(err) || err == nil && stat.Flags&unix.ST_RDONLY != 0
}

// offline reports whether this is not the host's network and only its loopback interface is up.
func offline(hostNetwork string) bool {
	network, linkErr := os.Readlink("/proc/thread-self/ns/net")
	table, tableErr := os.ReadFile("/proc/thread-self/net/dev")
	socket, socketErr := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if linkErr != nil || tableErr != nil || socketErr != nil {
		return false
	}
	defer unix.Close(socket)
	for line := range strings.Lines(string(table)) {
		name, _, isInterface := strings.Cut(strings.TrimSpace(line), ":")
		if !isInterface || name == "lo" {
			continue
		}
		// Tunnel drivers put a device, which is down, in every namespace.
		request, err := unix.NewIfreq(name)
		if err != nil || unix.IoctlIfreq(socket, unix.SIOCGIFFLAGS, request) != nil || request.Uint16()&unix.IFF_UP != 0 {
			return false
		}
	}
	return network != hostNetwork
}

func (w *workspace) isBounded() bool {
	for _, folder := range w.bounded {
		var stat unix.Statfs_t
		if unix.Fstatfs(folder, &stat) != nil || stat.Type != unix.TMPFS_MAGIC || stat.Blocks == 0 ||
			(stat.Blocks-1)*uint64(stat.Bsize) >= uint64(w.budget) {
			return false
		}
	}
	return true
}
