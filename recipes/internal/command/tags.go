package command

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/ledger"
)

const maxTags = 200

// fillTags gives a role's or a case's tags, with the values of its matrix among them.
func (p *drafter) fillTags(typed map[string]literal, m matrix, v *values) map[string]string {
	if len(typed)+len(m) == 0 {
		return nil
	}
	tags := make(map[string]string, len(typed)+len(m))
	for _, x := range v.variables[len(v.variables)-len(m):] {
		tags[x.name] = x.text
	}
	for name, value := range typed {
		tags[name] = strings.TrimSpace(v.fill(value.text)) // or a stray space in a cell would make another group
	}
	for name := range tags {
		p.tags[name] = true
		if name == "" || len(name) > 100 || len(p.tags) > maxTags {
			v.fail("a recipe may have %d tags, each with a name of 1 to 100 bytes", maxTags)
		}
	}
	return tags
}

// addTags stores the cases' tags, if they have any.
func (p *drafter) addTags(cases []planned) (ledger.Digest, error) {
	if !slices.ContainsFunc(cases, func(c planned) bool { return c.tags != nil }) {
		return "", nil
	}
	var lines bytes.Buffer
	for _, c := range cases {
		if err := json.MarshalWrite(&lines, c.tags, json.Deterministic(true)); err != nil {
			return "", err
		}
		lines.WriteByte('\n')
	}
	return p.Draft.AddBlob(lines.Bytes())
}
