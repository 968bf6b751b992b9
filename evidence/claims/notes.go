package claims

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/lazy"
)

var unreadableMetric = lazy.Regexp(`^role\.(.+)\.unreadable$`)

func (e *Evidence) countLeftOut() {
	e.Superseded, e.Unreadable, e.Uncompared = e.count("superseded"), record.Metrics{}, e.verified.Uncompared()
	for _, upstream := range e.verified.Upstream() {
		e.Superseded += countOf(upstream.Summary.Metrics, "superseded")
	}
	for name, count := range e.Metrics {
		match := unreadableMetric().FindStringSubmatch(name)
		if match != nil && count != "0" && !strings.Contains(name, ".case.") {
			e.Unreadable[match[1]] = count
		}
	}
}

// evidenceNotes say what no number from this evidence shows.
func evidenceNotes(cited []*Citation) (notes []string) {
	for _, c := range cited {
		var parts []string
		if slices.Contains(c.Labels, "retried") {
			parts = append(parts, "retried")
		}
		if c.Superseded > 0 {
			parts = append(parts, fmt.Sprintf("superseded attempts: %d", c.Superseded))
		}
		if len(c.Unreadable) > 0 {
			parts = append(parts, "unreadable values: "+inWords(c.Unreadable, "%s of %s"))
		}
		if len(parts) > 0 {
			notes = append(notes, c.Name+": "+strings.Join(parts, "; "))
		}
	}
	return notes
}

// inWords lists counts, each in a format that takes the count and then its name.
func inWords(counts record.Metrics, format string) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf(format, counts[name], name))
	}
	return strings.Join(parts, ", ")
}

// uncomparedNotes are for claims alone: they bear on repeating the experiment, and change no table or figure.
func uncomparedNotes(cited []*Citation) (notes []string) {
	for _, c := range cited {
		if len(c.Uncompared) > 0 {
			notes = append(notes, c.Name+": a reproduction does not compare "+strings.Join(c.Uncompared, ", or "))
		}
	}
	return notes
}
