package evidence

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/lineage"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/transports/phrase"
)

// traceLineage verifies the upstream trials that are at hand, and that they gave the plan's inputs.
func (v *Verified) traceLineage() error {
	v.lineage = &lineage.Trial{Result: v.Result, Path: v.Source.Path, Bundle: v.bundle, Ledger: v.Source.ledger, Journal: v.Source.Journal}
	if err := v.lineage.Trace(oracle.Workflow); err != nil {
		return err
	}
	for _, t := range v.lineage.Ancestors() {
		upstream, err := verifiedUpstream(t)
		if err != nil {
			return fmt.Errorf("%s does not verify: %w", t.Path, err)
		}
		v.upstream = append(v.upstream, upstream)
	}
	return nil
}

func verifiedUpstream(t *lineage.Trial) (_ *Verified, err error) {
	v := &Verified{Result: t.Result, Source: &Source{Path: t.Path, Journal: t.Journal, ledger: t.Ledger}, bundle: t.Bundle, lineage: t}
	if v.signatures, err = t.Signatures(); err != nil {
		return nil, err
	}
	if t.Bundle == nil {
		v.Source.files = t.Trial.FS()
		return v, nil
	}
	v.Source.openBundle = func() (*ledger.Bundle, error) { return t.Bundle, nil }
	return v, v.checkMaterials()
}

// Upstream lists the trials at hand that this one rests on, directly or not, each after
// those that it rests on itself. They have verified too. Their own Upstream is empty.
func (v *Verified) Upstream() []*Verified { return v.upstream }

// KeepUpstream gives a ledger the upstream trials that it lacks, for a trial there that takes the same inputs.
func (v *Verified) KeepUpstream(l *ledger.Ledger) error {
	return lineage.Keep(l, v.lineage.Ancestors())
}

// lineageLevels is empty for a trial that takes nothing from another.
func (v *Verified) lineageLevels() []Level {
	var gave, absent []string
	for _, link := range v.lineage.AllLinks() {
		if link.Upstream == nil {
			absent = append(absent, link.Reference.Trial)
		}
	}
	for _, upstream := range v.upstream {
		header := upstream.Trial.Header
		words := header.Trial + " of " + header.Recipe
		if others, _ := upstream.OtherTrials(); len(others) > 0 {
			words += " (" + phrase.Counted(len(others), "other trial") + ")"
		}
		gave = append(gave, words)
	}
	level := Level{Name: "lineage", State: "ok"}
	var parts []string
	if len(gave) > 0 {
		parts = append(parts, "verified, and gave the bytes that were used: "+strings.Join(gave, ", "))
	}
	if len(absent) > 0 {
		level.State = "partial"
		parts = append(parts, "not at hand: "+strings.Join(slices.Compact(slices.Sorted(slices.Values(absent))), ", "))
	}
	if len(parts) == 0 {
		return nil
	}
	level.Detail = strings.Join(parts, "; ")
	return []Level{level}
}

// upstreamMembers makes a bundle of each upstream trial, as an export of it with these options would.
func (v *Verified) upstreamMembers(whole *Exported, opts ExportOptions) (members []ledger.Member, _ error) {
	carried := v.images()
	for _, upstream := range v.upstream {
		own := opts
		own.Sources = lineage.Sources(opts.Sources, upstream.Plan.Recipe)
		// Stages mostly share an image, and one copy serves them all.
		own.WithImage = opts.WithImage && slices.ContainsFunc(upstream.images(), func(image string) bool { return !slices.Contains(carried, image) })
		if note, _ := upstream.packFor(opts); note != nil { // a damaged note is as good as none
			own.WithImage = true
		}
		carried = append(carried, upstream.images()...)
		id := upstream.Trial.Header.Trial
		files, exported, err := upstream.gather(whole.Path, own)
		if missing, isMissing := errors.AsType[*capture.MissingInputError](err); isMissing {
			err = &capture.MissingInputError{Name: upstream.Plan.Recipe + "/" + missing.Name}
		}
		if err != nil {
			return nil, fmt.Errorf("upstream trial %s: %w", id, err)
		}
		member, err := store.UpstreamMember(upstream.Trial.ReceiptDigest, files)
		if err != nil {
			return nil, fmt.Errorf("upstream trial %s: %w", id, err)
		}
		members = append(members, member)
		whole.AddDisclosures(exported)
		for _, warning := range exported.Warnings {
			whole.Warnings = append(whole.Warnings, "upstream trial "+id+": "+warning)
		}
	}
	for _, link := range v.lineage.Links {
		if link.Upstream == nil {
			whole.Warnings = append(whole.Warnings, fmt.Sprintf("input %s comes from trial %s, which is not at hand, so the bundle's lineage is partial", link.Input, link.Reference.Trial))
		}
	}
	return members, nil
}
