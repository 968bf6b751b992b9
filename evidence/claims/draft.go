package claims

import (
	"bytes"
	_ "embed"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	text "text/template"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/internal/page"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/transports/lazy"
)

//go:embed draft.toml
var draftTemplate string

// draft is what the template needs to know of a trial.
type draft struct {
	Name, Path   string
	Receipt      ledger.Digest
	Runs, Passed int
	// Timed says that some run which passed has a time.
	Timed   bool
	Metrics []string
}

// Draft returns a commented claims file about one trial, to be saved in the folder dir.
func Draft(source *evidence.Source, dir string) ([]byte, error) {
	var d draft
	metrics := map[string]bool{}
	v, err := source.Read(func(row *evidence.Row) error {
		d.Runs++
		if row.Status == "passed" {
			d.Passed++
			d.Timed = d.Timed || row.ElapsedNS != nil
		}
		for name := range row.Values {
			metrics[name] = true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if d.Path, err = relativePath(dir, source.Path); err != nil {
		return nil, err
	}
	d.Name, d.Receipt, d.Metrics = evidenceName(v.Trial.Header.Recipe), v.Trial.ReceiptDigest, slices.Sorted(maps.Keys(metrics))
	layout, err := text.New("draft").Funcs(text.FuncMap{"quote": quoteTOML}).Parse(page.Asset(draftTemplate))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = layout.Execute(&out, d)
	return out.Bytes(), err
}

// quoteTOML relies on JSON's strings being TOML's too.
func quoteTOML(text string) (string, error) {
	quoted, err := jsontext.AppendQuote(nil, text)
	return string(quoted), err
}

func relativePath(dir, path string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err == nil {
		path, err = filepath.Rel(dir, path)
	}
	return filepath.ToSlash(path), err
}

var notInIdentifier = lazy.Regexp(`\W+`)

func evidenceName(recipe string) string {
	name := strings.ToLower(notInIdentifier().ReplaceAllString(recipe, "_"))
	if checkIdentifier(name) != nil || name == "runs" || name == "passed" {
		return "trial"
	}
	return name
}
