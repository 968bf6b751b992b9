// Package quiet says when a heavy audit should leave the machine to others.
// It is consulted while running, and nothing of it enters a plan or a verdict.
package quiet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // for machines with no zone files

	"github.com/custody/custody/transports/userfile"
)

// horizon is longer than any stretch of quiet that ends, even if a clock change removes its one gap for a week.
const horizon = 15 * 24 * time.Hour

// Windows is a weekly schedule.
type Windows []window

// window is a range of the wall clock, in minutes. One that ends before its start runs past midnight.
type window struct {
	zone       *time.Location
	start, end int
	// days are those on which it starts.
	days [7]bool
}

type entry struct {
	Zone string `toml:"zone"`
	// Start and End are times, with or without quotes.
	Start any      `toml:"start"`
	End   any      `toml:"end"`
	Days  []string `toml:"days"`
}

// Parse reads a file of [[window]] tables.
func Parse(file userfile.TOML) (windows Windows, err error) {
	var parsed struct {
		Window []entry `toml:"window"`
	}
	if err := file.Decode(&parsed); err != nil {
		return nil, err
	}
	for i, e := range parsed.Window {
		w, key, err := e.window()
		if err != nil {
			return nil, file.Errorf(fmt.Sprintf("window.%d.%s", i, key), "%s %w", key, err)
		}
		windows = append(windows, w)
	}
	return windows, nil
}

func (e entry) window() (w window, key string, err error) {
	if w.zone, err = time.LoadLocation(e.Zone); err != nil || e.Zone == "" {
		return w, "zone", fmt.Errorf("%q is unknown; write one like Europe/Berlin or UTC", e.Zone)
	}
	if w.start, err = minuteOfDay(e.Start); err != nil {
		return w, "start", err
	}
	if e.End == "24:00" {
		w.end = 24 * 60
	} else if w.end, err = minuteOfDay(e.End); err != nil {
		return w, "end", err
	}
	if w.start == w.end {
		return w, "end", errors.New(`is the same as start; a whole day runs from "00:00" to "24:00"`)
	}
	var names []string
	for day := range time.Weekday(7) {
		names, w.days[day] = append(names, strings.ToLower(day.String())), len(e.Days) == 0
	}
	for _, typed := range e.Days {
		day := slices.IndexFunc(names, func(name string) bool { return len(typed) >= 3 && strings.HasPrefix(name, strings.ToLower(typed)) })
		if day < 0 {
			return w, "days", fmt.Errorf(`holds %q; name each day, like ["mon", "thu"]`, typed)
		}
		w.days[day] = true
	}
	return w, "", nil
}

func minuteOfDay(value any) (int, error) {
	for _, layout := range []string{"15:04", "15:04:00"} {
		if t, err := time.Parse(layout, fmt.Sprint(value)); err == nil {
			return t.Hour()*60 + t.Minute(), nil
		}
	}
	return 0, errors.New(`must be a time on the 24-hour clock, like "22:30"`)
}

// holds goes by what the zone's clocks show, so a time that they skip is never quiet and one that they repeat is quiet twice.
func (w window) holds(t time.Time) bool {
	local := t.In(w.zone)
	minute, day := local.Hour()*60+local.Minute(), local.Weekday()
	if w.start < w.end {
		return w.days[day] && w.start <= minute && minute < w.end
	}
	return w.days[day] && w.start <= minute || w.days[(day+6)%7] && minute < w.end
}

// Until returns the first moment from now on that is in no window.
func (ws Windows) Until(now time.Time) (time.Time, error) {
	for t := now; t.Sub(now) < horizon; t = t.Truncate(time.Minute).Add(time.Minute) {
		if !slices.ContainsFunc(ws, func(w window) bool { return w.holds(t) }) {
			return t, nil
		}
	}
	return now, errors.New("the quiet windows cover the whole week; leave some time to run in")
}
