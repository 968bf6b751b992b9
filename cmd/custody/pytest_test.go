package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// lacking skips a test for want of something that CI sets up, and fails it there.
func lacking(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("needs " + what)
	}
	t.Skip("needs " + what)
}

func TestPytestSuite(t *testing.T) {
	t.Parallel()
	if exec.Command("/usr/bin/dpkg-query", "--status", "python3-pytest").Run() != nil {
		lacking(t, "Debian's python3-pytest")
	}
	testscript.Run(t, scriptParams(t, "testdata/pytest"))
}
