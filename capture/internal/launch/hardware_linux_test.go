package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// expectToWait holds all that another launcher asks for, and requires that r then begins no unit.
func (r *rig) expectToWait(t *testing.T, holder *Config) {
	t.Helper()
	held := must(must(findHardware(holder)).await(t.Context()))
	defer held.claim.Release()
	ctx, cancel := context.WithTimeout(t.Context(), 150*time.Millisecond)
	defer cancel()
	u := Unit{Steps: []record.Step{shell(`true`)}, Conditions: func(c *ledger.Conditions) { t.Errorf("a unit began with %+v, which another holds", c) }}
	if err := r.Run(ctx, withSubject(u), func(*record.Observation, []byte) error { return nil }); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("it did not wait: %v", err)
	}
}

func testExclusive(t *testing.T, g target) {
	r := g.openV2(t, func(cfg *Config) { cfg.Limits.Exclusive, cfg.Limits.CPUs = true, 1 })
	var found *ledger.Conditions
	seen := r.run(t, Unit{
		Steps:      []record.Step{shell(`/inputs/subject spin 30; grep Cpus_allowed_list /proc/self/status | cut -f2`)},
		Conditions: func(c *ledger.Conditions) { found = c },
	})
	if len(found.CPUs) != 1 || outcome(seen[0]) != fmt.Sprint("exit 0: ", found.CPUs[0]) || r.enforced("exclusive") != "affinity" {
		t.Errorf("it was given %v, and found %q; the guards are %v", found.CPUs, outcome(seen[0]), r.Guards())
	}
	if timing := found.Timing; timing.OwnNS < *seen[0].CPUNS || timing.CapacityNS < *seen[0].ElapsedNS {
		t.Errorf("%+v does not cover %s", timing, seen[0].AppendJSON(nil))
	}
	all := r.cfg
	all.Limits.CPUs = int64(len(thisMachine.Cores()))
	r.expectToWait(t, &all)
	all.Limits.CPUs++
	if _, err := Open(t.Context(), all); err == nil || !strings.Contains(err.Error(), "physical cores") {
		t.Errorf("more cores than there are: %v", err)
	}
}

// specifyGPUs describes two devices that every machine has as GPUs, with a driver of one library and one program.
func specifyGPUs(t *testing.T) {
	t.Helper()
	folder := must(os.MkdirTemp(home, "driver"))
	check(os.WriteFile(folder+"/smi", []byte("#!/bin/sh\necho driver\n"), 0o755))
	_, err := command("gcc", "-shared", "-xc", "/dev/null", "-Wl,-soname,libexample.so.1", "-o", folder+"/libexample.so.5.0")
	need(t, "gcc", err)
	check(os.WriteFile(folder+"/example.yaml", []byte(strings.ReplaceAll(`cdiVersion: 0.5.0
kind: example.com/gpu
devices:
- {name: "0", containerEdits: {env: [CARD=0], deviceNodes: [{path: /dev/example/0, hostPath: /dev/zero}]}}
- {name: "1", containerEdits: {env: [CARD=1], deviceNodes: [{path: /dev/example/1, hostPath: /dev/full}]}}
containerEdits:
  deviceNodes: [{path: /dev/examplectl, hostPath: /dev/null}]
  mounts:
  - {hostPath: FOLDER/smi, containerPath: /usr/local/sbin/example-smi, options: [ro, bind]}
  - {hostPath: FOLDER/libexample.so.5.0, containerPath: /opt/example/libexample.so.5.0, options: [ro, bind]}
`, "FOLDER", folder)), 0o644))
	t.Setenv("CUSTODY_CDI_DIRS", folder)
	t.Setenv("SLURM_STEP_GPUS", "0,1")
}

func testGPUs(t *testing.T, g target) {
	r := g.openV2(t, func(cfg *Config) { cfg.GPUs = 1 })
	if g.isApptainer() {
		// It shows a device only under its own name, as a real GPU's are; see TestApptainerOnTheHost.
		if got := r.enforced("gpus"); got != "none" {
			t.Errorf("devices that are missing count as %q", got)
		}
		return
	}
	script, want, mechanism := `test "$CUDA_VISIBLE_DEVICES" = "$CARD" && echo selected`, "exit 0: selected", "environment"
	if g.contained() {
		script = `test "$(ls /dev/example)" = $CARD && head -c3 /dev/example/$CARD | wc -c && echo >/dev/examplectl && example-smi && ls $LD_LIBRARY_PATH`
		want, mechanism = "exit 0: 3\ndriver\nlibexample.so.1", "devices"
	}
	var found *ledger.Conditions
	seen := r.run(t, Unit{Steps: []record.Step{shell(script)}, Conditions: func(c *ledger.Conditions) { found = c }})
	if got := outcome(seen[0]); got != want || r.enforced("gpus") != mechanism {
		t.Errorf("got %q, want %q; stderr %q, guards %v", got, want, seen[0].Stderr, r.Guards())
	}
	if len(found.GPUs) != 1 || found.GPUs[0].Model != "example.com/gpu" {
		t.Errorf("on record: %+v", found)
	}
	if room := Room(record.Runtime{GPUs: 1}); room != 2 {
		t.Errorf("two GPUs are room for %d units", room)
	}
	r.expectToWait(t, &Config{GPUs: 2})
}

func testMounts(t *testing.T, g target) {
	r := g.openV2(t, func(*Config) {})
	pinned := stage(t)
	check(os.Remove(pinned + "/private"))
	run := func(target, script string) ([]string, error) {
		var got []string
		u := Unit{Inputs: map[string]string{"tool": pinned}, Mounts: map[string]string{"tool": target}, Steps: []record.Step{shell(script), shell(script)}}
		seen, err := r.try(t, u)
		for _, o := range seen {
			got = append(got, outcome(o))
		}
		return got, err
	}
	if _, err := run("/proc/tool", `true`); err == nil {
		t.Error("an input took the place of /proc")
	}
	if !g.contained() {
		original := t.TempDir()
		for content, isRefused := range map[string]bool{"open": false, "edited": true} {
			check(os.WriteFile(original+"/open", []byte(content), 0o644))
			if _, err := run(original, `true`); (err != nil) != isRefused {
				t.Errorf("an original that holds %q: %v", content, err)
			}
		}
		return
	}
	// A new folder, one within the read-only runtime, and one within what is emptied after each step.
	paths := []string{"/home/someone/.tool", "/etc/tool/1", "/usr/local/tool", "/tmp/someone/tool"}
	if g.isEngine() || g.isApptainer() {
		paths = paths[2:] // it treats them alike, and starts slowly
	}
	for _, target := range paths {
		got, err := run(target, fmt.Sprintf(`cat %s/open /inputs/tool/open; test -e /etc/hosts && ! touch %[1]s/new && ! touch %s/new`, target, filepath.Dir(target)))
		if err != nil || fmt.Sprint(got) != "[exit 0: openopen exit 0: openopen]" {
			t.Errorf("at %s: %q, %v", target, got, err)
		}
	}
}

func testAccounts(t *testing.T, g target) {
	if g.isEngine() {
		return
	}
	rows := []row{{shell(`echo $USER`), "exit 0: nobody"}}
	if g.contained() && g.image == "" {
		rows = append(rows, row{shell(`whoami; id -gn; cut -d: -f1 /etc/passwd; ls /etc/shadow /etc/ssl/private /etc/maven/settings.xml /etc/ssh; cat /sys/devices/system/cpu/online >/dev/null`),
			"exit 0: nobody\nnogroup\nroot\nnobody"})
	}
	g.openV2(t, func(*Config) {}).expect(t, nil, rows...)
}
