package exposure

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/calls"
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
	place := "units/" + capture.BaseName(unit.Owner.Unit)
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
	for _, log := range calls.LeftBy(s.Trial.Trial, unit) {
		if err := s.searchCalls(place+"/model-calls", log); err != nil {
			return err
		}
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
	if log := calls.Of(o); log != nil {
		return s.searchCalls(path.Join(o.Role, o.Name, "model-calls"), log)
	}
	return nil
}

// searchCalls reads a conversation's history once. A piece of it is no JSON, so its escapes are undone as text.
func (s *search) searchCalls(place string, log *calls.Log) error {
	const longestSecret = 4 << 10
	return log.EachText(longestSecret, func(text []byte) {
		secret := s.inJSON(text)
		if secret == nil && !jsontext.Value(text).IsValid() {
			secret = s.rulesFor("").First(unescaped.Replace(string(text)))
		}
		if secret != nil {
			s.add(place, secret.Kind)
		}
	})
}

var unescaped = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\/`, "/")

func (s *search) searchSource(o *record.Observation, source string) error {
	text, blob, err := o.Locate(source)
	if err != nil || text == "" && blob == nil {
		return err
	}
	name := strings.TrimPrefix(source, record.FilePrefix)
	place := func() string { return path.Join(o.Role, o.Name, name) }
	open := func() (io.ReadCloser, error) { return o.Open(source) }
	switch {
	case name != source && !s.Masked && secrets.IsFileOfSecrets(name):
		s.add(place(), namedSecrets)
	case blob == nil && isPacked([]byte(text[:min(len(text), startBytes)])):
		return s.searchContent(place(), contentKey{ledger.Sum([]byte(text)), s.rulesFor(name)}, open)
	case blob == nil:
		if secret := s.rulesFor(name).First(string(text)); secret != nil {
			s.add(place(), describe(secret))
		}
	case !blob.DigestOnly:
		return s.searchContent(place(), contentKey{ledger.Digest(blob.Digest), s.rulesFor(name)}, open)
	}
	return nil
}
