package report

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/oracle/record"
)

// A folder of outputs must not make the page as large as itself.
const (
	maxShownFiles     = 200
	maxShownFileBytes = 16 * maxTextBytes
)

// cutText is the start of a text, and the length of the whole.
type cutText struct {
	Cut    string `json:"cut"`
	Length int64  `json:"length"`
}

type shownFile struct {
	Path    string `json:"path"`
	Problem string `json:"problem,omitzero"`
	Data    any    `json:"data,omitzero"`
	Digest  string `json:"digest,omitzero"`
}

func recordOf(row *evidence.Row) (*shownRun, error) {
	const shownCallBytes = 32 << 20
	if err := row.LoadCalls(shownCallBytes); err != nil {
		return nil, err
	}
	r := &shownRun{
		ExitCode: row.ExitCode, Signal: row.Signal, Started: row.Started, CPUNS: row.CPUNS, PeakBytes: row.PeakBytes,
		Note: row.Note, Proposed: row.Proposed, Model: row.Model,
	}
	o := row.Observation()
	var errOut, errErr error
	r.Stdout, errOut = shownContent(o, record.Stdout, maxTextBytes)
	r.Stderr, errErr = shownContent(o, record.Stderr, maxTextBytes)
	err := errors.Join(errOut, errErr)
	room := int64(maxShownFileBytes)
	for _, file := range row.Files[:min(len(row.Files), maxShownFiles)] {
		shown := shownFile{Path: file.Path, Problem: file.Problem, Digest: file.Digest}
		if file.Problem == "" && err == nil {
			limit := min(room, maxTextBytes)
			shown.Data, err = shownContent(o, record.FilePrefix+file.Path, limit)
			room -= min(file.Size, limit)
		}
		r.Files = append(r.Files, shown)
	}
	if more := len(row.Files) - maxShownFiles; more > 0 {
		r.Files = append(r.Files, shownFile{Path: "…", Problem: fmt.Sprintf("%d more files, which custody replay writes", more)})
	}
	return r, err
}

// shownContent reads no more of a source than the page shows.
func shownContent(o *record.Observation, source string, limit int64) (any, error) {
	head, err := o.Head(source, limit)
	switch size := o.Size(source); {
	case errors.Is(err, record.ErrDigestOnly):
		return evidence.Excerpt(o, source, 0), nil
	case size > limit:
		return cutText{strings.ToValidUTF8(head, ""), size}, err
	}
	return record.Bytes(head), err
}

func gistOf(row *evidence.Row) string {
	start := func(stream string) string { return evidence.Excerpt(row.Observation(), stream, previewBytes) }
	return cmp.Or(start(record.Stdout), start(record.Stderr), row.Note)
}
