package command

import "strings"

// workedInputs names the inputs that a role copies or starts in.
func (p *drafter) workedInputs() map[string]bool {
	worked := map[string]bool{}
	for _, r := range p.recipe.Roles {
		// What is wrong with a role is reported once it is planned.
		_ = r.Matrix.each(nil, func(v *values) error {
			worked[v.fill(r.Copy)] = true
			if dir := v.fill(r.Dir); strings.HasPrefix(dir, "/inputs/") {
				input, _ := splitInput(dir)
				worked[input] = true
			}
			return nil
		})
	}
	return worked
}
