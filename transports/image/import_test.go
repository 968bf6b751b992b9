//go:build linux

package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	testregistry "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

func twoLayers() v1.Image {
	return imageOf(here.Architecture, tarOf("a=1", "b=2"), tarOf(".wh.a=", "c=3"))
}

func TestRootFSDigestIgnoresCompression(t *testing.T) {
	plain := tarOf("bin/tool=1", "manifest.json={}")
	want := must(newStore(t).ImportStream(bytes.NewReader(plain), "a")).Digest
	// Plans pin this digest, so it may never change.
	if here.Architecture == "amd64" && want != "sha256:83eea1127a4f87a48cdc8692ddbe3204179d4a1e021a448e34b3836781068638" {
		t.Errorf("digest is %s", want)
	}
	for _, compressor := range []func(io.Writer) io.WriteCloser{
		func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) },
		func(w io.Writer) io.WriteCloser { return must(xz.NewWriter(w)) },
	} {
		var packed bytes.Buffer
		w := compressor(&packed)
		must(w.Write(plain))
		check(w.Close())
		if got := must(newStore(t).ImportStream(&packed, "a")).Digest; got != want {
			t.Errorf("%T gives %s, want %s", w, got, want)
		}
	}
}

func TestImportFormats(t *testing.T) {
	img := twoLayers()
	folder := layoutOf(t, img)
	packed, saved := filepath.Join(t.TempDir(), "oci.tar"), filepath.Join(t.TempDir(), "docker.tar")
	file := must(os.Create(packed))
	archive := tar.NewWriter(file)
	check(errors.Join(archive.AddFS(os.DirFS(folder)), archive.Close(), file.Close()))
	check(tarball.WriteToFile(saved, name.MustParseReference("example.test/a:b"), img))
	for _, path := range []string{folder, packed, saved} {
		s := newStore(t)
		digest := must(s.Import(path, "a")).Digest
		if path != saved && digest != must(img.Digest()).String() {
			t.Errorf("%s: the digest changed to %s", path, digest)
		}
		if must(s.Resolve("a")) != digest || must(s.Resolve(digest)) != digest {
			t.Errorf("%s does not resolve", path)
		}
		if must(s.ID(digest)) != must(img.ConfigName()).String() || !slices.Equal(must(s.Env(digest)), []string{"A=b"}) {
			t.Errorf("%s: wrong ID or environment", path)
		}
		wantTree(t, must(s.Root(digest)), "b=2", "c=3")
	}
}

func TestRefusedImportsLeaveNothing(t *testing.T) {
	file := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "file")
		check(os.WriteFile(path, content, 0o644))
		return path
	}
	damaged := layoutOf(t, twoLayers())
	layer := must(twoLayers().Manifest()).Layers[0]
	check(os.WriteFile(filepath.Join(damaged, blobName(layer.Digest)), make([]byte, layer.Size), 0o644))
	config := must(twoLayers().ConfigFile())
	slices.Reverse(config.RootFS.DiffIDs)
	lying := tarOf(`manifest.json=[{"Config":"c","Layers":["1","2"]}]`, "c="+`{"os":"linux","architecture":"`+here.Architecture+
		`","rootfs":{"diff_ids":["`+config.RootFS.DiffIDs[0].String()+`","`+config.RootFS.DiffIDs[1].String()+`"]}}`, "1="+string(tarOf("x/")), "2->1")
	for want, path := range map[string]string{
		"not a tar archive":      file([]byte("hello")),
		"cut short":              file(tarOf("a=" + strings.Repeat("x", 2000))[:1000]),
		"lead out":               file(tarOf("../a=1")),
		`"linux/elf-machine-2"`:  file(tarOf("usr/bin/sh=\x7fELF\x01\x02" + strings.Repeat("\x00", 13) + "\x02")),
		`built for "linux/mips"`: layoutOf(t, imageOf("mips", tarOf("a=1"))),
		"several images":         layoutOf(t, twoLayers(), imageOf(here.Architecture, tarOf("a=1"))),
		"not an OCI layout":      t.TempDir(),
		"is damaged":             damaged,
		"configuration says":     file(lying),
	} {
		s := newStore(t)
		_, err := s.Import(path, "a")
		wantError(t, err, want)
		wantEmptyStore(t, s)
	}
	for _, name := range []string{"host", "../x", "GCC", "gcc:12", ""} {
		_, err := newStore(t).Import(damaged, name)
		wantError(t, err, `"`+name+`"`)
	}
}

