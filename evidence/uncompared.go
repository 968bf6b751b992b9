package evidence

import (
	"fmt"
	"strings"

	"github.com/custody/custody/oracle/record"
)

// Uncompared says in words what a comparison with another trial does not read.
func (v *Verified) Uncompared() []string {
	var words []string
	add := func(format string, names []string) {
		if len(names) > 0 {
			words = append(words, fmt.Sprintf(format, listSome(names)))
		}
	}
	var digestOnly []string
	for _, source := range v.DigestOnly {
		digestOnly = append(digestOnly, strings.TrimPrefix(source, record.FilePrefix))
	}
	add("the content of %s (compare = false)", v.NotCompared)
	add(`all but the digest of %s (keep = "digest")`, digestOnly)
	return words
}

func listSome(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
