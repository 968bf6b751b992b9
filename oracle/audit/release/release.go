// Package release judges what is deployed: whether a fix is running, and what
// an advisory touches. It is pure, and its rules are frozen under the versions below.
package release

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// The names of the workflows in a plan.
const (
	DeployedVersion = "audit-deployed/v1"
	ImpactVersion   = "audit-impact/v1"
)

// Deployment is one service in one environment, as the operator lists it.
type Deployment struct {
	Service     string `json:"service"`
	Environment string `json:"environment"`
	Image       string `json:"image,omitzero"`
	Commit      string `json:"commit,omitzero"`
}

// Name is unique among a plan's deployments.
func (d Deployment) Name() string {
	name := d.Service + "/" + d.Environment
	for _, part := range []string{d.Image, d.Commit} {
		if part != "" {
			name += " " + part
		}
	}
	return name
}

// write makes result.json, and a report.md of a heading and a table whose first row names the columns.
func write(world *replay.World, result any, heading string, table [][]string) error {
	data, err := json.Marshal(result, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	world.Return(result)
	var page strings.Builder
	page.WriteString(heading + "\n\n")
	for i, row := range table {
		for _, cell := range row {
			page.WriteString("| " + audit.EscapeMarkdown(cell) + " ")
		}
		if page.WriteString("|\n"); i == 0 {
			page.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return errors.Join(world.Output(audit.ResultFile, append(data, '\n')), world.Output(audit.ReportFile, []byte(page.String())))
}

func setCounts(world *replay.World, counts map[string]int, names ...string) {
	for _, name := range names {
		world.Metrics()[name] = record.Int(counts[name])
	}
}
