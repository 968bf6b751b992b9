package secrets

import "strings"

const (
	// reported is the kind of a secret that another tool found.
	reported = "reported by another tool"
	// minReported keeps a short value from being replaced all over the code.
	minReported = 8
)

// Reported makes secrets of a value that another tool found, for NewMasker to
// replace wherever they stand: one for each of its lines that is long enough.
func Reported(value string) (found []Secret) {
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) >= minReported && line != "REDACTED" && !strings.HasPrefix(line, "-----") {
			found = append(found, Secret{Kind: reported, Marker: marker(line, false), value: line})
		}
	}
	return found
}

// LineIn returns the number of the first line that holds the secret, from the given one on and then from the start; or 0.
func (s Secret) LineIn(lines []string, from int) int {
	for i := range lines {
		if at := (min(max(from, 1), len(lines)) - 1 + i) % len(lines); strings.Contains(lines[at], s.value) {
			return at + 1
		}
	}
	return 0
}
