package lineage

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/attempts"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// Trial is a verified trial, with where it was found and the trials that it rests on.
type Trial struct {
	*replay.Result
	// Path is its folder or its bundle.
	Path string
	// Bundle is nil for a folder. Ledger and Journal are those around it, and may be nil.
	Bundle  *ledger.Bundle
	Ledger  *ledger.Ledger
	Journal *ledger.Journal
	// Links holds one for each input that comes from a trial, by the inputs' names.
	Links []Link

	// outer is the trial whose bundle holds this one's, or nil.
	outer    *Trial
	outputs  outputs
	workflow replay.Workflow
}

// Link is an input that comes from a trial.
type Link struct {
	Input     string
	Reference ledger.Reference
	// Upstream is nil if that trial is not at hand. Otherwise it gave the Selection, which is the input.
	Upstream  *Trial
	Selection *Selection
}

// tracer verifies upstream trials, each once.
type tracer struct {
	workflow replay.Workflow
	traced   map[ledger.Digest]*Trial
	journals map[string]*ledger.Journal
}

func newTracer(workflow replay.Workflow) tracer {
	return tracer{workflow, map[ledger.Digest]*Trial{}, map[string]*ledger.Journal{}}
}

// Trace sets the Links of a verified trial. It fails if an upstream trial is at
// hand and does not verify, gave other bytes, or has a label that the plan lacks.
func (t *Trial) Trace(workflow replay.Workflow) error { return newTracer(workflow).trace(t) }

// verify checks the trial in a folder or a bundle, and all that it rests on. A folder outside any ledger has its upstream trials looked for in home.
func (tr tracer) verify(path string, home *ledger.Ledger) (*Trial, error) {
	t := &Trial{Path: path}
	if !ledger.IsBundle(path) {
		t.Ledger = cmp.Or(LedgerAround(path), home)
	}
	if err := tr.load(t); err != nil {
		return nil, fmt.Errorf("%s does not verify: %w", path, err)
	}
	return t, nil
}

func (tr tracer) load(t *Trial) error {
	stored, err := tr.open(t)
	if err != nil {
		return err
	}
	if t.Result, err = replay.Verify(stored, tr.workflow, replay.Reader{Row: t.outputs.add}); err != nil {
		return err
	}
	for name, data := range t.Outputs {
		t.outputs.files = append(t.outputs.files, entryOf(name, data))
	}
	slices.SortFunc(t.outputs.files, func(a, b record.Entry) int { return cmp.Compare(a.Path, b.Path) })
	t.outputs.files = slices.Compact(t.outputs.files) // version 1 lets a case declare a file twice
	t.workflow, t.Dir = tr.workflow, t.Path
	return tr.trace(t)
}

func (tr tracer) open(t *Trial) (_ *ledger.Trial, err error) {
	if t.Bundle == nil && ledger.IsBundle(t.Path) {
		if t.Bundle, err = ledger.OpenBundle(t.Path); err != nil {
			return nil, err
		}
	}
	if t.Bundle != nil {
		t.Journal = t.Bundle.Journal
		return t.Bundle.Trial, nil
	}
	stored, err := ledger.Open(os.DirFS(t.Path))
	if err != nil {
		return nil, err
	}
	t.Journal, err = tr.checkJournal(t.Path, stored.Reference())
	return stored, err
}

// checkJournal refuses a trial's folder that the ledger around it recorded otherwise. It returns that ledger's journal, or nil.
func (tr tracer) checkJournal(dir string, ref ledger.Reference) (journal *ledger.Journal, err error) {
	around := LedgerAround(dir)
	if around == nil || ledger.IsBundle(dir) {
		return nil, nil
	}
	journal = tr.journals[around.Dir()]
	if journal == nil || !closed(journal, ref) {
		// The trial may have run since the journal was read.
		if journal, err = around.Journal(); err != nil {
			return nil, err
		}
		tr.journals[around.Dir()] = journal
	}
	return journal, attempts.Check(journal, ref)
}

func closed(journal *ledger.Journal, ref ledger.Reference) bool {
	return slices.ContainsFunc(journal.Entries, func(entry ledger.Entry) bool { return entry.Trial == ref.Trial && entry.Receipt == ref.Receipt })
}

