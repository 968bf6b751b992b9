package query

import (
	"errors"
	"io"
	"path"
	"strings"

	"github.com/custody/custody/evidence/query/internal/engine"
)

// sample is one score of an evaluation. A sample that was never scored has one row, with no scorer.
type sample struct {
	file, task, model, id string
	taskArgs              string
	epoch                 int
	scorer                string
	score                 *float64
	metadata              string
	// target and output are worked out only for a query that reads them.
	target, output func() string
	// transcript is for pages. No query reads it.
	transcript func() []Turn
}

var sampleFields = []field[*sample]{
	text("file", func(s *sample) string { return s.file }),
	optionalText("task", func(s *sample) string { return s.task }),
	optionalText("model", func(s *sample) string { return s.model }),
	optionalText("sample", func(s *sample) string { return s.id }),
	integer("epoch", func(s *sample) int { return s.epoch }),
	optionalText("scorer", func(s *sample) string { return s.scorer }),
	{name: "score", sqlType: engine.Real, measured: true, set: func(c *engine.Cells, row int, s *sample) {
		if s.score != nil {
			c.SetFloat(row, *s.score)
		}
	}},
	optionalText("metadata", func(s *sample) string { return s.metadata }),
	optionalText("target", func(s *sample) string { return s.target() }),
	optionalText("output", func(s *sample) string { return s.output() }),
	optionalText("task_args", func(s *sample) string { return s.taskArgs }),
}

func (l *loader) addSamples(run int32, file output, siblings []output) error {
	yield := func(s sample) error {
		s.file = file.path
		l.samples.addOf(run, &s)
		return l.samples.check()
	}
	err := readSamples(file, siblings, yield)
	if _, isLimit := errors.AsType[*LimitError](err); err == nil || isLimit {
		return err
	}
	l.samples.addUnread(run, file, err)
	return nil
}

// readSamples yields nothing for a file that is no evaluation's log.
func readSamples(file output, siblings []output, yield func(sample) error) error {
	switch name := path.Base(file.path); {
	case harnessSamples().MatchString(name):
		return readHarnessLog(file, siblings, yield)
	case wasRetried(file, siblings):
		return nil
	case strings.HasSuffix(name, ".eval"):
		return file.read(func(r io.Reader) error { return readInspectArchive(r, yield) })
	case strings.HasSuffix(name, ".json"):
		return file.read(func(r io.Reader) error { return readInspectJSON(r, yield) })
	}
	return nil
}
