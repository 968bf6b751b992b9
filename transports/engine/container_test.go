package engine

import (
	"slices"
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
