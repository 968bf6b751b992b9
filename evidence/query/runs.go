package query

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/evidence/query/internal/engine"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

const (
	metricPrefix = "metric."
	tagPrefix    = "tag."
)

// runKey tells one run of a trial from another. The tables of what runs wrote and asked repeat it.
var runKey = []string{"role", "case_name", "repetition"}

var runFields = []field[*replay.Row]{
	text("role", func(r *replay.Row) string { return r.Role }),
	text("case_name", func(r *replay.Row) string { return r.Name }),
	integer("repetition", func(r *replay.Row) int { return r.Repetition }),
	integer("attempt", func(r *replay.Row) int { return r.Attempt }),
	flag("superseded", func(r *replay.Row) bool { return r.Superseded }),
	text("status", func(r *replay.Row) string { return r.Status }),
	text("reason", func(r *replay.Row) string { return r.Reason }),
	text("class", func(r *replay.Row) string { return r.Class }),
	flag("passed", func(r *replay.Row) bool { return r.Status == check.Passed }),
	flag("broken", func(r *replay.Row) bool { return r.Broken }),
	optionalInteger("exit_code", func(r *replay.Row) *int64 { return observed(r).ExitCode }),
	optionalInteger("signal", func(r *replay.Row) *int64 { return observed(r).Signal }),
	measured(seconds("wall_s", func(r *replay.Row) *int64 { return observed(r).ElapsedNS })),
	measured(seconds("cpu_s", func(r *replay.Row) *int64 { return observed(r).CPUNS })),
	measured(optionalInteger("peak_bytes", func(r *replay.Row) *int64 { return observed(r).PeakBytes })),
	seconds("limit_s", func(r *replay.Row) *int64 {
		if r.LimitNS == 0 {
			return nil
		}
		return &r.LimitNS
	}),
	{name: "started", sqlType: engine.Text, set: func(c *engine.Cells, row int, r *replay.Row) {
		if started := observed(r).Started; started != nil {
			c.SetText(row, *started)
		}
	}},
	text("unreadable", func(r *replay.Row) string { return strings.Join(r.Unreadable, ",") }),
	stream(record.Stdout),
	stream(record.Stderr),
}

var nothingObserved record.Observation

func observed(r *replay.Row) *record.Observation {
	if r.Observation == nil {
		return &nothingObserved
	}
	return r.Observation
}

func seconds(name string, nanoseconds func(*replay.Row) *int64) field[*replay.Row] {
	return field[*replay.Row]{name: name, sqlType: engine.Real, set: func(c *engine.Cells, row int, r *replay.Row) {
		if ns := nanoseconds(r); ns != nil {
			c.SetFloat(row, float64(*ns)/1e9)
		}
	}}
}

// stream leaves a long one in its blob until a query reads it.
func stream(name string) field[*replay.Row] {
	return field[*replay.Row]{name: name, sqlType: engine.Text, set: func(c *engine.Cells, row int, r *replay.Row) {
		if !record.Executed(r.Observation) {
			return
		}
		if text, blob, _ := r.Observation.Locate(name); blob == nil {
			c.SetText(row, string(text))
		} else {
			c.SetDeferred(row, streamOf(r, name).text)
		}
	}}
}

// runFiller adds runs, and a column for each tag and metric that it meets.
type runFiller struct {
	*filler[*replay.Row]
	wants         func(column string) bool
	tags, metrics map[string]*column
	// ownTags says that the tags are a kind's own, not the author's, and so need no prefix.
	ownTags map[string]bool
	// newTags are those that the present trial has.
	newTags map[string]bool
}

func newRunFiller(d *demand) *runFiller {
	wants := d.of("runs", "attempts")
	lent := d.of("records", "samples", "calls")
	withKey := func(name string) bool { return wants(name) || (slices.Contains(runKey, name) && lent(name)) }
	return &runFiller{
		filler: newFiller(true, withKey, runFields), wants: wants,
		tags: map[string]*column{}, metrics: map[string]*column{}, ownTags: map[string]bool{}, newTags: map[string]bool{},
	}
}

func (f *runFiller) wantsStreams() bool { return f.wants("stdout") || f.wants("stderr") }

func (f *runFiller) addRun(r *replay.Row) error {
	for name, value := range r.Tags {
		f.newTags[name] = true
		if cells := f.extra(f.tags, tagPrefix, name, engine.Text).Cells; cells != nil {
			cells.SetText(f.length, value)
		}
	}
	for name, value := range r.Values {
		if cells := f.extra(f.metrics, metricPrefix, name, engine.Real).Cells; cells != nil {
			setMetric(cells, f.length, value)
		}
	}
	f.add(r)
	if f.length%1024 == 0 || len(observed(r).Stdout)+len(observed(r).Stderr) > 1024 {
		return f.check()
	}
	return nil
}

// extra returns the column of a tag or a metric, which it adds if it is new.
func (f *runFiller) extra(known map[string]*column, prefix, name, sqlType string) *column {
	if c := known[name]; c != nil {
		return c
	}
	c := &column{engine.Column{Name: prefix + name, Type: sqlType}, prefix == metricPrefix}
	if f.wants(c.Name) {
		c.Cells = new(engine.Cells)
	}
	known[name], f.columns = c, append(f.columns, c)
	return c
}

// addColumnsOf adds the metrics that no run printed, and notes whose the trial's tags were.
func (f *runFiller) addColumnsOf(result *replay.Result) {
	for _, name := range result.Measures {
		f.extra(f.metrics, metricPrefix, name, engine.Real)
	}
	for name := range f.newTags {
		f.ownTags[tagPrefix+name] = f.ownTags[tagPrefix+name] || oracle.KindOf(result.Plan).GroupNoun != ""
	}
	clear(f.newTags)
}

// setMetric stores a float even for a whole number, so that dividing two metrics never rounds.
func setMetric(cells *engine.Cells, row int, value record.Number) {
	x, err := strconv.ParseFloat(string(value), 64)
	if err != nil {
		return // it is beyond the range of floats
	}
	if math.Abs(x) >= 1<<53 {
		if n, err := strconv.ParseInt(string(value), 10, 64); err == nil {
			cells.SetInt(row, n)
			return
		}
	}
	cells.SetFloat(row, x)
}
