// Package recordtest makes observations for the tests of judges.
package recordtest

import (
	"runtime"

	"github.com/custody/custody/oracle/record"
)

// Exited is the record of a case that ended by itself.
func Exited(code int64, stdout, stderr record.Bytes) *record.Observation {
	return &record.Observation{
		Kind: record.KindCase, Role: "r", Name: "c", End: record.EndExit, ExitCode: &code,
		Started: new("2026-01-01T00:00:00.000000Z"), ElapsedNS: new(int64(0)), Stdout: stdout, Stderr: stderr,
	}
}

// Allocated is the bytes that do allocates.
func Allocated(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
