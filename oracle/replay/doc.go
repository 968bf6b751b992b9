// Package replay plays a workflow over a trial's records, and rebuilds the receipt.
//
// A Workflow touches the world only by asking a World for effects. A run's Source
// performs those that are not on record, and verification's performs none, so
// resuming, verifying and replaying are the same code.
//
// It knows no kind. It is the only part of the oracle that opens files, always
// through the ledger, or starts goroutines.
package replay
