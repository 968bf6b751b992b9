package gpu

import (
	"cmp"
	"io/fs"
	"path"
	"strings"
)

// describe asks the kernel, whose files are in root, for the model and driver behind a GPU's device nodes. Either may be "".
func describe(root fs.FS, nodes []string) (model, driver string) {
	read := func(name string) string {
		data, _ := fs.ReadFile(root, name)
		return strings.ToValidUTF8(strings.TrimSpace(string(data)), "?")
	}
	cards, _ := fs.Glob(root, "proc/driver/nvidia/gpus/*/information")
	for _, node := range nodes {
		for _, card := range cards {
			if about := read(card); node == "/dev/nvidia"+field(about, "Device Minor:") {
				return field(about, "Model:"), "nvidia " + read("sys/module/nvidia/version")
			}
		}
	}
	for _, node := range nodes {
		folder := "sys/class/drm/" + path.Base(node) + "/device/"
		about := read(folder + "uevent")
		if module := field(about, "DRIVER="); module != "" {
			// A driver that is part of the kernel has its version.
			version := cmp.Or(read("sys/module/"+module+"/version"), read("proc/sys/kernel/osrelease"))
			return cmp.Or(read(folder+"product_name"), field(about, "PCI_ID=")), module + " " + version
		}
	}
	return "", ""
}

func field(text, label string) string {
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, label); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
