package observer

import "strings"

// addTo completes a step's environment. The recipe's own libraries come before the driver's.
func (g *GPUs) addTo(env map[string]string) {
	if g == nil {
		return
	}
	for _, entry := range g.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	if g.Libraries != "" {
		env["LD_LIBRARY_PATH"] = strings.TrimPrefix(env["LD_LIBRARY_PATH"]+":"+g.Libraries, ":")
	}
}

// mechanism says what holds steps to their GPUs, or is "" if a device is missing.
func (g *GPUs) mechanism() string {
	switch {
	case g == nil:
		return ""
	case len(g.Nodes) == 0:
		return "environment"
	}
	for node := range g.Nodes {
		if FileID(node) == "" {
			return ""
		}
	}
	return "devices"
}
