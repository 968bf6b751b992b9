package capture

import (
	"cmp"
	"os"
	"strings"
)

// cpuModel names the first processor as Linux does. Arm has numbers in place of a name.
func cpuModel() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	first, _, _ := strings.Cut(string(info), "\n\n")
	var parts []string
	for line := range strings.Lines(first) {
		key, value, _ := strings.Cut(line, ":")
		switch key, value = strings.TrimSpace(key), strings.TrimSpace(value); key {
		case "model name", "cpu", "uarch":
			parts = append([]string{value}, parts...)
		case "cpu family", "model", "CPU implementer", "CPU part":
			parts = append(parts, key+" "+value)
		}
	}
	return cmp.Or(strings.ToValidUTF8(strings.Join(parts, ", "), "?"), "unknown")
}
