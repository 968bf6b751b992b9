package machine

import (
	"crypto/rand"
	"fmt"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/ledger"
)

func set(root fstest.MapFS, name, text string) {
	root[name] = &fstest.MapFile{Data: []byte(text + "\n")}
}

// server has six cores of two threads, n and n+6. The even cores are one NUMA node, and the odd ones another.
func server(allowed string) fstest.MapFS {
	root := fstest.MapFS{}
	set(root, "proc/self/status", "Name:\tx\nCpus_allowed_list:\t"+allowed+"\nMems_allowed:\t3")
	for cpu := range 12 {
		set(root, cpuFolder(cpu)+"/topology/thread_siblings_list", fmt.Sprint(cpu%6, ",", cpu%6+6))
		set(root, fmt.Sprint(cpuFolder(cpu), "/node", cpu%2), "")
	}
	return root
}

func TestAUnitGetsWholeCoresOfOneNodeWhereTheyFit(t *testing.T) {
	for _, test := range []struct {
		allowed string
		count   int
		want    string
	}{
		{"0-63", 2, "[[0 2 4] [1 3 5]]"},
		{"0-11", 4, "[[0 2 4 1 3 5]]"},
		{"0-11", 7, "[]"},
		{"0,6", 2, "[]"},
		{"1,6-7,9", 2, "[[1 9]]"},
	} {
		got := [][]int{}
		for _, group := range Groups(Machine{server(test.allowed)}.Cores(), test.count) {
			var cpus []int
			for _, core := range group {
				cpus = append(cpus, core.CPU)
			}
			got = append(got, cpus)
		}
		if fmt.Sprint(got) != test.want {
			t.Errorf("%d of %s: %v, want %s", test.count, test.allowed, got, test.want)
		}
	}
}

func TestAClaimTakesAllOrNothing(t *testing.T) {
	prefix := rand.Text()
	take := func(claim *Claim, count int, want string) {
		t.Helper()
		got, err := Take(claim, []string{"a", "b", "c"}, count, func(item string) string { return prefix + item })
		if err != nil || fmt.Sprint(got) != want {
			t.Errorf("took %v, %v; want %s", got, err, want)
		}
	}
	var first, second Claim
	defer second.Release()
	take(&first, 2, "[a b]")
	take(&second, 2, "[]")
	take(&second, 1, "[c]")
	first.Release()
	take(&second, 2, "[a b]")
}

func TestAWatchSeesItsOwnCoresOnly(t *testing.T) {
	root := server("0-11")
	set(root, "proc/stat", "cpu 9 9 9 9 9 9 9 9\ncpu0 100 0 0 500 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0\ncpu6 0 0 0 0 0 0 0 0")
	set(root, "proc/vmstat", "pswpin 5\npswpout 5")
	set(root, cpuFolder(0)+"/cpufreq/scaling_governor", "powersave")
	set(root, cpuFolder(1)+"/cpufreq/scaling_governor", "performance")
	set(root, "sys/devices/system/cpu/intel_pstate/no_turbo", "0")
	m := Machine{root}
	watch := m.Watch(m.Cores()[:1])
	set(root, "proc/stat", "cpu 99 9 9 9 9 9 9 9\ncpu0 190 0 10 900 0 0 0 0\ncpu1 700 0 0 0 0 0 0 0\ncpu6 30 0 0 0 0 0 0 20")
	set(root, "proc/vmstat", "pswpin 6\npswpout 7")
	set(root, cpuFolder(6)+"/thermal_throttle/core_throttle_count", "4")
	got := watch.End(time.Hour, time.Second)
	want := &ledger.Timing{Governor: "powersave", Turbo: "on", SwappedPages: 3, Throttled: 4, CapacityNS: got.CapacityNS, BusyNS: 1.5e9, OwnNS: 1e9}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
