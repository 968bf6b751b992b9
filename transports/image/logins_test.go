package image

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
)

func TestPodmansLoginsCountBesideDockers(t *testing.T) {
	home := t.TempDir()
	for variable, value := range map[string]string{"HOME": home, "DOCKER_CONFIG": home + "/.docker", "XDG_RUNTIME_DIR": home, "XDG_CONFIG_HOME": "", "REGISTRY_AUTH_FILE": ""} {
		t.Setenv(variable, value)
	}
	// The users are a, b, c and d.
	for file, text := range map[string]string{
		".docker/config.json":          `{"auths": {"docker.example": {"auth": "YTp4"}}}`,
		"containers/auth.json":         `{"auths": {"podman.example": {"auth": "Yjp4"}, "podman.example/team": {"auth": "Yzp4"}}}`,
		".config/containers/auth.json": `{"auths": {"docker.io": {"auth": "ZDp4"}}}`,
	} {
		path := filepath.Join(home, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for repository, want := range map[string]string{
		"docker.example/app": "a", "podman.example/app": "b", "podman.example/team/app": "c", "alpine": "d", "other.example/app": "",
	} {
		login := must(logins.Resolve(must(name.NewRepository(repository))))
		if got := must(login.Authorization()).Username; got != want {
			t.Errorf("%s is pulled as %q, want %q", repository, got, want)
		}
	}
}
