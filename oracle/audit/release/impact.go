package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
)

// How an advisory stands to a package, or to a deployment.
const (
	Affected    = "affected"
	Undecided   = "undecided"
	NotAffected = "not_affected"
)

// ImpactSpec names the blob of an Inventory.
type ImpactSpec struct {
	Inventory ledger.Digest `json:"inventory"`
}

// Inventory is what a planner read from advisories, SBOMs and the deployments file.
type Inventory struct {
	Advisories  []Advisory `json:"advisories"`
	SBOMs       []SBOM     `json:"sboms"`
	Deployments []Stocked  `json:"deployments"`
}

// Advisory names an OSV record.
type Advisory struct {
	ID        string   `json:"id"`
	Aliases   []string `json:"aliases"`
	Summary   string   `json:"summary"`
	Withdrawn bool     `json:"withdrawn"`
	// Digest is that of the record's text.
	Digest ledger.Digest `json:"digest"`
}

// SBOM is the part of one that the advisories name.
type SBOM struct {
	Digest   ledger.Digest `json:"digest"`
	Packages int           `json:"packages"`
	Matches  []Match       `json:"matches"`
}

// Match is a package that an advisory names. Ordering versions is the planner's work, since each ecosystem's rules keep changing.
type Match struct {
	Advisory string   `json:"advisory"`
	Package  string   `json:"package"`
	Version  string   `json:"version"`
	Status   string   `json:"status"`
	Reason   string   `json:"reason"`
	FixedIn  []string `json:"fixed_in"`
}

// Stocked is a deployment and the digest of its SBOM, if it has one.
type Stocked struct {
	Deployment `json:",inline"`
	SBOM       ledger.Digest `json:"sbom,omitzero"`
}

// Impact is the result.json of a search for what advisories touch.
type Impact struct {
	Schema     string     `json:"schema"`
	Status     string     `json:"status"`
	Advisories []Advisory `json:"advisories"`
	// Services, Environments and Images are those of the affected deployments.
	Services     []string   `json:"services"`
	Environments []string   `json:"environments"`
	Images       []string   `json:"images"`
	Deployments  []Exposure `json:"deployments"`
}

// Exposure is how the advisories stand to one deployment: as the gravest of its matches does.
type Exposure struct {
	Stocked `json:",inline"`
	Status  string  `json:"status"`
	Matches []Match `json:"matches"`
}

// Exposed reports whether the deployment is affected, or may be.
func (e Exposure) Exposed() bool { return e.Status == Affected || e.Status == Undecided }

const noPackages = "it has no SBOM, or one that lists no package"

// RunImpact is the workflow that carries advisories from packages to deployments.
func RunImpact(world *replay.World) error {
	var spec ImpactSpec
	var inventory Inventory
	if err := cmp.Or(world.Plan().RequireJudges(), world.Spec(&spec), world.Decode(spec.Inventory, &inventory)); err != nil {
		return err
	}
	result := &Impact{Schema: "custody/audit-impact/v1", Status: audit.Complete, Advisories: inventory.Advisories}
	sboms, counts := map[ledger.Digest]SBOM{}, map[string]int{}
	for _, sbom := range inventory.SBOMs {
		sboms[sbom.Digest] = sbom
	}
	for _, d := range inventory.Deployments {
		e := expose(d, sboms[d.SBOM])
		counts[e.Status]++
		if result.add(e); e.Status == Unobserved {
			world.Unobserved(d.Name(), noPackages)
		}
		if err := world.Emit(&replay.Row{Role: "impact", Case: d.Name(), Group: d.Environment, Status: e.Status, Proposed: true, Run: replay.Run{Detail: e}}); err != nil {
			return err
		}
	}
	for _, names := range []*[]string{&result.Services, &result.Environments, &result.Images} {
		*names = slices.Compact(slices.Sorted(slices.Values(*names)))
	}
	setCounts(world, counts, Affected, Undecided, NotAffected, Unobserved)
	heading := fmt.Sprintf("# Impact: %d of %d deployments are affected, and %d may be\n",
		counts[Affected], len(inventory.Deployments), counts[Undecided]+counts[Unobserved])
	for _, a := range inventory.Advisories {
		heading += "\n- " + audit.EscapeMarkdown(a.describe())
	}
	return write(world, result, heading, result.Table())
}

func (a Advisory) describe() string {
	text := "Advisory " + strings.Join(append([]string{a.ID}, a.Aliases...), ", ")
	if a.Withdrawn {
		text += " (withdrawn)"
	}
	return text + ": " + cmp.Or(a.Summary, "no summary")
}

func expose(d Stocked, sbom SBOM) Exposure {
	e := Exposure{Stocked: d, Status: NotAffected, Matches: sbom.Matches}
	switch {
	case sbom.Packages == 0:
		e.Status = Unobserved
	case slices.ContainsFunc(e.Matches, func(m Match) bool { return m.Status == Affected }):
		e.Status = Affected
	case slices.ContainsFunc(e.Matches, func(m Match) bool { return m.Status != NotAffected }):
		e.Status = Undecided
	}
	return e
}

func (i *Impact) add(e Exposure) {
	i.Deployments = append(i.Deployments, e)
	switch e.Status {
	case Unobserved:
		i.Status = audit.Partial
	case Affected:
		i.Services, i.Environments = append(i.Services, e.Service), append(i.Environments, e.Environment)
		if e.Image != "" {
			i.Images = append(i.Images, e.Image)
		}
	}
}

// Table has a row for each package that is or may be affected, and one for each deployment with none.
func (i *Impact) Table() [][]string {
	table := [][]string{{"Status", "Service", "Environment", "Image", "Advisory", "Package", "Note"}}
	for _, e := range i.Deployments {
		if !e.Exposed() {
			table = append(table, []string{e.Status, e.Service, e.Environment, e.Image, "", "", map[string]string{Unobserved: noPackages}[e.Status]})
		}
		for _, m := range e.Matches {
			note := m.Reason
			if len(m.FixedIn) > 0 {
				note += "; fixed in " + strings.Join(m.FixedIn, ", ")
			}
			if m.Status != NotAffected {
				table = append(table, []string{m.Status, e.Service, e.Environment, e.Image, m.Advisory, m.Package + " " + m.Version, note})
			}
		}
	}
	return table
}
