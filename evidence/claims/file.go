// Package claims checks what a paper says against its evidence, and writes the
// result as a claim ledger, as tables and figures, and as one bundle of it all.
//
// A claims file may be a stranger's: it names evidence to read, and expressions and
// queries of bounded cost, and can make nothing run, connect or be written. The
// ledger depends on the file and its evidence alone, never on the time or the machine.
package claims

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/userfile"
)

const (
	fileSchema   = "custody/claims/v1"
	ledgerSchema = "custody/claim-ledger/v1"

	maxFileBytes = 64 << 20
	maxEvidence  = 256
	maxValues    = 10_000
)

// File is a claims file that is well formed. Its evidence is not yet read.
type File struct {
	// path is that of the claims file, or of the paper's bundle that holds it.
	path  string
	paper *paper
	toml  userfile.TOML
	doc   document
	// queries are those of all its values, tables and figures.
	queries []query.Query
	// trials is nil until the evidence is verified, which happens once.
	trials *trials
	// values is in an order in which each follows those that it uses.
	values []*value
	// graph has the claims by ascending ID, so nothing depends on the file's order.
	graph  graph
	sorted []*claim
	cel    *calculator
}

type document struct {
	Schema   string                  `toml:"schema"`
	Title    string                  `toml:"title"`
	Evidence map[string]evidenceLine `toml:"evidence"`
	Values   map[string]*value       `toml:"values"`
	Tables   map[string]tableLine    `toml:"table"`
	Figures  map[string]figureLine   `toml:"figure"`
	Claims   []*claim                `toml:"claim"`
}

type evidenceLine struct {
	Path    string `toml:"path"`
	Receipt string `toml:"receipt"`
}

type claim struct {
	ID        string   `toml:"id"`
	Text      string   `toml:"text"`
	Check     string   `toml:"check"`
	Limits    string   `toml:"limits"`
	DependsOn []string `toml:"depends_on"`

	key          string // for messages
	node         int
	check        *expression // nil if the claim rests on other claims alone
	text, limits template
}

