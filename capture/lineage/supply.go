package lineage

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/userfile"
)

// Supplier gives plans the outputs of trials. It remembers in the cache what it has verified,
// so that a trial whose files are all unchanged is not read again.
type Supplier struct {
	tracer
	ledger       *ledger.Ledger
	cache        string
	fingerprints map[string]ledger.Digest
}

// NewSupplier serves the plans of a ledger, which gets a copy of each upstream trial from elsewhere.
func NewSupplier(workflow replay.Workflow, home *ledger.Ledger, cache string) *Supplier {
	return &Supplier{newTracer(workflow), home, cache, map[string]ledger.Digest{}}
}

// memo is a selection, with the folders and bundles that were verified for it.
type memo struct {
	Selection    *Selection               `json:"selection"`
	Fingerprints map[string]ledger.Digest `json:"fingerprints"`
}

// Supply selects outputs of the trial at path, and calls add when their files are in the cache.
func (s *Supplier) Supply(path, selected string, add func(*Selection) error) (*Selection, error) {
	path, errPath := filepath.Abs(path)
	home, errHome := filepath.Abs(s.ledger.Dir())
	if err := errors.Join(errPath, errHome); err != nil {
		return nil, err
	}
	key := ledger.Sum(fmt.Appendf(nil, "%q %q %q %q", capture.Version(), home, path, selected))
	file := filepath.Join(s.cache, "upstream", key.Encoded())
	if known := s.recall(file, path); known != nil {
		if err := add(known); !errors.Is(err, capture.ErrNotCached) {
			return known, err
		}
	}
	// Taken first, so that a change while the trial is being read spoils the memo.
	s.fingerprint(path)
	t, err := s.verify(path, s.ledger)
	if err != nil {
		return nil, err
	}
	selection, err := t.choose(selected)
	if err != nil {
		return nil, err
	}
	all := append(t.Ancestors(), t)
	if err := t.stage(selection, s.cache, func() error { return add(selection) }); err != nil {
		return nil, err
	}
	if err := Keep(s.ledger, all); err != nil {
		return nil, err
	}
	s.remember(file, path, selection, all)
	return selection, nil
}

func (s *Supplier) recall(file, path string) *Selection {
	var m memo
	data, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(data, &m) != nil || m.Selection == nil {
		return nil
	}
	for place, want := range m.Fingerprints {
		if want == "" || s.fingerprint(place) != want {
			return nil
		}
	}
	if _, err := s.checkJournal(path, m.Selection.Trial); err != nil {
		return nil
	}
	return m.Selection
}

// remember may fail in silence, which costs only time.
func (s *Supplier) remember(file, path string, selection *Selection, verified []*Trial) {
	m := memo{selection, map[string]ledger.Digest{path: s.fingerprint(path)}}
	for _, t := range verified {
		held, _ := Locate(s.ledger, t.Trial.Reference())
		if absolute, err := filepath.Abs(held); held != "" && err == nil {
			m.Fingerprints[absolute] = s.fingerprint(absolute)
		}
	}
	if os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		_ = userfile.Replace(file, func(w io.Writer) error { return json.MarshalWrite(w, m) })
	}
}

// fingerprint stands for the content of a folder or a file. It is "" if that cannot be read.
func (s *Supplier) fingerprint(path string) ledger.Digest {
	if sum := s.fingerprints[path]; sum != "" {
		return sum
	}
	files, err := capture.ListFiles(path)
	if err != nil {
		return ""
	}
	manifest, err := capture.Hash(files, s.cache)
	if err != nil {
		return ""
	}
	var text []byte
	for _, entry := range manifest {
		text = append(text, string(entry.Path)+"\x00"+string(entry.Digest)+"\x00"...)
	}
	s.fingerprints[path] = ledger.Sum(text)
	return s.fingerprints[path]
}
