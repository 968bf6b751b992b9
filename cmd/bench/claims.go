package main

import (
	"fmt"
	"strings"
)

// claims shows that a claims file verifies its trial once: twenty cheap values cost little more than one.
func (b *bench) claims() ([]row, error) {
	trial, err := b.synthesise(million / 10)
	if err != nil {
		return nil, err
	}
	var sides []func() error
	for _, values := range []int{20, 1} {
		var text strings.Builder
		fmt.Fprintf(&text, "schema = 'custody/claims/v1'\nevidence.e.path = '.custody/trials/%s/%[1]s'\n", trial)
		for i := range values {
			fmt.Fprintf(&text, "values.v%d.sql = 'select wall_s from runs limit 1 offset %[1]d'\n", i)
		}
		name := fmt.Sprintf("claims-%d.toml", values)
		if err := b.write(name, text.String()); err != nil {
			return nil, err
		}
		sides = append(sides, func() error {
			_, _, err := b.execute(b.custody, "claims", name)
			return err
		})
	}
	times, err := takeTurns(b.rounds, sides...)
	if err != nil {
		return nil, err
	}
	return []row{atMost(2, "Claims with 20 values over 100,000 observations", times[0], "With one value", times[1])}, nil
}