// Load reads a claims file, or the one in a paper's bundle. Its errors name the line at fault.
func Load(path string) (*File, error) {
	if IsPaper(path) {
		return loadPaper(path)
	}
	if strings.EqualFold(filepath.Ext(path), ".custody") {
		if _, err := os.Stat(path); err == nil {
			return nil, fmt.Errorf("%s is no claims file and no paper's bundle; for a trial, `custody init claims %[1]s` writes a claims file", path)
		}
	}
	text, err := userfile.Read(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	return parse(userfile.TOML{Name: path, Text: text})
}

func parse(toml userfile.TOML) (f *File, err error) {
	f = &File{path: toml.Name, toml: toml}
	decodeErr := toml.Decode(&f.doc)
	// A file of another schema is told so, and not that its keys are unknown.
	if f.doc.Schema != fileSchema && (decodeErr == nil || f.doc.Schema != "") {
		return nil, toml.Errorf("schema", "a claims file starts with schema = %q, and this one has %q", fileSchema, f.doc.Schema)
	}
	if decodeErr != nil {
		return nil, decodeErr
	}
	if f.cel, err = newCalculator(f); err != nil {
		return nil, err
	}
	for _, step := range []func() error{f.readEvidence, f.readValues, f.readExhibits, f.readClaims, f.link} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return f, nil
}

var (
	identifier = lazy.Regexp(`^[A-Za-z][A-Za-z0-9_]{0,99}$`)
	reserved   = strings.Fields(`as bool break bytes const continue double else false for function if import in int let
		list loop map namespace null null_type package return string true type uint var void while`)
)

func checkIdentifier(name string) error {
	if !identifier().MatchString(name) || slices.Contains(reserved, name) {
		return fmt.Errorf("%q cannot be a name in a check: use letters, digits and '_', starting with a letter, and no word that CEL reserves", name)
	}
	return nil
}

func (f *File) readEvidence() error {
	if len(f.doc.Evidence) > maxEvidence {
		return f.toml.Errorf("evidence", "more than the limit of %d pieces of evidence; split the file", maxEvidence)
	}
	for _, name := range slices.Sorted(maps.Keys(f.doc.Evidence)) {
		key, line := "evidence."+name, f.doc.Evidence[name]
		if err := checkIdentifier(name); err != nil {
			return f.toml.Errorf(key, "%w", err)
		}
		if line.Path == "" {
			return f.toml.Errorf(key, "evidence %s has no path; give that of a bundle or of a trial's folder", name)
		}
		if line.Receipt != "" && ledger.Digest(line.Receipt).Validate() != nil {
			return f.toml.Errorf(key+".receipt", "%.80q is not a receipt's digest; leave it out, and --pin fills it in", line.Receipt)
		}
	}
	return nil
}

func (f *File) readClaims() error {
	if len(f.doc.Claims)+len(f.queries) == 0 {
		return f.toml.Errorf("claim", "the file has no [[claim]], and no query")
	}
	for i, c := range f.doc.Claims {
		c.key = "claim." + strconv.Itoa(i)
		if err := f.readClaim(c); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) readClaim(c *claim) (err error) {
	if err := ledger.CheckName("claim ID", c.ID); err != nil {
		return f.toml.Errorf(c.key+".id", "%w", err)
	}
	fail := func(key string, err error) error {
		return f.toml.Errorf(c.key+"."+key, "the %s of claim %s: %w", key, c.ID, err)
	}
	switch {
	case strings.TrimSpace(c.Text) == "":
		return f.toml.Errorf(c.key+".text", "claim %s has no text", c.ID)
	case strings.TrimSpace(c.Limits) == "":
		return f.toml.Errorf(c.key+".limits", "claim %s has no limits; say what it does not establish", c.ID)
	}
	if c.text, err = f.parseTemplate(c.Text); err != nil {
		return fail("text", err)
	}
	if c.limits, err = f.parseTemplate(c.Limits); err != nil {
		return fail("limits", err)
	}
	c.Check = strings.TrimSpace(c.Check)
	if c.Check != "" {
		if c.check, err = f.cel.compile(c.Check); err != nil {
			return fail("check", err)
		}
	}
	return nil
}

// link builds the graph of dependencies.
func (f *File) link() error {
	f.sorted = slices.Clone(f.doc.Claims)
	slices.SortStableFunc(f.sorted, func(a, b *claim) int { return strings.Compare(a.ID, b.ID) })
	nodes := make(map[string]int, len(f.sorted))
	for node, c := range f.sorted {
		if _, taken := nodes[c.ID]; taken {
			return f.toml.Errorf(c.key+".id", "two claims have the ID %s", c.ID)
		}
		nodes[c.ID], c.node = node, node
	}
	f.graph = make(graph, len(f.sorted))
	for _, c := range f.doc.Claims {
		slices.Sort(c.DependsOn)
		c.DependsOn = slices.Compact(c.DependsOn)
		for _, id := range c.DependsOn {
			node, known := nodes[id]
			if !known {
				return f.toml.Errorf(c.key+".depends_on", "claim %s depends on %.100q, which no claim has as its ID; did you mean %q?",
					c.ID, id, nearest(id, nodes))
			}
			f.graph[c.node] = append(f.graph[c.node], node)
		}
	}
	return nil
}

// nearest suggests the key that a mistyped word most likely meant, whatever its case.
func nearest[V any](word string, known map[string]V) string {
	spelling := make(map[string]string, len(known))
	for _, key := range slices.Sorted(maps.Keys(known)) {
		spelling[strings.ToLower(key)] = key
	}
	return spelling[userfile.Nearest(word, slices.Sorted(maps.Keys(spelling)))]
}

// reference is a value, or a metric of one piece of evidence. With no metric it is all of them.
type reference struct{ name, metric string }

func (r reference) String() string { return strings.TrimSuffix(r.name+"."+r.metric, ".") }

// checkReference refuses a name that the file does not define.
func (f *File) checkReference(r reference) error {
	if _, isEvidence := f.doc.Evidence[r.name]; isEvidence {
		return nil
	}
	if f.doc.Values[r.name] != nil {
		if r.metric != "" {
			return fmt.Errorf("%s is a value, and has no part %q", r.name, r.metric)
		}
		return nil
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(f.doc.Evidence)), maps.Keys(f.doc.Values))
	slices.Sort(names)
	return fmt.Errorf("%.100q is in neither [evidence] nor [values], which name %.200s", r.name, "["+strings.Join(names, ", ")+"]")
}
