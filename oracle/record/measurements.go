package record

import "strings"

// Measurements is a copy of the observation's exit, times and memory alone. It shares no memory with o.
func (o *Observation) Measurements() *Observation {
	p := new(Parser) // for its one allocation
	kept := &p.observation
	number := func(i int, n *int64) *int64 {
		if n == nil {
			return nil
		}
		p.known.numbers[i] = *n
		return &p.known.numbers[i]
	}
	kept.ExitCode, kept.Signal = number(0, o.ExitCode), number(1, o.Signal)
	kept.ElapsedNS, kept.CPUNS, kept.PeakBytes = number(2, o.ElapsedNS), number(3, o.CPUNS), number(4, o.PeakBytes)
	if o.Started != nil {
		p.known.started = strings.Clone(*o.Started)
		kept.Started = &p.known.started
	}
	return kept
}
