package claims

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/transports/secrets"
)

// Export writes the claims, their values, the data of the tables and figures, and a bundle of each piece
// of evidence as one file, which appears whole or not at all. The same of those give the same bytes.
func (l *Ledger) Export(path string, opts evidence.ExportOptions) (*evidence.Exported, error) {
	if err := l.checkExport(path); err != nil {
		return nil, err
	}
	members, err := l.ownMembers()
	if err != nil {
		return nil, err
	}
	// A tar gives each file's size first, so the trials' bundles wait beside it.
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(path), ".custody-export-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	whole := &evidence.Exported{Path: path}
	for i, e := range l.Evidence {
		part, err := e.verified.Export(filepath.Join(scratch, fmt.Sprint(i, ".custody")), withOwnSources(opts, e.verified))
		if err != nil {
			return nil, fmt.Errorf("evidence %s: %w", e.Name, err)
		}
		members = append(members, ledger.Member{
			File: ledger.File{Path: evidenceMember(e.Name), Digest: part.Digest, Size: part.Bytes},
			Open: func() (io.ReadCloser, error) { return os.Open(part.Path) },
		})
		whole.Signatures += part.Signatures
		whole.AddDisclosures(part)
		for _, warning := range part.Warnings {
			whole.Warnings = append(whole.Warnings, "evidence "+e.Name+": "+warning)
		}
	}
	if l.Status != Supported {
		whole.Warnings = append(whole.Warnings, l.Tally()+", so `custody verify` of this paper exits 3; `custody claims` says why")
	}
	return whole, whole.WriteBundle(members)
}

// withOwnSources drops the sources that are meant for the inputs of the paper's other trials.
func withOwnSources(opts evidence.ExportOptions, v *evidence.Verified) evidence.ExportOptions {
	opts.Sources = maps.Clone(opts.Sources)
	maps.DeleteFunc(opts.Sources, func(name, _ string) bool {
		_, own := v.Plan.Inputs[name]
		return !own && !strings.Contains(name, "/") // RECIPE/NAME is an upstream trial's
	})
	return opts
}

func (l *Ledger) checkExport(path string) error {
	if len(l.Stale) > 0 {
		return fmt.Errorf("nothing was written: %s", l.Stale[0])
	}
	for _, e := range l.Evidence {
		if e.Receipt == "" {
			return fmt.Errorf("nothing was written, since a paper holds all its evidence: %s: %s", e.Name, e.Problem)
		}
	}
	for i, line := range strings.Split(string(l.file.toml.Text), "\n") {
		if secrets.MaskTokens(line) != line {
			return fmt.Errorf("nothing was written: %s:%d holds what looks like a key, and a paper holds its claims file whole", l.file.toml.Name, i+1)
		}
	}
	if info, err := os.Stat(path); err == nil && info.Size() > 0 && !IsPaper(path) {
		return fmt.Errorf("%s exists and is no earlier paper; remove it or choose another --out", path)
	}
	if evidence.CheckOutside(filepath.Join(filepath.Dir(path), paperClaims), l.Sources()...) != nil {
		return fmt.Errorf("%s is inside the evidence, which would then no longer verify; write it elsewhere", path)
	}
	return nil
}

// ownMembers are all but the evidence. The claims file is as its author wrote it, with each
// piece of evidence pinned and at its place in the paper, so it also works once unpacked.
func (l *Ledger) ownMembers() ([]ledger.Member, error) {
	var pins, paths []setting
	for _, e := range l.Evidence {
		pins = append(pins, setting{e.Name, "receipt", string(e.Receipt)})
		paths = append(paths, setting{e.Name, "path", evidenceMember(e.Name)})
	}
	claims := withSettings(withSettings(l.file.toml.Text, pins), paths)
	index, err := json.Marshal(paperIndex{paperSchema, query.Version, ledger.Sum(claims), l.numbers},
		json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return nil, err
	}
	members := []ledger.Member{store.DataMember(ledger.PaperIndex, append(index, '\n')), store.DataMember(paperClaims, claims)}
	for _, x := range l.Exhibits() {
		members = append(members, store.DataMember(dataMember(x.Name), x.csv))
	}
	return members, nil
}
