package evidence

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/oracle/check"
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
	if v.Plan.CallsModels {
		add("the content of %s (compare = false), but for the scores in evaluation logs", v.NotCompared)
	} else {
		add("the content of %s (compare = false)", v.NotCompared)
	}
	add(`all but the digest of %s (keep = "digest")`, digestOnly)
	add("the values of %s (measured = true)", v.measured())
	return words
}

// measured names the metrics whose matches are masked.
func (v *Verified) measured() (names []string) {
	var spec struct {
		Measures []check.Measure `json:"measures"`
	}
	_ = json.Unmarshal(v.Plan.Spec, &spec) // a kind whose spec has another shape has no metrics
	for _, measure := range spec.Measures {
		if measure.Measured {
			names = append(names, measure.Name)
		}
	}
	return names
}

func listSome(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
