package audit

import (
	"errors"
	"strings"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// Kind says how to read an audit. Its plans stay in the first version, in which a tool's output is whole, and can be masked, before it is stored.
var Kind = replay.Kind{Workflow: Run, PlanVersion: record.V1, Findings: true, GroupNoun: "rule", HoldsSource: true, Excluded: excludedPaths, CheckInputs: checkInputs}

// OperatorRules is in the staged name of each Semgrep rule file that is not custody's own.
const OperatorRules = "rules"

func excludedPaths(trial *replay.Result) record.Metrics {
	excluded, c := record.Metrics{}, trial.Value.(*Result).Coverage
	note := func(reason string, paths int) {
		if paths > 0 {
			excluded[reason+" paths"] = record.Int(paths)
		}
	}
	note("excluded", len(c.Excluded))
	note("quarantined", len(c.Quarantined))
	note("skipped", len(c.Skipped))
	note("unreadable", len(c.Unreadable))
	note("uncommitted", len(c.Uncommitted))
	note("unanalysed", len(c.Unanalysed))
	return excluded
}

// checkInputs keeps the operator's Semgrep rules, whose licence may forbid it, out of a bundle.
func checkInputs(trial *replay.Result) error {
	rules, planned := trial.Plan.Inputs[SemgrepRules]
	if !planned {
		return nil
	}
	manifest, err := replay.ManifestOf(trial.Trial, rules)
	for _, file := range manifest {
		if strings.HasSuffix(string(file.Path), "-"+OperatorRules+".yaml") {
			return errors.New("this audit's inputs hold the rules of --semgrep-config, which are never exported; leave out --with-inputs")
		}
	}
	return err
}
