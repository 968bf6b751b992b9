// Package audit turns an audit's plan and recorded effects into findings and
// output files. It is the same code in a run, in verification and in replay.
//
// An audit is a pipeline of small stages over one state (see Run). Proposers
// hand in a Submission each, from the plan or from an effect; the judge checks
// every line that they and the models cite against the masked snapshot. Whatever
// goes wrong on the way becomes a Problem, and any Problem makes the audit partial.
//
// The package is pure: no I/O, clock, randomness, goroutines or floating point.
// Its prompts, reasons and file formats are frozen under their version.
package audit

// The versions of these rules, as a plan names them. The second leaves report.md and
// result.sarif to its readers, and takes the scanners' arguments from the plan.
const (
	Version  = "audit/v1"
	Version2 = "audit/v2"
)
