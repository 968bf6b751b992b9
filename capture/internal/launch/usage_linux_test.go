package launch

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/custody/custody/oracle/record"
)

// TestConformanceV2 holds every transport to what the second version of plans adds.
func TestConformanceV2(t *testing.T) {
	specifyGPUs(t)
	for _, g := range targets {
		t.Run(g.String(), func(t *testing.T) {
			t.Parallel()
			for name, test := range map[string]func(*testing.T, target){
				"CPUTime": testCPUTime, "Memory": testMemory, "Exclusive": testExclusive, "GPUs": testGPUs, "Mounts": testMounts, "Accounts": testAccounts,
			} {
				t.Run(name, func(t *testing.T) { test(t, g) })
			}
		})
	}
}

func (g target) openV2(t *testing.T, adjust func(*Config)) *rig {
	t.Helper()
	cfg := g.config(t)
	cfg.Version = record.V2
	adjust(&cfg)
	return g.openWith(t, cfg)
}

func (r *rig) enforced(name string) string {
	for _, guard := range r.Guards() {
		if guard.Name == name {
			return guard.Enforced
		}
	}
	return ""
}

func testCPUTime(t *testing.T, g target) {
	const limit = 120 * time.Millisecond
	r := g.openV2(t, func(cfg *Config) { cfg.Limits.CPUTimeNS = int64(limit) })
	rows := []row{
		{subject("spin", "20000"), "cpu_time"},
		// No process comes near the limit by itself.
		{shell(`while :; do /inputs/subject spin 3; done`), "cpu_time"},
		{shell(`while :; do (/inputs/subject spin 40 &) | cat; done`), "cpu_time"},
		{subject("unwaited", "60", "300"), "cpu_time"},
		{subject("unwaited", "80", "1"), "exit 0"},
		{shell(`sleep 0.2`), "exit 0"},
		{build("builds have no such limit", `/inputs/subject spin 130`), "exit 0"},
	}
	mechanism := r.enforced("cpu_time")
	t.Log(mechanism)
	if mechanism == "cgroup" {
		rows = append(rows, row{subject("unwaited", "1", "5000"), "cpu_time"})
	}
	seen := r.expect(t, nil, rows...)
	for i, o := range seen {
		if used := time.Duration(*o.CPUNS); o.End == record.EndCPUTime && (used < limit || used > 10*time.Second) {
			t.Errorf("step %d was stopped after %s", i, used)
		}
	}
	least := map[string]time.Duration{"cgroup": 78 * time.Millisecond, "sampled": 20 * time.Millisecond}[mechanism]
	if used := time.Duration(*seen[4].CPUNS); least == 0 || used < least {
		t.Errorf("a child that spun for 80 ms, and that nobody waited for, used %s (%s)", used, mechanism)
	}
}

// testMemory wants one verdict, whether a cgroup or sampling gives it.
func testMemory(t *testing.T, g target) {
	r := g.openV2(t, func(cfg *Config) { cfg.Limits.MemoryBytes, cfg.Limits.ScratchBytes = 16<<20, 64<<20 })
	large := filepath.Join(stage(t), "large")
	check(os.WriteFile(large, make([]byte, 40<<20), 0o644))
	r.expect(t, map[string]string{"large": large},
		row{subject("map", "0", "/inputs/large"), "exit 0"},
		row{subject("map", "100", "/inputs/large"), "exit 0"},
		row{subject("allocate", "8"), "exit 0"},
		row{subject("allocate", "1024"), "memory_limit"},
		row{subject("share", "24"), "memory_limit"})
	if g.contained() {
		r.expect(t, nil, row{shell(`head -c 30000000 /dev/zero >/dev/shm/file; sleep 20`), "memory_limit"})
	}
}
