package propose

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/custody/custody/capture"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/candidate"
)

// Staged reads back a tree that was masked and staged, so that a trial can go on without its repository.
func Staged(dir string) (*Tree, error) {
	files, err := capture.ListFiles(dir)
	if err != nil {
		return nil, err
	}
	t := &Tree{byPath: map[string]*File{}}
	t.relations = sync.OnceValue(t.relate)
	for _, listed := range slices.DeleteFunc(files, func(file capture.InputFile) bool { return file.Open == nil }) {
		text, err := os.ReadFile(filepath.Join(dir, listed.Path))
		if err != nil {
			return nil, err
		}
		file := &File{Source: judge.Source{Path: listed.Path, Text: string(text)}}
		t.Files, t.byPath[file.Path] = append(t.Files, file), file
	}
	return t, nil
}

// Cite returns a citation for each of the request's places.
func (t *Tree) Cite(request *judge.CiteRequest) []judge.Citation {
	citations := make([]judge.Citation, len(request.Places))
	copied := map[string]bool{}
	for i, place := range request.Places {
		citation := &citations[i]
		if request.Config.Model != nil {
			citation.Context, citation.RelatedOmitted = t.context(candidate.Candidate{File: place.File, Line: place.From}, request.Config)
		}
		for _, excerpt := range append([]judge.Excerpt{place}, citation.Context...) {
			if !copied[excerpt.File] {
				copied[excerpt.File] = true
				citation.Sources = append(citation.Sources, t.Copies([]string{excerpt.File})...)
			}
		}
	}
	return citations
}
