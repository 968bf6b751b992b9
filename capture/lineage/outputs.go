package lineage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// FromFailedRuns is the label of a plan that takes all the outputs of a trial in which some runs did not pass.
const FromFailedRuns = "from-failed-runs"

// ErrFailedRun says that a selection would take outputs of a run that did not pass.
var ErrFailedRun = errors.New("failed")

// outputs is what a trial's rows left, without the content.
type outputs struct {
	files []record.Entry
	// digestOnly holds the paths of what was not kept.
	digestOnly []string
	failed     []failure
}

type failure struct{ folder, status string }

func (o *outputs) add(row *replay.Row) error {
	if row.Observation != nil && row.Status != "passed" {
		o.failed = append(o.failed, failure{runFolder(row.Role, row.Case), row.Status})
	}
	for source, name := range LayOut(row.Role, row.Case, row.Observation) {
		if entry, kept := describe(row.Observation, source, name); kept {
			o.files = append(o.files, entry)
		} else {
			o.digestOnly = append(o.digestOnly, name)
		}
	}
	return nil
}

// describe reads no blob: verification has checked each against its digest and size.
func describe(o *record.Observation, source, name string) (_ record.Entry, kept bool) {
	text, blob, _ := o.Locate(source) // LayOut gave the source
	if blob == nil {
		return entryOf(name, []byte(text)), true
	}
	return record.Entry{Path: record.Bytes(name), Digest: ledger.Digest(blob.Digest), Size: blob.Size}, !blob.DigestOnly
}

func entryOf(name string, data []byte) record.Entry {
	return record.Entry{Path: record.Bytes(name), Digest: ledger.Sum(data), Size: int64(len(data))}
}

// Selection is what a plan takes from an upstream trial.
type Selection struct {
	Trial    ledger.Reference `json:"trial"`
	From     record.From      `json:"from"`
	Manifest record.Manifest  `json:"manifest"`
	// Labels are those that the plan must carry.
	Labels []string `json:"labels"`
	// Failed counts the runs behind it that did not pass, and DigestOnly the files that it
	// lacks since they were not kept. Both are 0 unless all the outputs were selected.
	Failed     int `json:"failed"`
	DigestOnly int `json:"digest_only"`
}

// CleanSelect returns the form that a plan stores of a path among a trial's outputs.
func CleanSelect(name string) (string, error) {
	clean := path.Clean(name)
	if !fs.ValidPath(clean) {
		return "", fmt.Errorf("select: %q is not a path among the outputs, like ROLE/CASE", name)
	}
	return clean, nil
}

// choose takes a folder or a file of the trial's outputs, or all of them for ".".
func (t *Trial) choose(name string) (*Selection, error) {
	if id := t.Trial.Header.Trial; t.Trial.Status() != ledger.StatusComplete {
		return nil, &IncompleteError{id, t.Trial.Status()}
	}
	s := &Selection{
		Trial: t.Trial.Reference(), From: record.From{Recipe: t.Plan.Recipe, Select: name},
		Labels: slices.Clone(t.Summary.Labels), Failed: len(t.outputs.failed), DigestOnly: len(t.outputs.digestOnly),
	}
	if name != "." {
		if err := t.outputs.checkWhole(name); err != nil {
			return nil, fmt.Errorf("trial %s: %w", s.Trial.Trial, err)
		}
		s.Failed, s.DigestOnly = 0, 0
	}
	if s.Failed > 0 {
		s.Labels = append(s.Labels, FromFailedRuns)
	}
	for _, entry := range t.outputs.files {
		if inside, selected := beneath(string(entry.Path), name); selected {
			entry.Path = record.Bytes(inside)
			s.Manifest = append(s.Manifest, entry)
		}
	}
	if len(s.Manifest) == 0 {
		return nil, fmt.Errorf("trial %s: %w", s.Trial.Trial, t.outputs.noSuch(name))
	}
	return s, nil
}

// beneath returns a path as seen from the folder or file top.
func beneath(name, top string) (inside string, found bool) {
	switch top {
	case ".":
		return name, true
	case name:
		return ".", true
	}
	return strings.CutPrefix(name, top+"/")
}

// checkWhole refuses a path that lacks something which a passing run would have left.
func (o *outputs) checkWhole(name string) error {
	for _, run := range o.failed {
		_, holds := beneath(run.folder, name)
		if _, within := beneath(name, run.folder); holds || within {
			return fmt.Errorf("select %q takes outputs of the run %s, which %w (%s)", name, run.folder, ErrFailedRun, run.status)
		}
	}
	for _, file := range o.digestOnly {
		if _, holds := beneath(file, name); holds {
			return fmt.Errorf("select %q holds %q, and %w", name, file, record.ErrDigestOnly)
		}
	}
	return nil
}

func (o *outputs) noSuch(name string) error {
	const most = 5
	if len(o.files) == 0 {
		return errors.New("it kept no output file; a case names those that it keeps in `outputs`")
	}
	var folders []string
	for _, entry := range o.files {
		if dir := path.Dir(string(entry.Path)); len(folders) < most && !slices.Contains(folders, dir) {
			folders = append(folders, dir)
		}
	}
	return fmt.Errorf("select %q is not among its outputs, which are in folders such as %q", name, folders)
}

// IncompleteError says that a trial cannot be an upstream, since it is open or incomplete.
type IncompleteError struct{ Trial, Status string }

func (e *IncompleteError) Error() string {
	advice := "`custody run --continue-from %s` observes the rest in a new trial"
	if e.Status == ledger.StatusOpen {
		advice = "`custody run --trial %s` finishes it"
	}
	return fmt.Sprintf("trial %s is %s, and only a complete trial gives inputs; %s", e.Trial, e.Status, fmt.Sprintf(advice, e.Trial))
}

// stage calls use, which needs the selection's files in the cache. If they are not there, it deposits them and calls it again.
func (t *Trial) stage(s *Selection, cache string, use func() error) error {
	if err := use(); !errors.Is(err, capture.ErrNotCached) {
		return err
	}
	err := capture.Deposit(cache, func(put func(record.Entry, func() (io.ReadCloser, error)) error) error {
		take := func(name string, open func() (io.ReadCloser, error)) error {
			inside, selected := beneath(name, s.From.Select)
			if entry, listed := capture.FindEntry(s.Manifest, inside); selected && listed {
				return put(entry, open)
			}
			return nil
		}
		for name, data := range t.Outputs {
			if err := take(name, capture.DataFile(name, data).Open); err != nil {
				return err
			}
		}
		_, err := replay.Verify(t.Trial, t.workflow, replay.Reader{Row: func(row *replay.Row) error {
			for source, name := range LayOut(row.Role, row.Case, row.Observation) {
				if err := take(name, func() (io.ReadCloser, error) { return row.Observation.Open(source) }); err != nil {
					return err
				}
			}
			return nil
		}})
		return err
	})
	if err != nil {
		return err
	}
	return use()
}

// AddTo makes the selection a draft's input. Its files must be in the cache.
func (s *Selection) AddTo(draft *capture.Draft, name string, about record.Input) error {
	about.From = s.From
	if err := draft.AddStaged(name, s.Manifest, about); err != nil {
		return err
	}
	if draft.Upstream == nil {
		draft.Upstream = map[string]ledger.Reference{}
	}
	draft.Upstream[name] = s.Trial
	draft.Plan.Labels = append(draft.Plan.Labels, s.Labels...)
	return nil
}
