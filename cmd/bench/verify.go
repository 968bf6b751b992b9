package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/custody/custody/evidence/synthetic"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

const (
	million = 1_000_000
	// echoCase completes the [[case]] of a recipe whose program is echo.
	echoCase   = "args = [\"{n}\"]\nexpect.stdout = \"{n}\\n\""
	echoMetric = "\n[[metric]]\nname = 'n'\npattern = '^(\\d+)$'"
)

// synthesise makes a trial of so many observations without their processes,
// which would take a quarter of an hour for a million. The planner, the
// ledger's writer and the seal are the real ones. Its context says what it is.
func (b *bench) synthesise(cases int) (trial string, err error) {
	return b.synthesiseAs(fmt.Sprint("synthetic-", cases), cases, echoCase)
}

func (b *bench) synthesiseAs(trial string, cases int, rest string) (_ string, err error) {
	book := ledger.At(filepath.Join(b.dir, ".custody"))
	if dir, err := book.Find(trial); dir != "" || err != nil {
		return trial, err
	}
	if err := b.writeRecipe(trial, cases, "echo", rest); err != nil {
		return "", err
	}
	if _, err := b.call("plan", trial+".toml", "--trial", trial); err != nil {
		return "", err
	}
	if err := synthetic.Record(book, trial, echo); err != nil {
		return "", err
	}
	_, err = b.passAll(cases, "run", "--trial", trial)
	return trial, err
}

// atThreeSizes times read on synthetic trials of so many cases, of a tenth as many, and of 20.
func (b *bench) atThreeSizes(rounds, most int, read func(trial string, cases int) error) ([]time.Duration, error) {
	var sides []func() error
	for _, cases := range []int{most, most / 10, 20} {
		trial, err := b.synthesise(cases)
		if err != nil {
			return nil, err
		}
		sides = append(sides, func() error { return read(trial, cases) })
	}
	return takeTurns(rounds, sides...)
}

// echo is what that program would have given, with times as scattered as real ones.
func echo(step record.Step, o *record.Observation) {
	o.ElapsedNS, o.CPUNS = new(400_000+rand.Int64N(600_000)), new(1000*(300+rand.Int64N(400)))
	o.Stdout = record.Bytes(step.Argv[1] + "\n")
}

func (b *bench) verify() ([]row, error) {
	plain, err := b.synthesise(million)
	if err != nil {
		return nil, err
	}
	measured, err := b.synthesiseAs("measured", million, echoCase+echoMetric)
	if err != nil {
		return nil, err
	}
	var peak int64
	verify := func(trial string) func() error {
		return func() error {
			result, err := b.passAll(million, "verify", trial)
			if err == nil {
				peak = max(peak, peakBytes(result.process))
			}
			return err
		}
	}
	forgetOwnPeak()
	times, err := takeTurns(b.rounds, verify(plain), verify(measured), func() error {
		_, _, err := b.execute("bash", "-o", "pipefail", "-c", `zstd -dc .custody/trials/"$0/$0"/packets/sha256/* | openssl sha256`, plain)
		return err
	})
	if err != nil {
		return nil, err
	}
	return []row{
		atMost(1.7, "Verify 1,000,000 observations", times[0], "`zstd -dc` into `openssl sha256`", times[2]),
		atMost(5, "The same with a metric's pattern", times[1], "The same", times[2]),
		{work: "Their peak memory", ours: fmt.Sprintf("%d MiB", peak>>20), target: "under 128 MiB", result: verdict(peak > 0 && peak < 128<<20)},
	}, nil
}

func (b *bench) scaling() ([]row, error) {
	runs, err := takeTurns(min(b.rounds, 3), b.trivialRun(10*trivialCases), b.trivialRun(trivialCases))
	if err != nil {
		return nil, err
	}
	return []row{atMost(12, "Run 20,000 trivial cases", runs[0], "2,000", runs[1])}, nil
}
