package planner

import (
	"slices"

	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/secrets"
)

var variableName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]{0,99}$`)

// secretNames checks the names of the secrets. Its message never quotes one, which may be a value by mistake.
func (p *Planner) secretNames(c *Common) ([]string, error) {
	for i, name := range c.Runtime.Secrets {
		if !variableName().MatchString(name) || secrets.MaskTokens(name) != name {
			return nil, p.File.Errorf("runtime.secrets", "secret %d is not the name of a variable; give only the name, such as HF_TOKEN, and set it in your environment", i+1)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(c.Runtime.Secrets))), nil
}