func (tr tracer) trace(t *Trial) error {
	upstream := t.Trial.Header.Upstream
	for _, name := range slices.Sorted(maps.Keys(upstream)) {
		link := Link{Input: name, Reference: upstream[name]}
		var err error
		if link.Upstream, err = tr.find(t, link.Reference); err == nil && link.Upstream != nil {
			link.Selection, err = link.check(t.Plan)
		}
		if err != nil {
			return fmt.Errorf("input %s comes from trial %s: %w", name, link.Reference.Trial, err)
		}
		t.Links = append(t.Links, link)
	}
	return t.checkCarried()
}

func (l Link) check(plan *record.Plan) (*Selection, error) {
	if found := l.Upstream.Trial.Reference(); found != l.Reference {
		return nil, fmt.Errorf("%s is another trial than trial.json names: its receipt is %s, not %s", l.Upstream.Path, found.Receipt, l.Reference.Receipt)
	}
	input := plan.Inputs[l.Input]
	s, err := l.Upstream.choose(input.From.Select)
	if err != nil {
		return nil, err
	}
	encoded, err := ledger.Encode(s.Manifest)
	switch {
	case err != nil:
		return nil, err
	case s.From != input.From:
		return nil, fmt.Errorf("its recipe is %s, and plan.json says %.100q", s.From.Recipe, input.From.Recipe)
	case ledger.Sum(encoded) != input.Manifest:
		return nil, errors.New("its outputs are not the bytes that plan.json pins")
	}
	for _, label := range s.Labels {
		if !slices.Contains(plan.Labels, label) {
			return nil, fmt.Errorf("plan.json lacks its label %q", label)
		}
	}
	return s, nil
}

// find looks in the bundle that holds the trial below, and then in its ledger.
func (tr tracer) find(below *Trial, ref ledger.Reference) (*Trial, error) {
	if t := tr.traced[ref.Receipt]; t != nil {
		return t, nil
	}
	t, err := below.locate(ref)
	if t == nil || err != nil {
		return nil, err
	}
	if err := tr.load(t); err != nil {
		return nil, fmt.Errorf("%s does not verify: %w", t.Path, err)
	}
	tr.traced[t.Trial.ReceiptDigest] = t
	return t, nil
}

// checkCarried refuses a bundle that carries a trial on which its own does not rest.
func (t *Trial) checkCarried() error {
	if t.Bundle == nil || len(t.Bundle.UpstreamFiles()) == 0 {
		return nil
	}
	used := map[string]bool{}
	for _, upstream := range t.Ancestors() {
		used[ledger.UpstreamName(upstream.Trial.ReceiptDigest)] = true
	}
	for _, file := range t.Bundle.UpstreamFiles() {
		if !used[file.Path] {
			return fmt.Errorf("%s is no trial that an input comes from: it was swapped or added", file.Path)
		}
	}
	return nil
}

// Ancestors lists the upstream trials at hand, theirs too, each once and after those that it rests on.
func (t *Trial) Ancestors() (all []*Trial) {
	seen := map[*Trial]bool{}
	var visit func(*Trial)
	visit = func(t *Trial) {
		for _, link := range t.Links {
			if link.Upstream != nil && !seen[link.Upstream] {
				seen[link.Upstream] = true
				visit(link.Upstream)
				all = append(all, link.Upstream)
			}
		}
	}
	visit(t)
	return all
}

// AllLinks lists the links of the trial's ancestors, and then its own.
func (t *Trial) AllLinks() (links []Link) {
	for _, below := range append(t.Ancestors(), t) {
		links = append(links, below.Links...)
	}
	return links
}

// Restage puts the inputs that come from trials at hand back into the cache.
func Restage(links []Link, cache string) error {
	for _, link := range links {
		if link.Upstream == nil {
			continue
		}
		if err := link.Upstream.stage(link.Selection, cache, func() error { return capture.Stage(link.Selection.Manifest, cache, nil) }); err != nil {
			return fmt.Errorf("input %s: %w", link.Input, err)
		}
	}
	return nil
}
