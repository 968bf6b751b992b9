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
		if line = strings.TrimSpace(line); len(line) >= minReported && line != "REDACTED" && !strings.HasPrefix(line, "-----") {
			found = append(found, Secret{Kind: reported, Marker: marker(line, false), value: line})
		}
	}
	return found
}

// LineIn returns the first line of text, from the given one on and then from the start, that holds the secret; or 0.
func (s Secret) LineIn(text string, from int) (first int) {
	number := 0
	for line := range strings.Lines(text) {
		if number++; strings.Contains(line, s.value) {
			if number >= from {
				return number
			} else if first == 0 {
				first = number
			}
		}
	}
	return first
}
