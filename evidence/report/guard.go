package report

import (
	"slices"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/transports/secrets"
)

// guard searches for secrets in what the page shows beyond the first bytes of each output, which CheckExcerpts has covered.
type guard struct {
	allowed []string
	found   []evidence.Secret
}

func (g *guard) check(place, shown string) {
	const most = 100
	known := slices.ContainsFunc(g.found, func(s evidence.Secret) bool { return s.Place == place })
	if known || len(g.found) == most || secrets.Allows(g.allowed, place) {
		return
	}
	if secret := secrets.RulesFor(place).First(shown); secret != nil {
		g.found = append(g.found, evidence.Secret{Place: place, What: secret.Kind})
	}
}
