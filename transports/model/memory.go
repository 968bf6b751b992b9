package model

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

// guardMemory keeps a server on this machine from being driven into swap.
// Where the kernel does not say what is available, there is no guard.
func (c *Client) guardMemory() error {
	if !c.declared.loopback() {
		return nil
	}
	meminfo, _ := os.ReadFile("/proc/meminfo")
	_, rest, _ := strings.Cut(string(meminfo), "MemAvailable:")
	var availableKiB int64
	fields, _ := fmt.Sscan(rest, &availableKiB)
	floor := *cmp.Or(c.declared.MinMemoryMiB, new(int64(defaultMinMemoryMiB)))
	if fields == 1 && availableKiB>>10 < floor {
		return fmt.Errorf("%d MiB of memory is available, and the local model %s is called only above %d MiB: free some, or lower --model-min-memory",
			availableKiB>>10, c.choice.Name, floor)
	}
	return nil
}
