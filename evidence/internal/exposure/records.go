package exposure

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/secrets"
)

// searchRecords covers every unit's packet and blobs, so builds, warm-ups and superseded runs too.
func (s *search) searchRecords() {
	trial := s.Trial.Trial
	for _, unit := range trial.Units() {
		s.group.Go(func() error { return s.searchUnit(unit) })
	}
}

func (s *search) searchUnit(unit *ledger.Unit) error {
	place := "units/" + replay.BaseName(unit.Owner.Unit)
	if unit.Packet == nil {
		return s.searchPrinted(place, unit)
	}
	s.add(place+"/failure", describe(s.rulesFor("").First(unit.Packet.Failure)))
	return unit.Records(func(line []byte) error {
		if !replay.IsRun(unit.Owner.Effect) {
			s.searchJSON(place, line)
			return nil
		}
		var o record.Observation
		if err := o.ParseJSON(line); err != nil {
			return err
		}
		o.ReadFrom(unit)
		return s.searchObservation(&o)
	})
}

// searchPrinted covers what an interrupted unit had printed.
func (s *search) searchPrinted(place string, unit *ledger.Unit) error {
	for _, stream := range [...]string{record.Stdout, record.Stderr} {
		content, err := s.Trial.Trial.FS().Open(ledger.PrintedPath(unit.Owner.Key(), stream))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		secret, err := s.rulesFor("").Search(content)
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
		s.add(place+"/"+stream, describe(secret))
	}
	return nil
}

func (s *search) searchObservation(o *record.Observation) error {
	sources := []string{record.Stdout, record.Stderr}
	for _, file := range o.Files {
		if file.Problem == "" {
			sources = append(sources, record.FilePrefix+file.Path)
		}
	}
	for _, source := range sources {
		if err := s.searchSource(o, source); err != nil {
			return err
		}
	}
	if o.Note != "" {
		s.add(path.Join(o.Role, o.Name, "note"), describe(s.rulesFor("").First(o.Note)))
	}
	if o.Model == nil {
		return nil
	}
	for _, call := range o.Model.Calls {
		if secret := cmp.Or(s.inJSON([]byte(call.Request)), s.inJSON([]byte(call.Body))); secret != nil {
			s.add(path.Join(o.Role, o.Name, "model-calls"), secret.Kind)
		}
	}
	return nil
}

func (s *search) searchSource(o *record.Observation, source string) error {
	text, blob, err := o.Locate(source)
	if err != nil || text == "" && blob == nil {
		return err
	}
	name := strings.TrimPrefix(source, record.FilePrefix)
	place := func() string { return path.Join(o.Role, o.Name, name) }
	switch {
	case name != source && !s.Masked && secrets.IsFileOfSecrets(name):
		s.add(place(), "a file of secrets, by its name")
	case blob == nil:
		if secret := s.rulesFor(name).First(string(text)); secret != nil {
			s.add(place(), describe(secret))
		}
	case !blob.DigestOnly:
		key := contentKey{ledger.Digest(blob.Digest), s.rulesFor(name)}
		return s.searchContent(place(), key, func() (io.ReadCloser, error) { return o.Open(source) })
	}
	return nil
}
