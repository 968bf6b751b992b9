package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// inRelease1 is the same bench with release 1's program, in a folder of its own, since that reads only its own trials.
func (b *bench) inRelease1() (*bench, error) {
	if b.release1 == "" {
		return nil, errors.New("name a program of release 1 with --release-1")
	}
	other := *b
	other.custody, other.dir = b.release1, filepath.Join(b.dir, "release-1")
	return &other, os.MkdirAll(other.dir, 0o755)
}

// plan compares the processor time of planning a large table.
func (b *bench) plan() ([]row, error) {
	old, err := b.inRelease1()
	if err != nil {
		return nil, err
	}
	var used [3][]time.Duration
	side := func(i int, in *bench, cases int) func() error {
		name := fmt.Sprint("plan-", cases)
		err := in.writeRecipe(name, cases, "echo", echoCase)
		return func() error {
			if err != nil {
				return err
			}
			result, err := in.call("plan", name+".toml")
			if err == nil {
				used[i] = append(used[i], result.process.UserTime()+result.process.SystemTime())
			}
			return err
		}
	}
	if _, err := takeTurns(min(b.rounds, 3), side(0, b, million), side(1, old, million), side(2, b, million/10)); err != nil {
		return nil, err
	}
	return []row{
		atMost(0.25, "Plan 1,000,000 rows, in processor time", median(used[0]), "Release 1", median(used[1])),
		atMost(12, "The same", median(used[0]), "100,000 rows", median(used[2])),
	}, nil
}
