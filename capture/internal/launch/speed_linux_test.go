package launch

import (
	"bytes"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/custody/custody/oracle/record"
)

// BenchmarkTrivialCases times a unit of 500 trivial cases and, in turn with it, a bare loop of the same processes.
func BenchmarkTrivialCases(b *testing.B) {
	const cases = 500
	step := record.Step{Kind: record.KindCase, Argv: []string{"/bin/echo", "ok"}}
	for _, g := range targets {
		b.Run(g.String(), func(b *testing.B) {
			r := g.open(b)
			var bare, guarded time.Duration
			for b.Loop() {
				start := time.Now()
				for range cases {
					loop := exec.Command(step.Argv[0], step.Argv[1:]...)
					loop.Stdout, loop.Stderr, loop.Env = new(bytes.Buffer), new(bytes.Buffer), []string{"LC_ALL=C"}
					check(loop.Run())
				}
				bare += time.Since(start)
				start = time.Now()
				if last := r.run(b, Unit{Steps: slices.Repeat([]record.Step{step}, cases)})[cases-1]; outcome(last) != "exit 0: ok" {
					b.Fatal(outcome(last))
				}
				guarded += time.Since(start)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(guarded.Seconds()*1000/float64(b.N*cases), "ms/case")
			b.ReportMetric(guarded.Seconds()/bare.Seconds(), "x-bare")
		})
	}
}

func BenchmarkOpen(b *testing.B) {
	for _, g := range targets {
		b.Run(g.String(), func(b *testing.B) {
			cfg := g.open(b).cfg
			for b.Loop() {
				check(must(Open(b.Context(), cfg)).Close())
			}
		})
	}
}
