// Package check turns observations into verdicts and numbers: exact streams,
// patterns, tolerances, JUnit reports, measures and their statistics.
//
// It is pure, and what a released version of a judge decides never changes.
package check
