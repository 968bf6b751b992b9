package capture

import "runtime/debug"

// Version is the version of the custody module in this program.
func Version() string {
	const module = "github.com/custody/custody"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
