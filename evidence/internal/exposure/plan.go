package exposure

import (
	"bytes"
	"io"
	"path"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/capture/beside"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/secrets"
)

// searchPlan covers plan.json, its inputs, and its other blobs, such as case tables.
func (s *search) searchPlan() error {
	trial, plan := s.Trial.Trial, s.Trial.Plan
	s.searchJSON("plan", trial.Plan)
	others := map[ledger.Digest]bool{}
	for _, blob := range plan.Blobs {
		others[blob] = true
	}
	var covered []ledger.Digest
	for name, input := range plan.Inputs {
		manifest, err := replay.ManifestOf(trial, input)
		if err != nil {
			return err
		}
		covered = append(covered, input.Manifest)
		for _, entry := range manifest {
			if others[entry.Digest] {
				covered = append(covered, entry.Digest)
			}
			s.searchInput(path.Join("inputs", name, string(entry.Path)), entry, others[entry.Digest])
		}
	}
	for _, blob := range covered {
		delete(others, blob)
	}
	for blob := range others {
		s.group.Go(func() error { return s.searchBlob(blob) })
	}
	return nil
}

// searchBeside covers the recipe and its tables, which may hold more than the plan: a spot check keeps every row.
// A secret of the plan's stands in them too, and has been refused or allowed under the plan's name for it.
func (s *search) searchBeside() error {
	if s.inPlan.Load() {
		return nil
	}
	rules := secrets.Rules{CertainOnly: true} // a recipe names its secrets, and has placeholders for values
	recipe, err := beside.Read(s.Trial.Trial, beside.RecipeFile)
	if err != nil {
		return err
	}
	if s.add(beside.RecipeFile, describe(rules.First(string(recipe)))); s.Excerpt > 0 {
		return nil
	}
	return beside.EachTable(s.Trial.Trial, func(table beside.Table) error {
		secret, err := rules.Search(table.Content)
		s.add(path.Join("tables", table.Name), describe(secret))
		return err
	})
}

func (s *search) searchInput(place string, entry record.Entry, embedded bool) {
	open := s.Inputs[entry.Digest]
	if embedded {
		open = func() (io.ReadCloser, error) {
			data, err := s.Trial.Trial.Blob(entry.Digest)
			return io.NopCloser(bytes.NewReader(data)), err
		}
	}
	switch named := !s.Masked && secrets.IsFileOfSecrets(place); {
	case entry.Size == 0 || s.Excerpt > 0:
	case named && open == nil:
		s.add(place, namedSecrets+"; its digest would confirm a guess")
	case named:
		s.add(place, namedSecrets)
	case open != nil:
		s.group.Go(func() error { return s.searchContent(place, contentKey{entry.Digest, s.rulesFor(place)}, open) })
	}
}

func (s *search) searchBlob(digest ledger.Digest) error {
	data, err := s.Trial.Trial.Blob(digest)
	if err != nil {
		return err
	}
	place := "blobs/" + digest.Encoded()[:12]
	first, _, _ := bytes.Cut(data, []byte("\n"))
	if !jsontext.Value(first).IsValid() {
		s.add(place, describe(s.rulesFor("").First(string(data))))
		return nil
	}
	if !s.Masked {
		place = "cases"
	}
	for line := range bytes.Lines(data) {
		if s.inJSON(line) != nil {
			s.searchJSON(path.Join(place, nameOf(line, "")), line)
		}
	}
	return nil
}