func TestSaveAndRestoreKeepTheDigest(t *testing.T) {
	s := newStore(t)
	digest := must(s.Import(layoutOf(t, twoLayers()), "a")).Digest
	var saved bytes.Buffer
	check(s.Save(digest, &saved))
	id := must(s.ID(digest))
	loaded := must(tarball.Image(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(saved.Bytes())), nil }, nil))
	if err := validate.Image(loaded); err != nil || must(loaded.ConfigName()).String() != id {
		t.Errorf("another reader finds another image: %v", err)
	}
	folder := t.TempDir()
	check(applyAll(folder, saved.Bytes()))
	check(CheckLayout(os.DirFS(folder), digest))
	restored := newStore(t)
	check(restored.Restore(os.DirFS(folder), digest))
	wantTree(t, must(restored.Root(digest)), "b=2", "c=3")
	check(os.Remove(filepath.Join(folder, blobName(must(twoLayers().Manifest()).Layers[1].Digest))))
	wantError(t, CheckLayout(os.DirFS(folder), digest), "no such file")
	if got := must(newStore(t).ImportStream(&saved, "b")).Digest; got != digest {
		t.Errorf("imported again as %s, want %s", got, digest)
	}
}

func TestPull(t *testing.T) {
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	var blobRequests atomic.Int32
	var corrupt atomic.Bool
	img := twoLayers()
	layer := must(img.Manifest()).Layers[1]
	honest := testregistry.New(testregistry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/") {
			blobRequests.Add(1)
		}
		if corrupt.Load() && strings.HasSuffix(r.URL.Path, layer.Digest.Hex) {
			must(w.Write(make([]byte, layer.Size)))
			return
		}
		honest.ServeHTTP(w, r)
	}))
	defer server.Close()
	repository := server.Listener.Addr().String() + "/tools"
	index := mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: imageOf("mips", tarOf("m=1")), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "mips"}}},
		mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: &here}})
	check(remote.WriteIndex(must(name.ParseReference(repository+":1")), index))
	pinned := repository + "@" + must(index.Digest()).String()

	s := newStore(t)
	_, err := s.Resolve(pinned)
	wantError(t, err, "custody image pull "+pinned)
	_, err = s.Pull(t.Context(), repository+":2")
	wantError(t, err, "check the name")
	corrupt.Store(true)
	_, err = s.Pull(t.Context(), pinned)
	wantError(t, err, layer.Digest.String())
	wantEmptyStore(t, s)
	corrupt.Store(false)
	blobRequests.Store(0)
	for _, ref := range []string{repository + ":1", pinned} {
		info := must(s.Pull(t.Context(), ref))
		if info.Name != pinned || info.Digest != must(img.Digest()).String() || blobRequests.Load() != 3 {
			t.Errorf("pulled %+v with %d requests for blobs", info, blobRequests.Load())
		}
	}
	server.Close()
	must(s.Prune())
	wantTree(t, must(s.Root(must(s.Resolve(pinned)))), "b=2", "c=3")
	check(s.Remove(pinned))
}

func FuzzImport(f *testing.F) {
	f.Add(tarOf("a=1"))
	f.Add(tarOf(`manifest.json=[{"Config":"c","Layers":["l"]}]`, "c={}", "l->l"))
	f.Add(tarOf("oci-layout=", `index.json={"manifests":[{"digest":"sha256:../../x"}]}`))
	f.Add(tarOf("oci-layout=", `index.json={"manifests":[{}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s := newStore(t)
		if info, err := s.ImportStream(bytes.NewReader(data), "a"); err != nil {
			wantEmptyStore(t, s)
		} else if must(s.Resolve("a")) != info.Digest {
			t.Error("the name leads to another image")
		}
	})
}
