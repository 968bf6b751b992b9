package report

import (
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/phrase"
)

// addSamples adds the samples of the evaluation logs that a run wrote. The blocks, for the run, say which could not be read.
func (f *filler) addSamples(row *replay.Row) (_ []block, err error) {
	unread := query.EachSample(row, func(s query.Sample) { err = errors.Join(err, f.addSample(row, s)) })
	if unread != nil {
		return []block{note("warn", "Samples are left out: "+unread.Error())}, err
	}
	return nil, err
}

func (f *filler) addSample(row *replay.Row, sample query.Sample) error {
	if f.samples == nil {
		f.samples = f.addSheet(&sheet{
			Name: f.runs.Name + " samples", Title: f.runs.Name + ": samples", Noun: "sample", RowNoun: "score",
			Line: lineKey, Side: sideKey, Badge: outcomeKey, Measure: "score", table: "samples",
		})
	}
	s, outcome := f.samples, scoreOutcome(sample.Score)
	f.setRun(s, row)
	line := phrase.Join(" · ", sample.Task, sample.ID)
	if slices.ContainsFunc(f.group.trials, func(t Trial) bool { return t.Summary.Metrics["cases"] != "1" }) {
		line = row.Name + " · " + line // each case may number its samples from the start
	}
	s.set(lineKey, line)
	s.set(sideKey, phrase.Join(" ", f.sideOf(f.trial.Name, row.Role), sample.Model))
	s.set(outcomeKey, outcome)
	s.set("file", sample.File)
	s.set("task", sample.Task)
	s.set("task_args", sample.TaskArgs)
	s.set("model", sample.Model)
	s.set("sample", sample.ID)
	s.set("epoch", strconv.Itoa(sample.Epoch))
	s.set("scorer", sample.Scorer)
	if sample.Score != nil {
		s.setNumber("score", *sample.Score)
	}
	s.endRow(rankOf(outcome))

	f.guard.check(path.Join(row.Role, row.Name, sample.File), sample.TaskArgs)

	var turns []block
	for _, turn := range sample.Transcript {
		if f.opts.RowsOnly {
			break
		}
		shown := textOf(turn.Text)
		f.guard.check(path.Join(row.Role, row.Name, sample.File), shown.Head+"\n"+shown.Tail)
		turns = append(turns, block{Kind: textBlock, Title: turn.Speaker, Tone: speakerTone(turn.Speaker), Text: shown})
	}
	return f.details.add(&s.open, nil, content{Urgent: outcome != scoredOne, Blocks: turns})
}

func scoreOutcome(score *float64) string {
	switch {
	case score == nil:
		return unscored
	case *score == 0:
		return scoredZero
	case *score == 1:
		return scoredOne
	}
	return scoredOther
}

// speakerTone sets the model's own words off from what it was told.
func speakerTone(speaker string) string {
	if strings.HasPrefix(speaker, "assistant") || speaker == "reply" {
		return "info"
	}
	return ""
}
