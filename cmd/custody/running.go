package main

import (
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/lineage"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

const statusRunning = "running"

// activity is what a process is doing with a trial right now. No record holds it.
type activity struct {
	Since string        `json:"since"`
	Units []runningUnit `json:"units,omitzero"`
}

type runningUnit struct {
	Unit    string               `json:"unit"`
	Started string               `json:"started"`
	Step    *capture.RunningStep `json:"step,omitzero"`
}

// activityIn returns nil unless a process is running the trial that has this folder.
func activityIn(dir, trial string) *activity {
	l := lineage.LedgerAround(dir)
	if l == nil {
		return nil
	}
	since, running := capture.RunningSince(l, trial)
	if !running {
		return nil
	}
	return &activity{Since: since.UTC().Format(time.RFC3339Nano)}
}

// activityOf adds the units. Those begun before the process took the trial up were interrupted.
func activityOf(r *replay.Result) *activity {
	if r.Trial.Receipt != nil {
		return nil
	}
	now := activityIn(r.Dir, r.Trial.Header.Trial)
	if now == nil {
		return nil
	}
	for _, u := range capture.UnfinishedUnits(lineage.LedgerAround(r.Dir), r.Trial) {
		if owner := &u.Unit.Owner; !parseTime(owner.Started).Before(parseTime(now.Since)) {
			now.Units = append(now.Units, runningUnit{owner.Unit, owner.Started, u.Step})
		}
	}
	return now
}

func (now *activity) has(unit string) bool {
	return now != nil && slices.ContainsFunc(now.Units, func(u runningUnit) bool { return u.Unit == unit })
}

func parseTime(text string) time.Time {
	moment, _ := time.Parse(time.RFC3339Nano, text) // a malformed one is long ago
	return moment
}

func ago(moment string) string { return time.Since(parseTime(moment)).Round(time.Second).String() }

func (now *activity) String() string { return statusRunning + " for " + ago(now.Since) }

// printUnfinished says what is running or was interrupted, with the last lines of each.
func (a *app) printUnfinished(r *replay.Result, now *activity) error {
	const most = 8
	units := capture.UnfinishedUnits(lineage.LedgerAround(r.Dir), r.Trial)
	shown := 0
	for _, u := range units {
		running := now.has(u.Unit.Owner.Unit)
		if !running && u.Step == nil {
			continue
		}
		shown++
		if shown > most {
			continue
		}
		what, since := "unit "+u.Unit.Owner.Unit, u.Unit.Owner.Started
		if u.Step != nil {
			what, since = u.Step.Kind+" "+strings.TrimSpace(u.Step.Role+" "+u.Step.Name), u.Step.Seen
		}
		if running {
			a.printf("\nRunning for %s: %s\n", ago(since), what)
		} else {
			a.printf("\nInterrupted: %s. `custody replay` writes all that it had printed.\n", what)
		}
		for _, stream := range [...]string{record.Stdout, record.Stderr} {
			if err := a.printTail(u, stream); err != nil {
				return err
			}
		}
	}
	if shown > most {
		a.printf("\nand %d more units\n", shown-most)
	}
	return nil
}

func (a *app) printTail(u capture.Unfinished, stream string) error {
	const tailBytes, tailLines = 2000, 5
	file, err := u.Open(stream)
	if err != nil {
		return nil // it printed nothing, or has ended since
	}
	defer file.Close()
	tail, size, err := readTail(file, tailBytes)
	if err != nil {
		return fmt.Errorf("%s of %s: %w", stream, u.Unit.Owner.Unit, err)
	}
	lines := strings.FieldsFunc(tail, func(r rune) bool { return r == '\n' || r == '\r' })
	a.printf("  %s (%s) ends:\n", stream, byteSize(size))
	for _, line := range lines[max(len(lines)-tailLines, 0):] {
		a.printf("    %s\n", clipMiddle(line, 200))
	}
	return nil
}

func readTail(file fs.File, limit int64) (tail string, size int64, err error) {
	info, err := file.Stat()
	if err != nil {
		return "", 0, err
	}
	skip := max(info.Size()-limit, 0)
	if seeker, canSeek := file.(io.Seeker); canSeek {
		_, err = seeker.Seek(skip, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, file, skip)
	}
	if err != nil {
		return "", 0, err
	}
	data, err := io.ReadAll(io.LimitReader(file, limit))
	return string(data), info.Size(), err
}
