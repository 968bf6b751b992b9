package sigstoretest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Cosign runs the real cosign in a folder, with an empty home and no way out.
type Cosign struct {
	// Dir is its working folder. It holds no-services.json, a signing
	// configuration, and no-authorities.json, a trusted root, both empty.
	Dir string

	t     testing.TB
	proxy string
}

// FindCosign skips the test where cosign is missing, except in CI.
func FindCosign(t testing.TB) *Cosign {
	t.Helper()
	if _, err := exec.LookPath("cosign"); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal("cosign is not on PATH")
		}
		t.Skip("cosign is not on PATH")
	}
	// Whatever is not for loopback arrives here.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("cosign is not offline: it asked for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	c := &Cosign{Dir: t.TempDir(), t: t, proxy: proxy.URL}
	c.Write("no-services.json", []byte(`{"mediaType":"application/vnd.dev.sigstore.signingconfig.v0.2+json"}`))
	c.Write("no-authorities.json", []byte(`{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}`))
	return c
}

// Write puts a file in the folder and returns its path.
func (c *Cosign) Write(name string, content []byte) string {
	check(os.WriteFile(c.Path(name), content, 0o600))
	return c.Path(name)
}

// Path is that of a file in the folder.
func (c *Cosign) Path(name string) string { return filepath.Join(c.Dir, name) }

// Password is the one that cosign is given for keys.
const Password = "for tests"

// Run returns an error, with the output, unless cosign succeeds.
func (c *Cosign) Run(args ...string) error {
	command := exec.CommandContext(c.t.Context(), "cosign", args...)
	command.Dir = c.Dir
	command.Env = []string{"HOME=" + c.t.TempDir(), "HTTPS_PROXY=" + c.proxy, "HTTP_PROXY=" + c.proxy, "COSIGN_PASSWORD=" + Password}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("cosign %s: %w\n%s", args[0], err, output)
	}
	return nil
}
