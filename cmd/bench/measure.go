package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// takeTurns calls each side once in every round, and returns their median times.
func takeTurns(rounds int, sides ...func() error) ([]time.Duration, error) {
	times := make([][]time.Duration, len(sides))
	for round := range rounds {
		for turn := range sides {
			side, start := (round+turn)%len(sides), time.Now()
			if err := sides[side](); err != nil {
				return nil, err
			}
			times[side] = append(times[side], time.Since(start))
		}
	}
	medians := make([]time.Duration, len(sides))
	for side, own := range times {
		medians[side] = median(own)
	}
	return medians, nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

// execute runs a program in the scratch folder. Its output goes to a file,
// since BenchExec can leave a process behind that would hold a pipe open.
func (b *bench) execute(program string, args ...string) (output []byte, _ *os.ProcessState, _ error) {
	log, err := os.Create(filepath.Join(b.dir, "output"))
	if err != nil {
		return nil, nil, err
	}
	defer log.Close()
	command := exec.Command(program, args...)
	command.Dir, command.Stdout, command.Stderr = b.dir, log, log
	failure := runAsGroup(command)
	if output, err = os.ReadFile(log.Name()); failure != nil {
		err = fmt.Errorf("%s: %w: %.2000s", command, failure, output)
	}
	return output, command.ProcessState, err
}

// outcome is what one call of custody reported.
type outcome struct {
	Path     string                      `json:"path"`
	Metrics  record.Metrics              `json:"metrics"`
	Executed int                         `json:"executed_units"`
	Upstream map[string]ledger.Reference `json:"upstream"`

	process *os.ProcessState
}

func (b *bench) call(args ...string) (outcome, error) {
	stdout, process, err := b.execute(b.custody, append([]string{"--json", "--quiet", "--cache", "cache"}, args...)...)
	result := outcome{process: process}
	if err == nil {
		lines := bytes.Split(bytes.TrimSpace(stdout), []byte("\n")) // warnings come first
		err = json.Unmarshal(lines[len(lines)-1], &result)
	}
	return result, err
}

// passAll is call where a time counts only if so many cases passed.
func (b *bench) passAll(cases int, args ...string) (outcome, error) {
	result, err := b.call(args...)
	if passed := result.Metrics["passed"]; err == nil && passed != record.Int(cases) {
		err = fmt.Errorf("custody %s: %s of %d cases passed", strings.Join(args, " "), passed, cases)
	}
	return result, err
}

func (b *bench) write(name, text string) error {
	return os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o644)
}

// writeRecipe writes name.toml, with cases numbered from a table by the column n. The rest follows in [[case]].
func (b *bench) writeRecipe(name string, cases int, program, rest string) error {
	table := []byte("n\n")
	for n := range cases {
		table = append(strconv.AppendInt(table, int64(n), 10), '\n')
	}
	if err := b.write(name+".csv", string(table)); err != nil {
		return err
	}
	return b.write(name+".toml", fmt.Sprintf(`schema = "custody/recipe/v1"
name = %[1]q
kind = "command"
labels = ["benchmark"]
[[role]]
name = "subject"
run = [%[2]q]
[[case]]
table = "%[1]s.csv"
name = "case-{n}"
%[3]s
`, name, program, rest))
}
