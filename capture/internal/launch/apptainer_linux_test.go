package launch

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/custody/custody/oracle/record"
)

func TestApptainerOnTheHost(t *testing.T) {
	folder := stage(t)
	check(os.WriteFile(filepath.Join(folder, "example.yaml"), []byte(
		"cdiVersion: 0.6.0\nkind: example.com/gpu\ndevices:\n- {name: \"0\", containerEdits: {deviceNodes: [{path: /dev/full}]}}\n"), 0o644))
	t.Setenv("CUSTODY_CDI_DIRS", folder)
	t.Setenv("APPTAINER_BIND", folder+":/bound") // as a cluster sets for everyone
	t.Setenv("APPTAINERENV_LEAK", "1")
	r := target{"apptainer", "", "unit"}.openV2(t, func(cfg *Config) { cfg.GPUs = 1 })
	r.expect(t, nil,
		row{shell(`whoami; cut -d: -f1 /etc/passwd; cat /etc/resolv.conf; ls -d /bound /etc/shadow /home/* /root; echo $LEAK`), "exit 0: nobody\nroot\nnobody"},
		row{shell(`head -c3 /dev/full | wc -c; touch /usr/new`), "exit 1: 3"})
	if got := r.enforced("gpus"); got != "devices" {
		t.Errorf("the guard gpus is %q", got)
	}
}

func TestTracing(t *testing.T) {
	for _, g := range targets[:2] {
		r := g.openV2(t, func(*Config) {})
		var touched []string
		script := build("make", `printf '#!/usr/bin/tail\n' >tool; chmod +x tool; ln -s /usr/bin/tac link`)
		// The daemon ends the starter, so the next step has a filter of its own.
		steps := []record.Step{script, subject("daemon", "marker"), shell(`/scratch/tool; test -x /scratch/link; cd /usr/bin && cat ./tee >/dev/null`)}
		r.run(t, Unit{Steps: steps, Touched: func(path string) { touched = append(touched, path) }})
		for _, program := range []string{"/usr/bin/tail", "/usr/bin/tac", "/usr/bin/tee", "/bin/sh"} {
			if want := must(filepath.EvalSymlinks(program)); !slices.Contains(touched, want) {
				t.Errorf("%s: %s is not among %q", g, want, touched)
			}
		}
		if !slices.Contains(touched, "/inputs/subject") || slices.Contains(touched, must(filepath.EvalSymlinks("/usr/bin/sort"))) {
			t.Errorf("%s: %q", g, touched)
		}
	}
}
