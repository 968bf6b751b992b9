package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
)

const analyserRecipe = `schema = "custody/recipe/v1"
name = "analyser"
kind = "juliet"
oracle = "sanitizer"
limits.timeout = "10m"
select = { cwe = [121, 122, 401, 415, 416, 476], sample = %d }
[[tool]]
preset = "gcc-analyzer"
`

// analyser times a static analyser on Juliet beside a bare parallel loop of the plan's own commands.
func (b *bench) analyser() ([]row, error) {
	if b.juliet == "" {
		return nil, errNoJuliet
	}
	suite, err := filepath.Abs(b.juliet)
	if err != nil {
		return nil, err
	}
	if err := b.write("analyser.toml", fmt.Sprintf(analyserRecipe, b.sample)); err != nil {
		return nil, err
	}
	var trial outcome
	times, err := takeTurns(1, func() (err error) {
		trial, err = b.call("run", "analyser.toml", "--source", "juliet="+suite)
		return err
	})
	if err != nil {
		return nil, err
	}
	commands, err := analyses(filepath.Join(b.dir, trial.Path), suite)
	if err != nil {
		return nil, err
	}
	if decided := trial.Metrics["test_error"] == "0" && trial.Metrics["timeout"] == "0"; !decided || trial.Metrics["observations"] != record.Int(len(commands)) {
		return nil, errors.New("not every analysis ran to its end")
	}
	bare, err := takeTurns(1, func() error { return b.loop(commands) })
	if err != nil {
		return nil, err
	}
	return []row{atMost(1.1, fmt.Sprint(b.sample, " Juliet cases under GCC's analyser"), times[0], "A parallel loop of the same commands", bare[0])}, nil
}

// analyses lists the commands of a trial's only tool, with the suite at its place on this machine.
func analyses(dir, suite string) (commands [][]string, err error) {
	source, err := evidence.Open(dir, "")
	if err != nil {
		return nil, err
	}
	verified, err := source.Verify()
	if err != nil {
		return nil, err
	}
	var spec judge.Spec
	if err := ledger.Decode(verified.Plan.Spec, &spec); err != nil {
		return nil, err
	}
	for _, blob := range spec.Tools[0].Batches {
		var batch judge.Batch
		data, err := verified.Trial.Blob(blob)
		if err != nil {
			return nil, err
		}
		if err := ledger.Decode(data, &batch); err != nil {
			return nil, err
		}
		for _, s := range batch.Subjects {
			for role, omit := range []string{"-DOMITGOOD", "-DOMITBAD"} {
				argv := spec.Tools[0].Analyse[s.Language].On(omit)
				for _, suffix := range s.Sources[role] {
					argv = append(argv, s.Dir+"/"+s.Name+suffix)
				}
				for i := range argv {
					argv[i] = strings.Replace(argv[i], "/inputs/juliet", suite, 1)
				}
				commands = append(commands, argv)
			}
		}
	}
	return commands, nil
}

// loop runs the commands on all cores, and drops what they print.
func (b *bench) loop(commands [][]string) error {
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for _, argv := range commands {
		group.Go(func() error {
			command := exec.Command(argv[0], argv[1:]...)
			command.Dir = b.dir
			return command.Run()
		})
	}
	return group.Wait()
}
