package query

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/transports/lazy"
)

// harnessSamples is what lm-evaluation-harness names the file that --log_samples writes: the task, and then the time.
var harnessSamples = lazy.Regexp(`^samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl$`)

// harnessLine is one document under one filter. Its scores stand beside these fields, each under its metric's name.
type harnessLine struct {
	ID      jsontext.Value `json:"doc_id"`
	Doc     jsontext.Value `json:"doc"`
	Filter  string         `json:"filter"`
	Metrics []string       `json:"metrics"`
	Rest    map[string]any `json:",embed"`
}

func readHarnessLog(file output, siblings []output, yield func(sample) error) error {
	name := harnessSamples().FindStringSubmatch(path.Base(file.path))
	row := sample{task: name[1], model: harnessModel(path.Dir(file.path), name[2], siblings), epoch: 1}
	return file.read(func(r io.Reader) error {
		return eachLine(r, func(number int, text []byte) error {
			var line harnessLine
			if err := unmarshalPython(text, &line); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
			row.id, row.metadata, row.transcript = idText(line.ID), string(line.Doc), line.transcript
			row.target, row.output = func() string { return asText(line.Rest["target"]) }, func() string { return asText(line.Rest["resps"]) }
			return eachScore(row, line.scores(), yield)
		})
	})
}

// scores has the names of the harness's own results, less the filter "none".
func (l *harnessLine) scores() map[string]any {
	filter := ""
	if l.Filter != "" && l.Filter != "none" {
		filter = "," + l.Filter
	}
	scores := map[string]any{}
	for name, value := range l.Rest {
		// Earlier versions do not list their metrics.
		_, isNumber := value.(float64)
		if slices.Contains(l.Metrics, name) || (l.Metrics == nil && isNumber && name != "target") {
			if name == "perplexity" {
				name = "log_likelihood" // which is what the harness logs under that name: higher is better
			}
			scores[name+filter] = value
		}
	}
	return scores
}

// harnessModel reads the model's name from the results of the same run, if they were kept.
func harnessModel(dir, time string, siblings []output) string {
	var results struct {
		Model string `json:"model_name"`
	}
	for _, file := range siblings {
		if path.Dir(file.path) == dir && strings.HasSuffix(file.path, "_"+time+".json") {
			_ = file.read(func(r io.Reader) error { return decodePython(r, &results) }) // the model is then NULL
		}
	}
	return results.Model
}
