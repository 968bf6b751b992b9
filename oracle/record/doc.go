// Package record holds the stored forms: the plan, its steps and case tables,
// and the observation of a process, each with its one spelling.
//
// It is pure. The observer links it, so it imports nothing else of custody.
package record
