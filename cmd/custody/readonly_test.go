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
	w.expect(w.start("init", "claims", "t"), 0, "")
	w.expect(w.start("export", "claims.toml", "--out", "paper.custody"), 0, "wrote")
	for target, read := range map[string]string{"t": "packets/sha256", "paper.custody": "paper.custody"} {
		requireOnlyReads(t, w, target, read)
	}
}

func requireOnlyReads(t *testing.T, w workbench, target, read string) {
	t.Helper()
	cmd := exec.Command("strace", "-f", "-qq", "-o", "trace", "-e", "trace=%network,%file,flock,fork,vfork", "custody", "verify", target)
	cmd.Dir = w.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	trace := w.read("trace")
	forbidden := regexp.MustCompile(`(?m)^\d+ +(socket|connect|flock|v?fork|mkdir|rename|unlink|link|symlink|chmod|fchmod|truncate)\w*\(.*|.*O_(WRONLY|RDWR|CREAT).*`)
	for _, call := range forbidden.FindAllString(trace, -1) {
		t.Error(call)
	}
	if strings.Count(trace, "execve(") != 1 || !strings.Contains(trace, read) {
		t.Errorf("it started a process, or read no evidence:\n%s", trace)
	}
}
