package sandbox

import (
	"path/filepath"
	"strings"
)

// topology is where libraries count processors, caches and memory nodes.
var topology = []string{"sys/devices/system/cpu", "sys/devices/system/node"}

func (b *builder) furnish(layout *Layout) {
	if !layout.Furnished {
		return
	}
	if layout.Root == "" {
		b.settings()
	}
	if len(layout.Devices) > 0 {
		// A GPU's libraries look for it on its bus, and for their driver among the modules.
		b.do("show /sys", func() error { return bindReadOnly("/sys", "sys") })
		return
	}
	for _, folder := range topology {
		b.borrowMatches(folder)
	}
}

// settings fills /etc for the host runtime. The accounts are the sandbox's own.
func (b *builder) settings() {
	for name, content := range OwnFiles(ID, true) {
		b.write(name, content)
	}
	b.symlink(UTC, LocalTime)
	for _, pattern := range toolSettings {
		b.borrowMatches("etc/" + pattern)
	}
}

// borrowMatches shows the host's files that match a pattern, at their own paths.
func (b *builder) borrowMatches(pattern string) {
	matches, _ := filepath.Glob("/" + pattern)
	for _, match := range matches {
		name := strings.TrimPrefix(match, "/")
		b.mkdir(filepath.Dir(name))
		b.borrow("/", []string{name})
	}
}
