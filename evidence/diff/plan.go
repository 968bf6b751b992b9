package diff

import (
	"fmt"
	"strings"

	"github.com/custody/custody/capture/plandiff"
	"github.com/custody/custody/evidence"
)

func (d *Diff) comparePlans(a, b *evidence.Verified) (err error) {
	var plans, runtimes [2]plandiff.Facts
	for i, pair := range [][2]*evidence.Verified{{a, b}, {b, a}} {
		own, other := pair[0], pair[1]
		if plans[i], runtimes[i], err = planOf(own).Describe(planOf(other)); err != nil {
			return fmt.Errorf("%s: %w", own.Source.Path, err)
		}
		for _, context := range own.Summary.Contexts {
			runtimes[i].AddContext(context)
		}
		if models := own.Summary.Models; models != nil {
			runtimes[i]["model.weights"] = strings.Join(models.Weights, ", ")
		}
	}
	d.Plan.compare(plans)
	d.Runtime.compare(runtimes)
	return nil
}

func planOf(v *evidence.Verified) plandiff.Side {
	return plandiff.Side{Plan: v.Plan, Blob: v.Trial.Blob}
}

func (c *Changes) compare(sides [2]plandiff.Facts) {
	for _, change := range plandiff.Changes(sides[0], sides[1]) {
		c.add(change.Name, change.A, change.B)
	}
}
