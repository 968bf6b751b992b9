package query

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/query/internal/engine"
	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// Load verifies each trial once, and keeps the tables and columns that the
// queries name. Verified and Run tell of a trial that does not verify.
func Load(trials []Evidence, queries ...Query) *DB {
	l := newLoader(demandOf(queries))
	for _, e := range trials {
		l.load(e)
	}
	l.nameTrials(trials)
	l.db.tables = l.tables()
	return l.db
}

// demand is what some queries may read.
type demand struct {
	names map[string]bool
	// whole holds the tables of a query that says *.
	whole       map[string]bool
	everyMetric bool
}

func demandOf(queries []Query) *demand {
	d := &demand{names: map[string]bool{}, whole: map[string]bool{}}
	for _, q := range queries {
		d.everyMetric = d.everyMetric || q.everyMetric
		mentions := engine.Mentions(q.SQL + "\n" + q.Where)
		for name := range mentions {
			d.names[name] = true
			d.names[engine.WithoutVariant(name)] = true
			d.whole[name] = d.whole[name] || mentions[engine.Star]
		}
	}
	return d
}

func (d *demand) of(tables ...string) func(column string) bool {
	whole := slices.ContainsFunc(tables, func(table string) bool { return d.whole[table] })
	return func(column string) bool {
		column = engine.Fold(column)
		_, bare, prefixed := strings.Cut(column, ".")
		return whole || d.names[column] || (prefixed && d.names[bare]) || (d.everyMetric && strings.HasPrefix(column, metricPrefix))
	}
}

// loader fills a DB.
type loader struct {
	db       *DB
	runs     *runFiller
	records  *filler[*outputRecord]
	samples  *filler[*sample]
	calls    *filler[*call]
	findings *filler[*audit.Finding]
	// wantsRequests says that a query reads the requests of calls, which have to be written out.
	wantsRequests bool

	// written holds the present trial's runs that have output files. Those are read once it has verified.
	written []writer
	// earlier holds its superseded attempts so far, by role and case. They come before the run that counts.
	earlier map[[2]string][]int32
}

// writer is a run with output files.
type writer struct {
	run   int32
	name  string
	files *record.Observation
}

func newLoader(d *demand) *loader {
	l := &loader{
		runs:     newRunFiller(d),
		records:  newFiller(d.names["records"], d.of("records"), recordFields),
		samples:  newFiller(d.names["samples"], d.of("samples"), sampleFields),
		calls:    newFiller(d.names["calls"], d.of("calls"), callFields),
		findings: newFiller(d.names["findings"], d.of("findings"), findingFields),
	}
	l.wantsRequests = d.of("calls")("request")
	l.db = &DB{attempts: l.runs.sheet, records: l.records.sheet, samples: l.samples.sheet, calls: l.calls.sheet, findings: l.findings.sheet}
	l.db.replaced = map[int32][]int32{}
	return l
}

func (db *DB) sheets() []*sheet {
	return []*sheet{db.attempts, db.records, db.samples, db.calls, db.findings}
}

func (l *loader) load(e Evidence) {
	t := &trial{name: e.Name}
	l.db.trials = append(l.db.trials, t)
	l.written, l.earlier = nil, map[[2]string][]int32{}
	brief := !l.runs.wantsStreams() && !l.records.wanted && !l.samples.wanted && !l.calls.wanted
	t.verified, t.err = e.Source.Replay(replay.Reader{Row: l.addRow, Brief: brief, Attempts: true})
	if limit, tooLarge := errors.AsType[*LimitError](t.err); tooLarge {
		t.err = limit // that is no fault of the trial's
	}
	if t.err == nil {
		t.err = l.addRest(t.verified.Result)
	}
	if t.err != nil {
		t.verified = nil
	}
	for _, s := range l.db.sheets() {
		s.ends = append(s.ends, s.length)
	}
}

func (l *loader) addRow(row *replay.Row) error {
	run := int32(l.runs.length)
	if err := l.runs.addRun(row); err != nil {
		return err
	}
	key := [2]string{row.Role, row.Case}
	if row.Superseded {
		l.db.superseded, l.earlier[key] = append(l.db.superseded, run), append(l.earlier[key], run)
		return nil
	}
	if earlier := l.earlier[key]; earlier != nil {
		l.db.replaced[run] = earlier
	}
	if l.calls.wanted {
		if err := l.addCalls(run, row); err != nil {
			return err
		}
	}
	o := row.Observation
	if o == nil {
		return nil
	}
	if len(o.Files) > 0 && (l.records.wanted || l.samples.wanted) {
		files := *o
		files.Stdout, files.Stderr, files.Model, files.Calls = "", "", nil, nil
		l.written = append(l.written, writer{run, row.Role + " on " + row.Case, &files})
	}
	if l.records.wanted {
		return l.addRecords(run, streamOf(row, record.Stdout), printedRecords)
	}
	return nil
}

// addRest adds what is known only once the trial has verified.
func (l *loader) addRest(result *replay.Result) error {
	l.runs.addColumnsOf(result)
	l.addFindings(result)
	for _, w := range l.written {
		files := filesOf(w)
		for _, file := range files {
			if err := l.addFile(w.run, file, files); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loader) addFile(run int32, file output, siblings []output) error {
	if read := recordReader(file.path); read != nil && l.records.wanted {
		if err := l.addRecords(run, file, read); err != nil {
			return err
		}
	}
	if l.samples.wanted {
		return l.addSamples(run, file, siblings)
	}
	return nil
}

// nameTrials gives a trial with no name the first that tells it from the others: its ID, its file's name, or its path.
func (l *loader) nameTrials(trials []Evidence) {
	id := func(i int) string {
		if verified := l.db.trials[i].verified; verified != nil {
			return verified.Trial.Header.Trial
		}
		return ""
	}
	file := func(i int) string { return strings.TrimSuffix(filepath.Base(trials[i].Source.Path), ".custody") }
	for _, candidate := range []func(int) string{id, file} {
		count := map[string]int{}
		for i, t := range l.db.trials {
			count[cmp.Or(t.name, candidate(i))]++
		}
		for i, t := range l.db.trials {
			if t.name == "" && count[candidate(i)] == 1 {
				t.name = candidate(i)
			}
		}
	}
	for i, t := range l.db.trials {
		t.name = cmp.Or(t.name, trials[i].Source.Path)
	}
}
