package image

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
)

// logins are Docker's, and then Podman's. The default keychain alone
// reads Podman's only where there is no ~/.docker/config.json at all.
var logins = authn.NewMultiKeychain(authn.DefaultKeychain, podmanLogins{})

// podmanLogins reads the files of containers-auth.json(5), which have Docker's format.
type podmanLogins struct{}

func podmanAuthFiles() []string {
	if file := os.Getenv("REGISTRY_AUTH_FILE"); file != "" {
		return []string{file}
	}
	session := fmt.Sprintf("/run/containers/%d/auth.json", os.Getuid())
	if folder := os.Getenv("XDG_RUNTIME_DIR"); folder != "" {
		session = filepath.Join(folder, "containers", "auth.json")
	}
	home, _ := os.UserHomeDir()
	settings := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	return []string{session, filepath.Join(settings, "containers", "auth.json")}
}

func (podmanLogins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	for _, name := range podmanAuthFiles() {
		login, err := readLogin(name, target)
		if err != nil {
			return nil, fmt.Errorf("Podman's logins in %s: %w", name, err) //nolint:staticcheck // a name
		}
		if login != authn.Anonymous {
			return login, nil
		}
	}
	return authn.Anonymous, nil
}

func readLogin(name string, target authn.Resource) (authn.Authenticator, error) {
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return authn.Anonymous, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stored, err := config.LoadFromReader(file)
	if err != nil {
		return nil, err
	}
	// A login is for a repository, a namespace or a registry, and the narrowest counts.
	for scope := target.String(); scope != "." && scope != "/"; scope = path.Dir(scope) {
		if login, found := stored.AuthConfigs[podmanName(scope)]; found {
			return authn.FromConfig(authn.AuthConfig{Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken}), nil
		}
	}
	return authn.Anonymous, nil
}

// podmanName spells Docker Hub as Podman does.
func podmanName(scope string) string {
	if strings.HasPrefix(scope+"/", "index.docker.io/") {
		return strings.TrimPrefix(scope, "index.")
	}
	return scope
}
