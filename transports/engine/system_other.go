//go:build !linux

package engine

import "os/exec"

// Containers are run from Linux only; these let the package compile elsewhere.

func detach(*exec.Cmd) {}

func ulimits() []string { return nil }
