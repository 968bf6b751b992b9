package cgroup

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// mayDivide is false for the cgroup of a systemd unit without Delegate=yes. That is systemd's to
// manage, and by its default OOMPolicy one case at its memory limit would end the whole unit, custody included.
func mayDivide(folder string) bool {
	unit := filepath.Base(folder)
	if !strings.HasSuffix(unit, ".service") && !strings.HasSuffix(unit, ".scope") {
		return true
	}
	manager := "--system"
	if strings.Contains(filepath.Dir(folder), "/user@") {
		manager = "--user"
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	answer, _ := exec.CommandContext(ctx, "systemctl", manager, "show", "--property=Delegate", "--", unit).Output()
	return strings.TrimSpace(string(answer)) == "Delegate=yes"
}
