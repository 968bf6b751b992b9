package capture

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/custody/custody/capture/internal/installed"
	"github.com/custody/custody/capture/internal/rooted"
	"github.com/custody/custody/transports/lazy"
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

var (
	memoryTotal = lazy.Regexp(`MemTotal:\s+(\d+) kB`)
	glibcBanner = lazy.Regexp(`^GNU C Library \(([^)]{1,100})\) [a-z]+ release version (\d+\.\d+)`)
)

// thisMachine is what each unit's conditions say of where it ran. It names no host and no user.
var thisMachine = sync.OnceValue(func() map[string]string {
	host := rooted.Root("")
	facts := map[string]string{
		"system": installed.System(host), "libc": cLibrary(host), "cpu": cpuModel(), "cores": strconv.Itoa(runtime.NumCPU()),
		"kernel": "Linux " + strings.TrimSpace(strings.ToValidUTF8(string(host.Head("/proc/sys/kernel/osrelease", 200)), "?")),
	}
	if match := memoryTotal().FindSubmatch(host.Head("/proc/meminfo", 200)); match != nil {
		facts["memory_kib"] = string(match[1])
	}
	maps.DeleteFunc(facts, func(_, value string) bool { return value == "" })
	return facts
})

// cLibrary names the one that lies beside the shell's loader.
func cLibrary(host rooted.Root) string {
	shell := rooted.ReadObject(host.Find("/bin/sh", ""))
	if shell == nil {
		return ""
	}
	if strings.Contains(shell.Loader, "musl") {
		return "musl"
	}
	library, _ := os.ReadFile(path.Join(path.Dir(host.Find(shell.Loader, "")), "libc.so.6")) // then it is not known
	for {
		at := bytes.Index(library, []byte("GNU C Library ("))
		if at < 0 {
			return ""
		}
		if match := glibcBanner().FindSubmatch(library[at:min(at+200, len(library))]); match != nil {
			return strings.ToValidUTF8(fmt.Sprintf("glibc %s (%s)", match[2], match[1]), "?")
		}
		library = library[at+1:]
	}
}
