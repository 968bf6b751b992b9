package query

import (
	"archive/zip"
	"bufio"
	"cmp"
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"

	"github.com/custody/custody/transports/lazy"
)

// inspectLog is what the table needs of a log in Inspect's JSON format, or of an archive's header.
type inspectLog struct {
	Eval struct {
		Task  string         `json:"task"`
		Model string         `json:"model"`
		Args  jsontext.Value `json:"task_args"`
	} `json:"eval"`
	Samples []inspectSample `json:"samples"`
}

type inspectSample struct {
	ID       jsontext.Value `json:"id"`
	Epoch    int            `json:"epoch"`
	Metadata jsontext.Value `json:"metadata"`
	Scores   map[string]struct {
		Value       any `json:"value"`
		Answer      any `json:"answer"`
		Explanation any `json:"explanation"`
	} `json:"scores"`
	Messages jsontext.Value `json:"messages"`
	Target   any            `json:"target"`
	Error    any            `json:"error"`
	Output   struct {
		Completion string `json:"completion"`
	} `json:"output"`
}

// decodePython reads one value of what Python's json module writes.
func decodePython(r io.Reader, into any) error {
	text, err := readValue(r)
	if err != nil {
		return err
	}
	return unmarshalPython(text, into)
}

func unmarshalPython(text []byte, into any) error {
	if json.Unmarshal(text, into, lenient) == nil {
		return nil
	}
	return json.Unmarshal(strictJSON(text), into, lenient)
}

// inspectName is what Inspect names a log: the time, and then the task with its ID.
var inspectName = lazy.Regexp(`^\d{4}-\d\d-\d\dT[\d+-]+(_.+_[A-Za-z0-9]{22}\.(?:eval|json))$`)

// wasRetried reports whether a later log has the same task ID. A retry copies the finished samples, which would count twice.
func wasRetried(file output, siblings []output) bool {
	name := inspectName().FindStringSubmatch(path.Base(file.path))
	return name != nil && slices.ContainsFunc(siblings, func(other output) bool {
		return strings.HasSuffix(other.path, name[1]) && other.path > file.path && path.Dir(other.path) == path.Dir(file.path)
	})
}

// inspectStart is how Inspect begins a log, and how one is told from any other JSON.
var inspectStart = lazy.Regexp(`^\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":`)

func readInspectJSON(r io.Reader, yield func(sample) error) error {
	buffered := bufio.NewReader(r)
	if start, _ := buffered.Peek(200); !inspectStart().Match(start) {
		return nil
	}
	var log inspectLog
	if err := decodePython(buffered, &log); err != nil {
		return err
	}
	return log.each(yield)
}

// maxUnpacked bounds all the samples of one archive, which could otherwise unpack to any size.
const maxUnpacked = 16 << 30

func readInspectArchive(r io.Reader, yield func(sample) error) error {
	buffered := bufio.NewReader(r)
	if start, _ := buffered.Peek(2); string(start) != "PK" {
		return nil // other programs also name files .eval
	}
	// An archive is read from its end, and an agent's can be larger than memory.
	packed, err := os.CreateTemp("", "custody-eval-")
	if err != nil {
		return err
	}
	defer os.Remove(packed.Name())
	defer packed.Close()
	size, err := io.Copy(packed, buffered)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(packed, size)
	if err != nil {
		return err
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	members, unpacked := map[string]*zip.File{}, uint64(0)
	for _, member := range archive.File {
		members[member.Name] = member // Inspect appends, so the last of a name counts
		unpacked += min(member.UncompressedSize64, maxUnpacked+1)
	}
	// A log has its header once the evaluation has ended.
	header := cmp.Or(members["header.json"], members["_journal/start.json"])
	switch {
	case header == nil:
		return errors.New("it is no Inspect log, since it has no header.json")
	case unpacked > maxUnpacked:
		return errors.New("it unpacks to more than 16 GiB")
	}
	var log inspectLog
	if err := decodeMember(header, &log); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !strings.HasPrefix(name, "samples/") || !strings.HasSuffix(name, ".json") {
			continue
		}
		log.Samples = make([]inspectSample, 1)
		if err := decodeMember(members[name], &log.Samples[0]); err != nil {
			return err
		}
		if err := log.each(yield); err != nil {
			return err
		}
	}
	return nil
}

func decodeMember(member *zip.File, into any) error {
	return output{open: member.Open}.read(func(r io.Reader) error { return decodePython(r, into) })
}

func (log *inspectLog) each(yield func(sample) error) error {
	args := log.Eval.Args.Clone()
	_ = args.Compact(lenient) // it fails only where the log has none
	for _, s := range log.Samples {
		row := sample{task: log.Eval.Task, model: log.Eval.Model, id: idText(s.ID), epoch: s.Epoch, metadata: string(s.Metadata), transcript: s.transcript}
		row.taskArgs = string(args)
		row.target, row.output = func() string { return asText(s.Target) }, func() string { return s.Output.Completion }
		values := map[string]any{}
		for scorer, score := range s.Scores {
			parts, hasParts := score.Value.(map[string]any)
			for part, value := range parts {
				values[scorer+"."+part] = value
			}
			if !hasParts {
				values[scorer] = score.Value
			}
		}
		if err := eachScore(row, values, yield); err != nil {
			return err
		}
	}
	return nil
}

// asText is a string as it is, also where that is all a list holds, and any other value as JSON.
func asText(value any) string {
	if list, isList := value.([]any); isList && len(list) == 1 {
		return asText(list[0])
	}
	if text, isText := value.(string); isText || value == nil {
		return text
	}
	encoded, _ := json.Marshal(value, lenient, json.Deterministic(true)) // it was read from JSON
	return string(encoded)
}

// idText is an ID, which is a string or a number.
func idText(id jsontext.Value) string {
	if text, err := jsontext.AppendUnquote(nil, id); err == nil {
		return string(text)
	}
	return string(id)
}

// eachScore yields a row for each scorer, or one with none.
func eachScore(row sample, values map[string]any, yield func(sample) error) error {
	if len(values) == 0 {
		return yield(row)
	}
	for _, scorer := range slices.Sorted(maps.Keys(values)) {
		row.scorer, row.score = scorer, scoreOf(values[scorer])
		if err := yield(row); err != nil {
			return err
		}
	}
	return nil
}

var (
	grades  = map[string]float64{"C": 1, "P": 0.5, "I": 0, "N": 0}
	answers = map[string]float64{"yes": 1, "true": 1, "no": 0, "false": 0}
)

// scoreOf follows Inspect, except that what it cannot read is nil rather than 0.
func scoreOf(value any) *float64 {
	switch v := value.(type) {
	case float64:
		return &v
	case bool:
		return new(answers[strconv.FormatBool(v)])
	case string:
		if score, known := grades[v]; known {
			return &score
		}
		if score, known := answers[strings.ToLower(v)]; known {
			return &score
		}
		if score, err := strconv.ParseFloat(v, 64); err == nil && !math.IsNaN(score) && !math.IsInf(score, 0) {
			return &score
		}
	}
	return nil
}
