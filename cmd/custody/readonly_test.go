//go:build linux

package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// The kernel's own account of a verification shows that it only reads.
func TestVerifyOnlyReads(t *testing.T) {
	if _, err := exec.LookPath("strace"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs strace")
	}
	w := newWorkbench(t, "true", 1)
	w.expect(w.start("run", "r.toml", "--trial", "t"), 0, "complete")
	cmd := exec.Command("strace", "-f", "-qq", "-o", "trace", "-e", "trace=%network,%file,flock,fork,vfork", "custody", "verify", "t")
	cmd.Dir = w.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	trace := w.read("trace")
	forbidden := regexp.MustCompile(`(?m)^\d+ +(socket|connect|flock|v?fork|mkdir|rename|unlink|link|symlink|chmod|fchmod|truncate)\w*\(.*|.*O_(WRONLY|RDWR|CREAT).*`)
	for _, call := range forbidden.FindAllString(trace, -1) {
		t.Error(call)
	}
	if strings.Count(trace, "execve(") != 1 || !strings.Contains(trace, "packets/sha256") {
		t.Errorf("it started a process, or read no packet:\n%s", trace)
	}
}
