package claims

import (
	"archive/tar"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/userfile"
)

// The layout of a paper's bundle, which docs/spec/paper.md describes.
const (
	paperSchema = "custody/paper/v1"
	paperClaims = "claims.toml"
)

func evidenceMember(name string) string { return "evidence/" + name + ".custody" }
func dataMember(name string) string     { return "data/" + name + ".csv" }

var paperMember = lazy.Regexp(`^(paper\.json|claims\.toml|evidence/[^/]+\.custody|data/[^/]+\.csv)$`)

// paperIndex is paper.json: what the author's custody worked out.
type paperIndex struct {
	Schema string `json:"schema"`
	// Query is the version of the functions that its SQL can reach.
	Query  string        `json:"query"`
	Claims ledger.Digest `json:"claims"`
	// Values holds the text of each value, and of each metric that a claim quotes.
	Values map[string]string `json:"values"`
}

// paper is a paper's bundle, read in place.
type paper struct {
	*ledger.Collection
	index paperIndex
}

// IsPaper reports whether the file at name is a paper's bundle, rather than a trial's or a claims file.
func IsPaper(name string) bool {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		if err != nil {
			return false
		}
		if header.Typeflag == tar.TypeReg && !strings.HasPrefix(path.Base(header.Name), ".") {
			return paperMember().MatchString(path.Clean(header.Name))
		}
	}
}

func loadPaper(name string) (*File, error) {
	p, text, err := openPaper(name)
	if err != nil {
		return nil, fmt.Errorf("%s does not verify: %w", name, err)
	}
	f, err := parse(userfile.TOML{Name: name + ":" + paperClaims, Text: text})
	if err != nil {
		return nil, err
	}
	f.path, f.paper = name, p
	expected := map[string]bool{ledger.PaperIndex: true, paperClaims: true}
	for _, cited := range slices.Sorted(maps.Keys(f.doc.Evidence)) {
		line := f.doc.Evidence[cited]
		if line.Path != evidenceMember(cited) || line.Receipt == "" {
			return nil, f.toml.Errorf("evidence."+cited, "a paper's evidence %s is pinned, and lies within it at %s", cited, evidenceMember(cited))
		}
		expected[line.Path] = true
	}
	for _, exhibit := range slices.AppendSeq(slices.Collect(maps.Keys(f.doc.Tables)), maps.Keys(f.doc.Figures)) {
		expected[dataMember(exhibit)] = true
	}
	for _, member := range p.Names() {
		if !expected[member] {
			return nil, fmt.Errorf("%s does not verify: %.200q was added, since %s has no use for it", name, member, paperClaims)
		}
	}
	return f, nil
}

// PaperEvidence returns the trials in a paper's bundle, under the names that its claims give them.
func PaperEvidence(name string) (all []query.Evidence, err error) {
	f, err := loadPaper(name)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(f.doc.Evidence)) {
		source := evidence.FromCollection(f.paper.Collection, evidenceMember(name))
		all = append(all, query.Evidence{Name: name, Source: source.Pinned(ledger.Digest(f.doc.Evidence[name].Receipt))})
	}
	return all, nil
}

func openPaper(name string) (p *paper, claims []byte, err error) {
	p = new(paper)
	p.Collection, err = ledger.OpenCollection(name, func(member string) error {
		if !paperMember().MatchString(member) {
			return fmt.Errorf("%.200q is not a file of a paper's bundle", member)
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	index, err := p.Read(ledger.PaperIndex, maxFileBytes)
	if err != nil {
		return nil, nil, err
	}
	err = json.Unmarshal(index, &p.index, json.RejectUnknownMembers(true))
	switch {
	case p.index.Schema != "" && p.index.Schema != paperSchema:
		return nil, nil, fmt.Errorf("its schema is %.80q; a newer custody may know it", p.index.Schema)
	case err != nil:
		return nil, nil, fmt.Errorf("%s: %w", ledger.PaperIndex, err)
	case p.index.Schema == "" || p.index.Query != query.Version:
		return nil, nil, fmt.Errorf("%s must name %s and %s; a newer custody may know others", ledger.PaperIndex, paperSchema, query.Version)
	}
	claims, err = p.Read(paperClaims, maxFileBytes)
	return p, claims, err
}

// differences says where what the paper stores is not what was worked out now.
func (p *paper) differences(claims []byte, l *Ledger) (stale []string) {
	if ledger.Sum(claims) != p.index.Claims {
		stale = append(stale, paperClaims+" was changed after the export: it does not have the digest in "+ledger.PaperIndex)
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(p.index.Values)), maps.Keys(l.numbers))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		stored, was := p.index.Values[name]
		now, is := l.numbers[name]
		if stored != now || was != is {
			stale = append(stale, fmt.Sprintf("value %.100s: the paper stores %s, and the evidence gives %s", name, quotedIf(was, stored), quotedIf(is, now)))
		}
	}
	for _, x := range l.Exhibits() {
		stored, err := p.Read(dataMember(x.Name), int64(len(x.csv)))
		if err != nil || string(stored) != string(x.csv) {
			stale = append(stale, fmt.Sprintf("%s: %s is not what the evidence gives", x.Title(), dataMember(x.Name)))
		}
	}
	return stale
}

func quotedIf(has bool, text string) string {
	if !has {
		return "none"
	}
	return fmt.Sprintf("%.200q", text)
}
