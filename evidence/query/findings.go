package query

import (
	"github.com/go-json-experiment/json"

	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
)

var findingFields = []field[*audit.Finding]{
	text("id", func(f *audit.Finding) string { return f.ID }),
	text("fingerprint", func(f *audit.Finding) string { return f.Fingerprint }),
	text("proposer", func(f *audit.Finding) string { return f.Proposer }),
	text("rule", func(f *audit.Finding) string { return f.Rule }),
	integer("cwe", func(f *audit.Finding) int { return f.CWE }),
	text("severity", func(f *audit.Finding) string { return f.Severity }),
	text("message", func(f *audit.Finding) string { return f.Message }),
	text("file", func(f *audit.Finding) string { return f.File }),
	integer("line", func(f *audit.Finding) int { return f.Line }),
	integer("end_line", func(f *audit.Finding) int { return f.EndLine }),
	text("basis", func(f *audit.Finding) string { return string(f.Basis) }),
	text("status", func(f *audit.Finding) string { return string(f.Status) }),
	text("reason", func(f *audit.Finding) string { return f.Reason }),
	text("decided_by", func(f *audit.Finding) string { return f.DecidedBy }),
	flag("reportable", func(f *audit.Finding) bool { return f.Reportable }),
	optionalText("baseline_state", func(f *audit.Finding) string { return f.BaselineState }),
	optionalText("json", func(f *audit.Finding) string {
		whole, _ := json.Marshal(f) // verification has just encoded it for result.json
		return string(whole)
	}),
}

func (l *loader) addFindings(result *replay.Result) {
	if found, isAudit := result.Value.(*audit.Result); isAudit && l.findings.wanted {
		for _, finding := range found.Findings {
			l.findings.add(finding)
		}
	}
}
