//go:build !unix

package model

import "os/exec"

// killGroupOnCancel leaves the default, which ends the command alone: there are no process groups here.
func killGroupOnCancel(*exec.Cmd) {}
