package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
)

const timingRecipe = `schema = "custody/recipe/v1"
name = "timing"
kind = "command"
timing = true
repetitions = 100
role = [{ name = "a", run = ["expr", "1", "+", "1"] }, { name = "b", run = ["factor", "1001"] }]
case = [{ name = "only" }]
`

// timing compares two short programs, as hyperfine does, and then what the two tools say of the first.
func (b *bench) timing() ([]row, error) {
	if err := b.write("timing.toml", timingRecipe); err != nil {
		return nil, err
	}
	var ours, theirs []time.Duration
	times, err := takeTurns(3*b.rounds, func() error {
		result, err := b.passAll(200, "run", "timing.toml")
		if err != nil {
			return err
		}
		median, _ := result.Metrics["role.a.elapsed_ns.median"].Rat().Float64()
		ours = append(ours, time.Duration(median))
		return nil
	}, func() error {
		median, err := b.hyperfine()
		theirs = append(theirs, median)
		return err
	})
	if err != nil {
		return nil, err
	}
	said, expected := median(ours), median(theirs)
	ratio := said.Seconds() / expected.Seconds()
	return []row{
		atMost(2, "A timing recipe: 2 roles, 100 runs each of a short program", times[0], "hyperfine", times[1]),
		{"The median that it reports", seconds(said), "hyperfine's", seconds(expected), fmt.Sprintf("%.2f×", ratio), "within 5%", verdict(math.Abs(ratio-1) <= 0.05)},
	}, nil
}

// hyperfine runs the recipe's commands, with their environment and output as custody has them, and returns the first one's median.
func (b *bench) hyperfine() (time.Duration, error) {
	_, _, err := b.execute("env", "--ignore-environment", "PATH=/usr/bin", "LC_ALL=C", "hyperfine", "--shell=none", "--warmup=1", "--runs=100", "--output=pipe",
		"--export-json=hyperfine.json", "expr 1 + 1", "factor 1001")
	if err != nil {
		return 0, err
	}
	data, err := os.ReadFile(filepath.Join(b.dir, "hyperfine.json"))
	if err != nil {
		return 0, err
	}
	var report struct {
		Results [2]struct {
			Median float64 `json:"median"`
		} `json:"results"`
	}
	err = json.Unmarshal(data, &report)
	return time.Duration(report.Results[0].Median * float64(time.Second)), err
}
