package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// pipePatience is how long a pipe may stay empty before it counts as one that a CI job or a supervisor just holds open.
const pipePatience = 250 * time.Millisecond

// checkStdin refuses input that is meant for a one-off command, which would run on none and be sealed as if it had read it.
func (a *app) checkStdin() error {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&fs.ModeNamedPipe == 0 && !info.Mode().IsRegular() {
		return nil
	}
	fed := make(chan bool, 1)
	go func() {
		n, _ := os.Stdin.Read(make([]byte, 1)) // an error feeds nothing either
		fed <- n > 0
	}()
	isFed := false
	select {
	case isFed = <-fed:
	case <-time.After(pipePatience):
		if isFed = isOutputOfAProgram(info); !isFed {
			a.warn("standard input is a pipe that is still empty, and what comes through it will not reach the command")
		}
	}
	if isFed {
		return errors.New("standard input would not reach the command. Put it in a file in this folder and run -- sh -c 'COMMAND < FILE'; " +
			"or, if it is not meant for the command, add < /dev/null")
	}
	return nil
}

// isOutputOfAProgram recognises the pipe of a pipeline whose earlier part is slow to print.
func isOutputOfAProgram(pipe fs.FileInfo) bool {
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is valid
	return slices.ContainsFunc(processes, func(process string) bool {
		info, err := os.Stat(process + "/fd/1")
		return err == nil && os.SameFile(info, pipe)
	})
}
