//go:build linux

package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/custody/custody/ledger"
)

func TestOnlyFetchDownloads(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if _, password, _ := r.BasicAuth(); password != "hunter22" || r.URL.RawQuery != "sig=0a1b" {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, r.URL.Path)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	w := newWorkbench(t, "cat /inputs/data", 1)
	for _, file := range []string{"right", "wrong"} {
		pin := fmt.Sprintf("url = 'https://me:hunter22@%s/%s?sig=0a1b', sha256 = '%s'", server.Listener.Addr(), file, ledger.Sum([]byte("/right")).Encoded())
		w.write(file+".toml", strings.Replace(w.read("r.toml"), "path = 'data'", pin, 1))
	}
	w.expect(w.start("run", "right.toml", "--fetch"), 1, "certificate")

	w.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	t.Setenv("SSL_CERT_FILE", filepath.Join(w.dir, "ca.pem"))
	w.expect(w.start("run", "right.toml"), 1, "pass --fetch")
	w.expect(w.start("run", "wrong.toml", "--fetch"), 1, "does not match its pin")
	w.expect(w.start("log"), 0, "No trial has begun")
	w.expect(w.start("run", "right.toml", "--fetch", "--trial", "t"), 0, "complete")
	w.expect(w.start("show", "t", "--rows"), 0, `"stdout":"/right"`)
	w.expect(w.start("run", "right.toml"), 0, "complete")
	if plan := w.read(".custody/trials/r/t/plan.json"); !strings.Contains(plan, `"source":"`+server.URL+`/right"`) {
		t.Errorf("the address is not stored without its credentials: %s", plan)
	}
	if n := requests.Load(); n != 2 {
		t.Errorf("%d requests, want one for each --fetch that trusted the server", n)
	}
}

func TestOnlyImagePullDownloads(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	w := newWorkbench(t, "true", 1)
	t.Setenv("DOCKER_CONFIG", w.dir)
	repository := strings.TrimPrefix(server.URL, "http://") + "/tools"
	tag, err := name.NewTag(repository + ":1")
	w.check(err)
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH})
	w.check(err)
	w.check(remote.Write(tag, image))
	digest, err := image.Digest()
	w.check(err)

	pinned := repository + "@" + digest.String()
	w.expect(w.start("plan", "r.toml", "--image", pinned, "--fetch"), 1, "custody image pull "+pinned)
	w.expect(w.start("image", "pull", tag.String()), 0, pinned)
	server.Close()
	w.expect(w.start("plan", "r.toml", "--image", pinned), 0, "image-replaced")
	w.expect(w.start("plan", "r.toml", "--image", tag.String()), 1, "a tag, which can move")
}
