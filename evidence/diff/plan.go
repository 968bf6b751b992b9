package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/capture/pack"
	"github.com/custody/custody/capture/plandiff"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/oracle/record"
)

func (d *Diff) comparePlans(a, b *evidence.Verified) error {
	plans, runtimes, err := plandiff.Describe([2]plandiff.Side{planOf(a), planOf(b)}, d.Sample != nil)
	if err != nil {
		return fmt.Errorf("%s and %s: %w", a.Source.Path, b.Source.Path, err)
	}
	machines := [2][]map[string]string{evidence.Machines(a.Result), evidence.Machines(b.Result)}
	for i, own := range []*evidence.Verified{a, b} {
		for _, context := range own.Summary.Contexts {
			runtimes[i].AddContext(context)
		}
		if models := own.Summary.Models; models != nil {
			runtimes[i]["model.weights"] = strings.Join(models.Weights, ", ")
		}
		if machines[1-i] != nil {
			runtimes[i].AddMachines(machines[i])
		}
	}
	d.Plan.compare(plans)
	d.Runtime.compare(runtimes)
	d.Unpinned = unpinned(a.Plan, b.Plan)
	if ranInPack(a.Plan) && ranOnHost(b.Plan) || ranOnHost(a.Plan) && ranInPack(b.Plan) {
		d.Unpinned = "the packed image's files beyond the tools and libraries that the plan lists; no signature covers them"
	}
	return nil
}

func ranOnHost(plan *record.Plan) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(plan.Runtimes)), func(r record.Runtime) bool { return r.Image == record.Host })
}

func ranInPack(plan *record.Plan) bool {
	return slices.Contains(plan.Labels, pack.Label) && !ranOnHost(plan)
}

// unpinned names what the hosts of two plans may differ in unseen, or is "".
func unpinned(plans ...*record.Plan) (what string) {
	for _, plan := range plans {
		for _, runtime := range plan.Runtimes {
			switch {
			case runtime.Image != record.Host:
				return "" // the images are named as the same, or not
			case runtime.Libraries == "":
				what = UnrecordedLibraries
			case what == "":
				what = "the host's files beyond its tools and the libraries that they declare"
			}
		}
	}
	return what
}

// UnrecordedLibraries is Diff.Unpinned where a trial is from before libraries were fingerprinted.
const UnrecordedLibraries = "the host's libraries, which a trial does not have on record"

// sampleSide is 0 or 1 if that trial is a spot check and the other is none, or else -1.
func sampleSide(a, b *evidence.Verified, opts Options) int {
	isSample := func(v *evidence.Verified) bool { return slices.Contains(v.Plan.Labels, plandiff.SpotCheck) }
	switch {
	case isSample(b) && (!isSample(a) || opts.SampleOfA):
		return 1
	case isSample(a) && !isSample(b):
		return 0
	}
	return -1
}

func planOf(v *evidence.Verified) plandiff.Side {
	return plandiff.Side{Plan: v.Plan, Blob: v.Trial.Blob}
}

func (c *Changes) compare(sides [2]plandiff.Facts) {
	for _, change := range plandiff.Changes(sides[0], sides[1]) {
		c.add(change.Name, change.A, change.B)
	}
}
