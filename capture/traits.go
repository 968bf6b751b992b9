package capture

import (
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// InputsDigest stands for the content of the plan's inputs, whatever their
// names. A plan with no inputs stands for itself by its recipe's name.
func InputsDigest(p *record.Plan) ledger.Digest {
	var manifests []string
	for _, input := range p.Inputs {
		manifests = append(manifests, string(input.Manifest))
	}
	if len(manifests) == 0 {
		manifests = []string{p.Recipe}
	}
	slices.Sort(manifests)
	return ledger.Sum(fmt.Append(nil, manifests))
}

// Timed reports whether the plan's results are times, which depend on the machine.
func Timed(p *record.Plan) bool {
	timed := p.Serial
	for _, r := range p.Runtimes {
		timed = timed || r.Limits.CPUTimeNS > 0 || r.Limits.Exclusive
	}
	return timed
}

// BaseName is a unit's name without the digest of its request.
func BaseName(unit string) string {
	base, _, _ := strings.Cut(unit, "@")
	return base
}
