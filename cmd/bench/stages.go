package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

const stageFileBytes = 100_000

// stageScripts is the work of the three stages, the same for every tool. Each takes its input as $1 and its output as $2.
var stageScripts = map[string]string{
	"prepare":  `mkdir -p "$2" && cat "$1"/* | tr '\000' '\001' | split -d -a 5 -b 100000 - "$2"/`,
	"train":    `cat "$1"/* | cksum > "$2"`,
	"evaluate": `wc -c < "$1" > "$2"`,
}

const stageRecipe = `schema = "custody/recipe/v1"
name = %[1]q
kind = "command"
labels = ["benchmark"]
limits = { timeout = "30m", scratch = "4GiB" }
inputs = { in = %[2]s, script = { path = "%[1]s.sh" } }
role = [{ name = "sh", run = ["sh", "/inputs/script", "/inputs/in", %[3]q] }]
case = [{ name = "all", outputs = [%[4]q] }]
`

const dvcStages = `stages:
  prepare: {cmd: sh prepare.sh raw dvc-data, deps: [prepare.sh, raw], outs: [dvc-data]}
  train: {cmd: sh train.sh dvc-data dvc-model, deps: [train.sh, dvc-data], outs: [dvc-model]}
  evaluate: {cmd: sh evaluate.sh dvc-model dvc-score, deps: [evaluate.sh, dvc-model], outs: [dvc-score]}
`

// snakefile names each raw file, since Snakemake does not look inside a folder, and would miss an edit there.
// The first stage's output is one folder, which spares it most of its work.
const snakefile = `NAMES = [f"{n:05}" for n in range(%d)]
rule evaluate:
    input: "evaluate.sh", "snake-model"
    output: "snake-score"
    shell: "sh evaluate.sh snake-model snake-score"
rule train:
    input: "train.sh", "snake-data"
    output: "snake-model"
    shell: "sh train.sh snake-data snake-model"
rule prepare:
    input: "prepare.sh", expand("raw/{n}", n=NAMES)
    output: directory("snake-data")
    shell: "sh prepare.sh raw snake-data"
`

func (b *bench) writeStages() error {
	if err := os.MkdirAll(filepath.Join(b.dir, "raw"), 0o755); err != nil {
		return err
	}
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, stageFileBytes)
	for n := range b.files {
		_, _ = random.Read(content) // it cannot fail
		if err := b.write(fmt.Sprintf("raw/%05d", n), string(content)); err != nil {
			return err
		}
	}
	var failures []error
	for name, script := range stageScripts {
		failures = append(failures, b.write(name+".sh", script+"\n"))
	}
	return errors.Join(append(failures,
		b.write("prepare.toml", fmt.Sprintf(stageRecipe, "prepare", `{ path = "raw" }`, "data", "data/*")),
		b.write("train.toml", fmt.Sprintf(stageRecipe, "train", `{ from = "prepare.toml", select = "sh/all/data" }`, "model", "model")),
		b.write("evaluate.toml", fmt.Sprintf(stageRecipe, "evaluate", `{ from = "train.toml", select = "sh/all/model" }`, "score", "score")),
		b.write("dvc.yaml", dvcStages), b.write("Snakefile", fmt.Sprintf(snakefile, b.files)),
	)...)
}

// pipelineTool is DVC or Snakemake.
type pipelineTool struct {
	name, program string
	args          []string
	// idle is what it prints when it has nothing to do, and model the file of its second stage.
	idle, model string
}

// prepare runs the tool's chain once, and returns the side that runs it again.
func (t *pipelineTool) prepare(b *bench, wantModel []byte) (func() error, error) {
	version, _, err := b.execute(t.program, "--version")
	if err != nil {
		return nil, err
	}
	t.name = fmt.Sprintf("`%s %s`, version %s", t.name, strings.Join(t.args, " "), strings.TrimSpace(string(version)))
	if _, _, err := b.execute(t.program, t.args...); err != nil {
		return nil, err
	}
	if model, err := os.ReadFile(filepath.Join(b.dir, t.model)); err != nil || string(model) != string(wantModel) {
		return nil, errors.Join(err, fmt.Errorf("%s made another model than custody", t.name))
	}
	return func() error {
		out, _, err := b.execute(t.program, t.args...)
		if err == nil && !strings.Contains(string(out), t.idle) {
			err = fmt.Errorf("%s did not find its work done: %.2000s", t.name, out)
		}
		return err
	}, nil
}

// firstChain runs custody's chain, and returns what its second stage made.
func (b *bench) firstChain() ([]byte, error) {
	result, err := b.passAll(1, "run", "evaluate.toml", "--trial", "chain")
	if err != nil {
		return nil, err
	}
	if _, err := b.call("replay", result.Upstream["in"].Trial, "--out", "trained"); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(b.dir, "trained/sh/all/model"))
}

func (b *bench) stages() ([]row, error) {
	// DVC would otherwise report its use, and ask for newer versions, over the network.
	if err := errors.Join(os.Setenv("DVC_NO_ANALYTICS", "1"), os.Setenv("DVC_SITE_CACHE_DIR", filepath.Join(b.dir, "dvc-site"))); err != nil {
		return nil, err
	}
	for _, args := range [][]string{{"init", "--no-scm", "--force"}, {"config", "core.check_update", "false"}} {
		if _, _, err := b.execute(b.dvc, args...); err != nil {
			return nil, fmt.Errorf("%w; install DVC and Snakemake in a virtual environment, and name their programs with --dvc and --snakemake", err)
		}
	}
	if err := b.writeStages(); err != nil {
		return nil, err
	}
	model, err := b.firstChain()
	if err != nil {
		return nil, err
	}
	sides := []func() error{func() error {
		result, err := b.passAll(1, "run", "evaluate.toml", "--trial", "chain")
		if err == nil && result.Executed > 0 {
			err = errors.New("custody ran the last stage again")
		}
		return err
	}}
	tools := []*pipelineTool{
		{"dvc", b.dvc, []string{"repro"}, "up to date", "dvc-model"},
		{"snakemake", b.snakemake, []string{"--cores", "all"}, "Nothing to be done", "snake-model"},
	}
	for _, tool := range tools {
		side, err := tool.prepare(b, model)
		if err != nil {
			return nil, err
		}
		sides = append(sides, side)
	}
	times, err := takeTurns(b.rounds, sides...)
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("Three unchanged stages; the first turns %d files, %d MB, into as many", b.files, b.files*stageFileBytes/1e6)
	return []row{faster(5, work, times[0], tools[0].name, times[1]), faster(5, "The same", times[0], tools[1].name, times[2])}, nil
}
