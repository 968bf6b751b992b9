package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestNothingOfAnImageOrAPathBecomesWritable(t *testing.T) {
	args := (&Engine{name: "docker", path: "docker"}).Command(&Container{
		Image:  &Image{ID: "sha256:1", Volumes: []string{"/data", "/tmp/"}},
		Mounts: map[string]string{"/inputs/a": `/cache/x,readonly=false,"y`},
	}).Args
	want := []string{
		"--mount=type=tmpfs,target=/data,readonly",
		`--mount=type=bind,"source=/cache/x,readonly=false,""y",target=/inputs/a,readonly`,
		"sha256:1",
	}
	if got := args[len(args)-len(want):]; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoEngineIsAskedForALimitThatItWouldRefuse(t *testing.T) {
	for _, test := range []struct {
		name, info string
		wantQuota  bool
	}{{"docker", "", true}, {"podman", "v2 cpuset cpu memory pids", true}, {"podman", "v2 memory pids", false}} {
		e := &Engine{name: test.name, path: filepath.Join(t.TempDir(), test.name)}
		if err := os.WriteFile(e.path, []byte("#!/bin/sh\necho "+test.info+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := e.Survey(t.Context()); err != nil {
			t.Fatal(err)
		}
		line := strings.Join(e.Command(&Container{Image: &Image{}, CPUs: 1}).Args, " ")
		if strings.Contains(line, "--cpus") || strings.Contains(line, "--cpu-quota=100000 ") != test.wantQuota {
			t.Errorf("%+v: %s", test, line)
		}
		if test.name == "podman" && !strings.Contains(line, "--tmpfs=/dev/shm:rw") {
			t.Errorf("/dev/shm would be read-only from Podman 4.7 on: %s", line)
		}
	}
}
