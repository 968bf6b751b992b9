// Command custody-observer is the static program that custody mounts into
// Docker and Podman containers. Install it beside custody; it is not run by hand.
package main

import (
	"fmt"
	"os"

	// It takes over before main when custody starts this program.
	_ "github.com/custody/custody/capture/observer"
)

func main() {
	fmt.Fprintln(os.Stderr, "custody-observer is started by `custody run --transport docker` or `podman`. Keep it beside custody or on PATH.")
	os.Exit(1)
}
