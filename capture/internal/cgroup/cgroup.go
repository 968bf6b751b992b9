// Package cgroup makes a unit's cgroups beneath the caller's own, in version 1
// or 2, and reads their limits and events. It never touches a cgroup above the caller's.
package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The controllers in use.
const (
	CPU    = "cpu"
	Memory = "memory"
	Pids   = "pids"
	// Accounting counts processor time in version 1. In version 2 every cgroup does.
	Accounting = "cpuacct"
)

// Mount is where Linux distributions and engines put the hierarchies.
const Mount = "/sys/fs/cgroup"

const (
	period = 100_000 // microseconds
	// producerLeaf is where a producer moves, in version 2, so that its cgroup may have children.
	producerLeaf = "custody-producer"
)

var controllers = []string{CPU, Memory, Pids, Accounting}

// Set maps each controller to its cgroup's folder. In version 2 all have the same.
type Set map[string]string

// Limits are what a Set enforces.
type Limits struct {
	CPUs, MemoryBytes, Tasks int64
}

// Own returns the calling process's cgroups that may be able to have children.
func Own() Set {
	membership, _ := os.ReadFile("/proc/self/cgroup")
	return own(Mount, string(membership), os.Getpid())
}

func own(mount, membership string, pid int) Set {
	set := Set{}
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		// A path that climbs is outside this cgroup namespace.
		if len(fields) < 3 || strings.Contains(fields[2], "/..") {
			continue
		}
		names, folder := strings.Split(fields[1], ","), filepath.Join(mount, fields[1], fields[2])
		if fields[1] == "" {
			if filepath.Base(folder) == producerLeaf {
				folder = filepath.Dir(folder)
			}
			names = delegate(folder, pid)
		}
		for _, name := range names {
			if slices.Contains(controllers, name) {
				set[name] = folder
			}
		}
	}
	return set
}

// delegate returns the controllers that children of a version 2 cgroup get. A
// cgroup with processes can pass on none, so a producer that has one to itself
// (as under systemd-run --scope -p Delegate=yes) steps down into a leaf.
func delegate(folder string, pid int) []string {
	self := strconv.Itoa(pid)
	if slices.Equal(words(folder, "cgroup.procs"), []string{self}) && mayDivide(folder) {
		leaf := filepath.Join(folder, producerLeaf)
		_ = os.Mkdir(leaf, 0o755)
		if write(leaf, "cgroup.procs", self) == nil {
			for _, name := range []string{CPU, Memory, Pids} {
				_ = write(folder, "cgroup.subtree_control", "+"+name)
			}
		}
	}
	return words(folder, "cgroup.subtree_control")
}

// Beneath names children of s without making them.
func (s Set) Beneath(name string) Set {
	children := Set{}
	for controller, folder := range s {
		children[controller] = filepath.Join(folder, name)
	}
	return children
}

// Create makes one controller's cgroup and sets its limit.
func (s Set) Create(controller string, limits Limits) error {
	folder := s[controller]
	if err := os.Mkdir(folder, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return limit(folder, controller, limits)
}

func limit(folder, controller string, limits Limits) error {
	quota, bytes := strconv.FormatInt(limits.CPUs*period, 10), strconv.FormatInt(limits.MemoryBytes, 10)
	switch v2 := isVersion2(folder); {
	case controller == Accounting:
		return nil
	case controller == Pids:
		return write(folder, "pids.max", strconv.FormatInt(limits.Tasks, 10))
	case controller == CPU && v2:
		return write(folder, "cpu.max", quota+" "+strconv.Itoa(period))
	case controller == CPU:
		return errors.Join(write(folder, "cpu.cfs_period_us", strconv.Itoa(period)), write(folder, "cpu.cfs_quota_us", quota))
	case v2:
		_ = write(folder, "memory.swap.max", "0") // absent without swap accounting
		return write(folder, "memory.max", bytes)
	default:
		err := write(folder, "memory.limit_in_bytes", bytes)
		_ = write(folder, "memory.memsw.limit_in_bytes", bytes) // likewise
		_ = write(folder, "memory.swappiness", "0")
		// A child inherits "freeze instead of kill" from its parent.
		return errors.Join(err, write(folder, "memory.oom_control", "0"))
	}
}

// Remove removes the cgroups, giving processes that were killed a moment to leave.
func (s Set) Remove() error {
	var failures []error
	for _, folder := range s {
		err := os.Remove(folder)
		for delay := time.Millisecond; exists(folder) && delay < 3*time.Second; delay *= 2 {
			time.Sleep(delay)
			err = os.Remove(folder)
		}
		if exists(folder) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func isVersion2(folder string) bool { return exists(filepath.Join(folder, "cgroup.controllers")) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func words(folder, name string) []string {
	data, _ := os.ReadFile(filepath.Join(folder, name))
	return strings.Fields(string(data))
}

func write(folder, name, value string) error {
	file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}
