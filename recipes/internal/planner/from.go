package planner

import (
	"context"
	"errors"
	"fmt"

	"github.com/custody/custody/capture/lineage"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// ErrUpstreamPending says that a recipe cannot be planned until one that it names has run.
var ErrUpstreamPending = errors.New("an upstream recipe has yet to run")

// Upstream gives a plan the outputs of a recipe, a trial or a bundle: it calls add with those that
// selected names, once they are in the cache. It may fail with ErrUpstreamPending.
type Upstream func(ctx context.Context, from, selected string, add func(*lineage.Selection) error) (*lineage.Selection, error)

// addFrom adds an input that comes from another trial.
func (p *Planner) addFrom(ctx context.Context, name string, in Input) (record.Manifest, error) {
	switch {
	case in.Path != "" || in.URL != "" || in.SHA256 != "" || in.Size != 0:
		return nil, errors.New("an input with from takes no path, url, sha256 or size")
	case in.Exclude != nil || in.FollowLinks != nil:
		return nil, errors.New("an input with from takes no exclude or follow_links; select names a part of the outputs")
	case len(p.Draft.Upstream) == ledger.MaxUpstream:
		return nil, fmt.Errorf("more than the limit of %d inputs come from other trials", ledger.MaxUpstream)
	}
	selected, err := lineage.CleanSelect(in.Select)
	if err != nil {
		return nil, err
	}
	if source := p.Source(name); source != "" {
		// The operator's own files stand in, and the plan claims no lineage for them.
		return p.addInput(ctx, name, Input{Path: source, License: in.License})
	}
	s, err := p.Upstream(ctx, in.From, selected, func(s *lineage.Selection) error {
		return s.AddTo(p.Draft, name, record.Input{License: in.License})
	})
	if err != nil {
		return nil, fmt.Errorf("from %q: %w", in.From, err)
	}
	if s.Failed > 0 {
		p.Warnf("inputs."+name, "runs that did not pass in trial %s: %d, so this trial is labelled %s; select can name a run that passed", s.Trial.Trial, s.Failed, lineage.FromFailedRuns)
	}
	if s.DigestOnly > 0 {
		p.Warnf("inputs."+name, "files of trial %s that were kept only by digest, and are not in this input: %d", s.Trial.Trial, s.DigestOnly)
	}
	return s.Manifest, nil
}
