//go:build linux

package cgroup

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// fake stands plain files in for a version 2 cgroup. The conformance suite uses the machine's real ones.
func fake(t *testing.T, folder string, files map[string]string) string {
	t.Helper()
	if err := os.MkdirAll(folder, 0o755); err != nil {
		t.Fatal(err)
	}
	files["cgroup.controllers"] = "cpu memory pids\n"
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestOwn(t *testing.T) {
	mount := t.TempDir()
	shared := fake(t, mount+"/shared", map[string]string{"cgroup.procs": "7\n8\n", "cgroup.subtree_control": ""})
	moved := fake(t, mount+"/moved", map[string]string{"cgroup.procs": "", "cgroup.subtree_control": "io memory pids\n"})
	for membership, want := range map[string]Set{
		"4:memory:/a:b\n3:cpu,cpuacct:/\n1:name=systemd:/x\n0::/x\n": {Memory: mount + "/memory/a:b", CPU: mount + "/cpu,cpuacct", Accounting: mount + "/cpu,cpuacct"},
		"0::/shared\n":                     {},
		"0::/moved/" + producerLeaf + "\n": {Memory: moved, Pids: moved},
		"8:pids:/../outside\n":             {},
	} {
		if got := own(mount, membership, 7); !maps.Equal(got, want) {
			t.Errorf("%q gave %v, want %v", membership, got, want)
		}
	}
	if exists(filepath.Join(shared, producerLeaf)) {
		t.Error("a cgroup that holds other processes was changed")
	}
}

func TestVersion2(t *testing.T) {
	folder := fake(t, t.TempDir(), map[string]string{
		"cpu.stat": "usage_usec 1500\nuser_usec 1000\n",
		"cpu.max":  "", "memory.max": "", "pids.max": "", "pids.events": "max 3\n", "memory.events": "max 9\noom 5\noom_kill 2\noom_group_kill 0\n",
	})
	set, limits := Set{CPU: folder, Memory: folder, Pids: folder}, Limits{CPUs: 2, MemoryBytes: 1 << 30, Tasks: 65}
	for controller := range set {
		if err := set.Create(controller, limits); err != nil {
			t.Fatal(err)
		}
	}
	if m := set.Meter(); m.Limits != limits || m.Events() != (Events{OOMKills: 2, RefusedForks: 3}) {
		t.Errorf("read back %+v and %+v", m.Limits, m.Events())
	}
	if used, counted := (Set{Pids: folder}).Meter().CPUTime(); !counted || used != 1500*time.Microsecond {
		t.Errorf("without the cpu controller, the processor time is %s", used)
	}
	fake(t, folder, map[string]string{"cpu.max": "max 100000\n", "memory.max": "max\n", "pids.max": "max\n"})
	if got := set.Meter().Limits; got != (Limits{}) {
		t.Errorf("no limits read as %+v", got)
	}
}

func TestOnlyADelegatedUnitIsDivided(t *testing.T) {
	mount, bin := t.TempDir(), t.TempDir()
	standIn := "#!/bin/sh\ncase \"$*\" in '--user '*' given.scope') echo Delegate=yes;; *) echo Delegate=no;; esac\n"
	if err := os.WriteFile(bin+"/systemctl", []byte(standIn), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	for path, want := range map[string]bool{
		"/user.slice/user@1.service/given.scope": true, "/user.slice/user@1.service/kept.scope": false, "/system.slice/job.service": false, "/own": true,
	} {
		folder := fake(t, mount+path, map[string]string{"cgroup.procs": "7\n", "cgroup.subtree_control": ""})
		own(mount, "0::"+path+"\n", 7)
		if got := exists(filepath.Join(folder, producerLeaf)); got != want {
			t.Errorf("%s was divided: %t", path, got)
		}
	}
}
