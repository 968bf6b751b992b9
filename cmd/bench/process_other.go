//go:build !linux

package main

import (
	"os"
	"os/exec"
)

func runAsGroup(command *exec.Cmd) error { return command.Run() }

func forgetOwnPeak() {}

// peakBytes is unknown here, which the table shows as a miss.
func peakBytes(*os.ProcessState) int64 { return 0 }
