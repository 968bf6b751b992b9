package main

import (
	"fmt"
	"strings"
)

const (
	mediansSQL    = "select role, status, count(*), median(wall_s), median(cpu_s) from runs group by role, status"
	mediansPandas = `import pandas; print(pandas.read_csv("rows.csv").groupby(["role", "status"])[["elapsed_ns", "cpu_ns"]].agg(["count", "median"]))`
)

// query times the same medians by SQL, and by way of a CSV file and pandas.
func (b *bench) query() ([]row, error) {
	other, err := b.inRelease1()
	if err != nil {
		return nil, err
	}
	var peak int64
	medians := func(cases int) func() error {
		trial, err := other.synthesise(cases)
		return func() error {
			if err != nil {
				return err
			}
			output, process, err := other.execute(b.custody, "query", trial, "--sql", mediansSQL, "--format", "csv")
			if err != nil {
				return err
			}
			if !strings.Contains(string(output), fmt.Sprintf("passed,%d,0.000", cases)) {
				return fmt.Errorf("the query gave %s", output)
			}
			peak = max(peak, peakBytes(process))
			return nil
		}
	}
	large, tenth, small := medians(million), medians(million/10), medians(20)
	pandas := func() error {
		const script = `"$0" show synthetic-1000000 --format csv > rows.csv && "$1" -c "$2"`
		_, _, err := other.execute("sh", "-c", script, other.custody, b.pandas, mediansPandas)
		return err
	}
	show := func() error {
		_, _, err := other.execute(other.custody, "show", "synthetic-20")
		return err
	}
	forgetOwnPeak()
	times, err := takeTurns(b.rounds, large, pandas, tenth)
	if err != nil {
		return nil, err
	}
	const calls = 50
	quick, err := takeTurns(b.rounds, repeated(calls, small), repeated(calls, show))
	if err != nil {
		return nil, err
	}
	return []row{
		atMost(0.5, "Verify 1,000,000 rows and group them with medians", times[0], "`show --format csv`, then pandas", times[1]),
		{work: "Its peak memory", ours: fmt.Sprintf("%d MiB", peak>>20), target: "under 300 MiB", result: verdict(peak > 0 && peak < 300<<20)},
		atMost(12, "The same query of 1,000,000 rows", times[0], "100,000", times[2]),
		atMost(1.2, "The same query of 20 rows, 50 times", quick[0], "`show`", quick[1]),
	}, nil
}

func repeated(times int, side func() error) func() error {
	return func() error {
		for range times {
			if err := side(); err != nil {
				return err
			}
		}
		return nil
	}
}
