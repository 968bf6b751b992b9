package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/capture/calls"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// maxShownFiles keeps a folder of outputs from making the page as large as itself.
const maxShownFiles = 200

// describeRun gives what an opened run shows: first why it failed, and then all that it printed and wrote.
func (f *filler) describeRun(row *replay.Row) (blocks []block, err error) {
	if blocked, never := row.Detail.(replay.Blocked); never && blocked.Step != nil {
		step := blocked.Step
		streams, err := f.describeStreams(step, nil)
		return append([]block{note("warn", fmt.Sprintf("It never started: %s %s failed.", step.Kind, step.Name))}, streams...), err
	}
	wanted, err := expectationOf(row.Expected)
	if err != nil {
		return nil, err
	}
	o := row.Observation
	if o != nil && o.Note != "" {
		blocks = append(blocks, note("plain", o.Note))
	}
	if record.Executed(o) {
		shown, err := f.describeOutput(row, wanted)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, shown...)
	}
	if facts := wanted.facts(); len(facts) > 0 {
		blocks = append(blocks, block{Kind: factsBlock, Title: "Expected", Facts: facts})
	}
	detail, err := recode[map[string]any](row.Detail)
	if facts := flatten("", detail); len(facts) > 0 {
		blocks = append(blocks, block{Kind: factsBlock, Facts: facts})
	}
	return blocks, err
}

func (f *filler) describeOutput(row *replay.Row, wanted expectation) (blocks []block, err error) {
	o := row.Observation
	// titles holds the streams that are shown under another title, or not again.
	titles := map[string]string{}
	for _, c := range wanted.texts() {
		if row.Status == check.Passed {
			titles[c.Of] = c.Of + ", as expected"
		}
		if row.Status == check.Passed || row.Broken { // what a limit cut short was never compared
			continue
		}
		difference, err := f.describeDifference(o, c)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, difference...)
		if len(difference) > 0 && int64(difference[0].Blocks[1].Text.size()) >= o.Size(c.Of) {
			titles[c.Of] = ""
		}
	}
	streams, errStreams := f.describeStreams(o, titles)
	files, errFiles := f.describeFiles(o)
	asked, errCalls := describeCalls(calls.Of(o))
	return slices.Concat(blocks, streams, files, asked), errors.Join(errStreams, errFiles, errCalls)
}

func (f *filler) describeStreams(o *record.Observation, titles map[string]string) (blocks []block, _ error) {
	for _, stream := range []string{record.Stdout, record.Stderr} {
		title, retitled := titles[stream]
		if o.Size(stream) == 0 || (retitled && title == "") {
			continue
		}
		b, err := f.describeSource(o, stream)
		if err != nil {
			return nil, err
		}
		if retitled && b.Kind == textBlock {
			b.Title = title
		}
		blocks = append(blocks, b)
	}
	if o.Size(record.Stdout)+o.Size(record.Stderr) == 0 {
		blocks = []block{{Kind: proseBlock, Title: "It printed nothing."}}
	}
	return blocks, nil
}

func (f *filler) describeFiles(o *record.Observation) (blocks []block, _ error) {
	for _, file := range o.Files[:min(len(o.Files), maxShownFiles)] {
		if file.Problem != "" {
			blocks = append(blocks, note("warn", "File "+file.Path+": "+file.Problem))
			continue
		}
		b, err := f.describeSource(o, record.FilePrefix+file.Path)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, b)
	}
	if more := len(o.Files) - maxShownFiles; more > 0 {
		blocks = append(blocks, note("plain", counted(more, "more file")+", which custody replay writes."))
	}
	return blocks, nil
}

