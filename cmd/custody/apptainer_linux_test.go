package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// sifWorkbench has x.sif, which Apptainer itself builds of BusyBox, and a recipe r.toml that names it.
func sifWorkbench(t *testing.T) workbench {
	t.Helper()
	if _, err := exec.LookPath("apptainer"); err != nil {
		lacking(t, "apptainer")
	}
	if _, err := os.Stat("/bin/busybox"); err != nil {
		lacking(t, "busybox-static")
	}
	w := newWorkbench(t, "true", 1)
	w.install("../custody-observer")
	w.shell(`mkdir -p root/bin root/.singularity.d/env; cp /bin/busybox root/bin; ln root/bin/busybox root/bin/cat
		for a in sh wc; do ln -s busybox root/bin/$a; done; truncate -s 256K root/zeros
		printf 'A=one\nexport B="${B:-"$A two"}"\nexport C=$(echo run)\necho noise\n' >root/.singularity.d/env/90-environment.sh
		APPTAINER_CONFIGDIR=$PWD/.apptainer apptainer --quiet build x.sif root`)
	w.write("r.toml", `schema = "custody/recipe/v1"
name = "r"
kind = "command"
runtime.image = "x.sif"
role = [{ name = "r", run = ["sh", "-c", 'echo "$A,$B,$C,$(cat /zeros | wc -c)"'], expect.stdout = ",one two,,262144\n" }]
case = [{ name = "c{n}", matrix.n = [1, 2] }]`)
	return w
}

func TestASIFFileRunsOnEveryTransport(t *testing.T) {
	w := sifWorkbench(t)
	transports := append(strings.FieldsFunc(os.Getenv("CUSTODY_TEST_ENGINES"), func(r rune) bool { return r == ',' }), "sandbox", "apptainer")
	for _, transport := range transports {
		w.expect(w.start("run", "r.toml", "--transport", transport, "--trial", transport), 0, "passed 2")
	}
	w.expect(w.start("verify", "apptainer"), 0, "a SIF file with the digest sha256:"+w.shell("sha256sum x.sif")[:64])
	// On another machine the same file is the same image.
	w.shell("mv cache first-cache")
	w.expect(w.start("reproduce", "apptainer", "--transport", "apptainer", "--image", "./x.sif"), 0, "Plan: the same\nRuntime: the same")

	w.shell(`head -c 50000 x.sif >cut.sif; echo text >text.sif`)
	for file, words := range map[string]string{"cut.sif": "cut short", "text.sif": "not a SIF file", "../none.sif": "no SIF file at"} {
		w.expect(w.start("run", "r.toml", "--image", file), 1, words)
	}
}

func TestApptainerOnSlurm(t *testing.T) {
	useSlurm(t)
	w := sifWorkbench(t)
	w.expect(w.start("run", "r.toml", "--on", "slurm", "--tasks", "2", "--transport", "apptainer", "--trial", "t1"), 0, "passed 2")
	w.expect(w.start("verify", "t1"), 0, "apptainer enforced")
}
