//go:build linux

package image

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func newStore(t *testing.T) *Store { return reopen(t, Open(t.TempDir())) }

// reopen stands for another process on the same cache.
func reopen(t *testing.T, s *Store) *Store {
	other := Open(filepath.Dir(s.dir))
	t.Cleanup(func() { check(other.Close()) })
	return other
}

// tarOf reads "dir/", "file=content", "symlink->target", "hardlink=>target" and "device|".
// Every mode is as unhelpful as it can be: private and setuid.
func tarOf(entries ...string) []byte {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, entry := range entries {
		header, content := &tar.Header{Name: entry, Mode: 0o6500, ModTime: time.Unix(1e9, 0)}, ""
		if name, target, ok := strings.Cut(entry, "->"); ok {
			header.Typeflag, header.Name, header.Linkname = tar.TypeSymlink, name, target
		} else if name, target, ok := strings.Cut(entry, "=>"); ok {
			header.Typeflag, header.Name, header.Linkname = tar.TypeLink, name, target
		} else if name, text, ok := strings.Cut(entry, "="); ok {
			header.Name, header.Size, content = name, int64(len(text)), text
		} else if name, ok := strings.CutSuffix(entry, "|"); ok {
			header.Typeflag, header.Name = tar.TypeChar, name
		}
		check(archive.WriteHeader(header))
		must(io.WriteString(archive, content))
	}
	check(archive.Close())
	return buffer.Bytes()
}

// imageOf builds an image with another implementation than ours.
func imageOf(architecture string, layers ...[]byte) v1.Image {
	img := must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, Config: v1.Config{Env: []string{"A=b"}}, RootFS: v1.RootFS{Type: "layers"},
	}))
	for _, layer := range layers {
		img = must(mutate.AppendLayers(img, must(tarball.LayerFromOpener(func() (io.ReadCloser, error) {
			return io.NopCloser(bytes.NewReader(layer)), nil
		}))))
	}
	return img
}

func layoutOf(t *testing.T, images ...v1.Image) string {
	dir := must(layout.Write(t.TempDir(), empty.Index))
	for _, img := range images {
		check(dir.AppendImage(img))
	}
	return string(dir)
}

func importTar(s *Store, name string, entries ...string) string {
	return must(s.ImportStream(bytes.NewReader(tarOf(entries...)), name)).Digest
}

// wantTree compares a folder with entries in the notation of tarOf.
func wantTree(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		name := must(filepath.Rel(dir, path))
		switch {
		case err != nil || name == ".":
		case entry.IsDir():
			got = append(got, name+"/")
		case entry.Type() == fs.ModeSymlink:
			got = append(got, name+"->"+must(os.Readlink(path)))
		default:
			got = append(got, name+"="+string(must(os.ReadFile(path))))
		}
		return err
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", dir, diff)
	}
}

func wantEmptyStore(t *testing.T, s *Store) {
	t.Helper()
	for _, dir := range []string{"blobs/sha256", "roots", "names"} {
		wantTree(t, s.path(dir))
	}
}
