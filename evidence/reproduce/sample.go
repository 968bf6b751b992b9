package reproduce

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/plandiff"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes"
)

// Sample is the reader's choice among a trial's cases.
type Sample struct {
	// Globs, if any, keep the cases whose names match one. A * also matches slashes.
	Globs []string
	// Size, if set, is how many of those are drawn. The same Seed draws the same ones, on any machine.
	Size int
	Seed string
}

// Chosen is the cases of a Sample.
type Chosen struct {
	Cases []string `json:"cases"`
	// Of counts all the trial's cases.
	Of   int    `json:"of"`
	Seed string `json:"seed,omitzero"`
}

// Choose draws the sample.
func (s Sample) Choose(original *evidence.Verified) (*Chosen, error) {
	names, err := recipes.Cases(original.Result)
	if err != nil {
		return nil, err
	}
	chosen := &Chosen{Cases: names, Of: len(names)}
	if len(s.Globs) > 0 {
		if chosen.Cases, err = matching(names, s.Globs); err != nil {
			return nil, err
		}
	}
	if s.Size > 0 && s.Size < len(chosen.Cases) {
		chosen.Cases, chosen.Seed = draw(chosen.Cases, s.Size, s.Seed), s.Seed
	}
	return chosen, nil
}

func matching(names, globs []string) ([]string, error) {
	matched := map[string]bool{}
	for _, glob := range globs {
		pattern, err := regexp.Compile("(?s)^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(glob)) + "$")
		if err != nil {
			return nil, fmt.Errorf("--case %q: %w", glob, err)
		}
		found := false
		for _, name := range names {
			if pattern.MatchString(name) {
				matched[name], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("--case %q matches none of the trial's %d cases, whose names are like %.200q", glob, len(names), names[:min(len(names), 3)])
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !matched[name] }), nil
}

// draw takes the names whose digests with the seed are least, so that a larger sample holds a smaller one.
func draw(names []string, size int, seed string) (drawn []string) {
	type lot struct {
		sum  [sha256.Size]byte
		name string
	}
	lots := make([]lot, len(names))
	for i, name := range names {
		lots[i] = lot{sha256.Sum256([]byte(seed + "\n" + name)), name}
	}
	slices.SortFunc(lots, func(a, b lot) int { return bytes.Compare(a.sum[:], b.sum[:]) })
	for _, lot := range lots[:size] {
		drawn = append(drawn, lot.name)
	}
	slices.Sort(drawn)
	return drawn
}

// IsPart reports whether any case was left out.
func (c *Chosen) IsPart() bool { return c != nil && len(c.Cases) < c.Of }

// mark says in the plan that it is no whole reproduction.
func (c *Chosen) mark(plan *record.Plan, original *evidence.Verified) {
	detail := fmt.Sprintf("The operator chose %d of the %d cases of trial %s", len(c.Cases), c.Of, original.Trial.Header.Trial)
	if c.Seed != "" {
		detail += ", drawn with the seed " + c.Seed
	}
	plan.Labels = append(plan.Labels, plandiff.SpotCheck)
	plan.Interventions = append(plan.Interventions, record.Intervention{Name: plandiff.SpotCheck, Detail: detail + "."})
}

// Rehearse calls look with an open trial of just the chosen cases, for Look or Steps. It runs nothing and needs no input.
func Rehearse(ctx context.Context, original *evidence.Verified, chosen *Chosen, look func(*evidence.Verified) error) (err error) {
	if !chosen.IsPart() {
		return look(original)
	}
	dir, err := os.MkdirTemp("", "custody-rehearsal-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	opts := recipes.Options{Cache: dir}
	opts.Ledger, opts.Trial = ledger.At(dir), original.Trial.Header.Trial
	draft, _, err := recipes.Revise(original.Result, opts, recipes.Revision{Cases: chosen.Cases, Unstaged: true})
	if err != nil {
		return err
	}
	defer draft.Close()
	draft.Plan.Earlier = nil
	for _, runtime := range draft.Plan.Runtimes {
		opts.Secrets = append(opts.Secrets, runtime.Secrets...)
	}
	planned, err := capture.Plan(ctx, draft, oracle.Workflow, opts.Options)
	if err != nil {
		return err
	}
	return look(&evidence.Verified{Result: planned})
}
