package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes"
)

var errNoJuliet = errors.New("name your copy of the Juliet suite with JULIET_DIR or --juliet")

func (b *bench) julietSample() ([]row, error) {
	if b.juliet == "" {
		return nil, errNoJuliet
	}
	_, first, err := b.julietRun("tuned")
	if err != nil {
		return nil, err
	}
	var tunedTimes, references []time.Duration
	for range min(b.rounds, 3) {
		tuned, tunedTime, err := b.julietRun("tuned")
		if err != nil {
			return nil, err
		}
		separate, separateTime, err := b.julietRun("separate")
		if err != nil {
			return nil, err
		}
		if tuned.Summary.Verdicts != separate.Summary.Verdicts {
			return nil, fmt.Errorf("the two builds give different verdicts: %v beside %v", tuned.Summary.Metrics, separate.Summary.Metrics)
		}
		share, err := subjectsShare(separate.Trial)
		if err != nil {
			return nil, err
		}
		tunedTimes, references = append(tunedTimes, tunedTime), append(references, time.Duration(share*float64(separateTime)))
	}
	work := fmt.Sprint(b.sample, " Juliet cases of the ReZZan selection, built and run")
	reference := median(references)
	once := faster(15, "Their first run on a machine, which hashes the compiler and its libraries", first, "The same", reference)
	once.target, once.result = "", ""
	return []row{faster(15, work, median(tunedTimes), "Each role compiled and linked alone", reference), once}, nil
}

// julietRun times the built-in recipe's sample with the given build.
func (b *bench) julietRun(build string) (*evidence.Verified, time.Duration, error) {
	suite, errSuite := filepath.Abs(b.juliet)
	recipe, err := recipes.Load("juliet-asan-rezzan-v1")
	if err := errors.Join(errSuite, err); err != nil {
		return nil, 0, err
	}
	text := strings.NewReplacer("# sample = 500", fmt.Sprint("sample = ", b.sample), `build = "tuned"`, `build = "`+build+`"`).Replace(recipe.Text())
	if !strings.Contains(text, "\nsample = ") || !strings.Contains(text, "\nbuild = \""+build) {
		return nil, 0, errors.New("the built-in recipe no longer has the lines that choose its sample and its build")
	}
	if err := b.write(build+".toml", text); err != nil {
		return nil, 0, err
	}
	start := time.Now()
	result, err := b.call("run", build+".toml", "--source", "juliet="+suite)
	elapsed := time.Since(start)
	if err != nil {
		return nil, 0, err
	}
	source, err := evidence.Open(filepath.Join(b.dir, result.Path), "")
	if err != nil {
		return nil, 0, err
	}
	verified, err := source.Verify()
	return verified, elapsed, err
}

// subjectsShare is the part of a trial's units that went into its roles' own builds and
// runs. The rest is containers and support code, which the reference has prebuilt.
func subjectsShare(trial *ledger.Trial) (float64, error) {
	var subjects, all int64
	for _, unit := range trial.Units() {
		all += unit.Packet.ElapsedNS
		err := unit.Records(func(line []byte) error {
			var o record.Observation
			err := o.ParseJSON(line)
			if o.Role != "" && o.ElapsedNS != nil {
				subjects += *o.ElapsedNS
			}
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return float64(subjects) / float64(all), nil
}