// describeSource shows a stream or a file: as an image, as its start and its end, or by name alone.
func (f *filler) describeSource(o *record.Observation, source string) (block, error) {
	title, size := sourceTitle(source), o.Size(source)
	head, err := o.Head(source, shownBytes)
	if errors.Is(err, record.ErrDigestOnly) {
		return note("plain", title+" "+evidence.Excerpt(o, source, 0)), nil
	} else if err != nil {
		return block{}, err
	}
	if file := o.File(source); file != nil {
		if mediaType := imageType(file.Path, head); mediaType != "" {
			return f.describeImage(o, source, mediaType)
		}
		if strings.ContainsRune(head, 0) {
			return note("plain", fmt.Sprintf("%s is binary, of %s. custody replay writes it.", title, byteSize(size))), nil
		}
	}
	if size <= shownBytes {
		return block{Kind: textBlock, Title: title, Text: textOf(head)}, nil
	}
	// What comes just before the end is searched too, since a secret may begin there.
	end, err := readEnd(o, source, shownBytes/2)
	f.guard.check(placeOf(o, source), end)
	shown := text{Head: startOf(head, shownBytes-shownBytes/tailShare), Tail: endOf(end, shownBytes/tailShare)}
	shown.Gap = size - int64(shown.size())
	return block{Kind: textBlock, Title: title, Text: shown.spelled()}, err
}

func sourceTitle(source string) string {
	if name, isFile := strings.CutPrefix(source, record.FilePrefix); isFile {
		return "File " + name
	}
	return source
}

// placeOf is the name by which --allow-secret knows a source.
func placeOf(o *record.Observation, source string) string {
	return path.Join(o.Role, o.Name, strings.TrimPrefix(source, record.FilePrefix))
}

func readEnd(o *record.Observation, source string, most int64) (string, error) {
	content, err := o.Open(source)
	if err != nil {
		return "", err
	}
	defer content.Close()
	if _, err := io.CopyN(io.Discard, content, max(o.Size(source)-most, 0)); err != nil {
		return "", err
	}
	end, err := io.ReadAll(content)
	return string(end), err
}

// imageType is "" for what is no image. An SVG is safe to show, since as an image it runs no script and loads nothing.
func imageType(name, head string) string {
	if strings.EqualFold(path.Ext(name), ".svg") && strings.Contains(head, "<svg") {
		return "image/svg+xml"
	}
	mediaType := http.DetectContentType([]byte(startOf(head, 512)))
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType) {
		return mediaType
	}
	return ""
}

func (f *filler) describeImage(o *record.Observation, source, mediaType string) (block, error) {
	title, size := sourceTitle(source), o.Size(source)
	number, err := f.details.image(o.File(source), size, mediaType, func() (string, error) {
		data, err := o.Head(source, size)
		f.guard.check(placeOf(o, source), data)
		return data, err
	})
	if number == 0 {
		return note("plain", fmt.Sprintf("%s is an image of %s, for which this page has no room. custody replay writes it.", title, byteSize(size))), err
	}
	return block{Kind: imageBlock, Title: title, Image: number}, err
}

// describeCalls shows a program's first calls to a model, as many as a row has room for. The log may be nil.
func describeCalls(log *calls.Log) (blocks []block, _ error) {
	if log == nil {
		return nil, nil
	}
	model, omitted, err := log.Load(textsInRow * shownBytes)
	if err != nil {
		return nil, err
	}
	if omitted > 0 {
		blocks = []block{note("plain", fmt.Sprintf("The last %s of its %s are not on this page. custody query reads them all, in the table calls.",
			number(omitted), counted(len(model.Calls)+omitted, "model call")))}
	}
	for i, call := range model.Calls {
		title := fmt.Sprintf("Model call %d: %s %s, %s", i+1, call.Method, call.Path, cmp.Or(call.Problem, fmt.Sprint(call.Status)))
		blocks = append(blocks, block{Kind: foldBlock, Title: title, Blocks: []block{
			{Kind: textBlock, Title: "Request", Text: textOf(string(call.Request))},
			{Kind: textBlock, Title: "Reply", Tone: "info", Text: textOf(string(call.Body))},
		}})
	}
	return blocks, nil
}
