//go:build linux

package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func applyAll(dir string, layers ...[]byte) error {
	root := must(os.OpenRoot(dir))
	defer root.Close()
	u := newUnpacker(root)
	u.size = maxSize - 1<<20
	for _, layer := range layers {
		if err := u.apply(bytes.NewReader(layer)); err != nil {
			return err
		}
	}
	return nil
}

func TestLayers(t *testing.T) {
	type entries = []string
	for name, test := range map[string]struct{ lower, upper, want entries }{
		"whiteouts":            {entries{"a=1", "b=2", "d/e=3"}, entries{".wh.a=", ".wh.d=", ".wh.absent="}, entries{"b=2"}},
		"own layer is spared":  {entries{"a=1"}, entries{"a=2", ".wh.a="}, entries{"a=2"}},
		"opaque, marker first": {entries{"d/old=1"}, entries{"d/.wh..wh..opq=", "d/new=2"}, entries{"d/", "d/new=2"}},
		"opaque, marker last":  {entries{"d/s/old=1"}, entries{"d/s/new=2", "d/.wh..wh..opq="}, entries{"d/", "d/s/", "d/s/new=2"}},
		"changes of kind":      {entries{"d/x=1", "f=2"}, entries{"d=3", "f/", "f/y=4"}, entries{"d=3", "f/", "f/y=4"}},
		"hard link keeps old":  {entries{"a=1", "b=>a"}, entries{"a=2", "c=>./b"}, entries{"a=2", "b=1", "c=1"}},
		"file over link":       {entries{"a=1", "l->a"}, entries{"l=2"}, entries{"a=1", "l=2"}},
		"whiteout of link":     {entries{"d/a=1", "l->d"}, entries{".wh.l=", "l/b=2"}, entries{"d/", "d/a=1", "l/", "l/b=2"}},
		"link is replaced":     {entries{"l->a", "l/x=1"}, entries{"l->b", "l/y=2"}, entries{"a/", "a/x=1", "b/", "b/y=2", "l->b"}},
		"absolute link":        {entries{"v/run->/run"}, entries{"/v/run/p=1"}, entries{"run/", "run/p=1", "v/", "v/run->/run"}},
		"link above the top":   {entries{"up->../.."}, entries{"up/p=1"}, entries{"p=1", "up->../.."}},
		"devices":              {entries{"null|", "zero=>null", "a=1"}, entries{"a|", "b=\xff"}, entries{"b=\xff"}},
		"any bytes in a name":  {entries{"\xff/a=1"}, entries{"\xff/b=2", "\xff/.wh..wh..opq="}, entries{"\xff/", "\xff/b=2"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(applyAll(dir, tarOf(test.lower...), tarOf(test.upper...)))
			wantTree(t, dir, test.want...)
		})
	}
}

func TestBadLayersAreRefused(t *testing.T) {
	var huge bytes.Buffer
	check(tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "huge", Size: maxSize + 1}))
	for _, test := range []struct {
		layer []byte
		want  string
	}{
		{tarOf("../x=1"), "lead out"},
		{tarOf("x=>../y"), "lead out"},
		{tarOf("d/.wh...="), "names no file"},
		{tarOf("l->l", "l/x=1"), "too many levels"},
		{tarOf("x=>absent"), `entry "x": no such file`},
		{tarOf("f=1", "f/x=1"), "not a directory"},
		{huge.Bytes(), "over the limit of 64 GiB"},
	} {
		wantError(t, applyAll(t.TempDir(), test.layer), test.want)
	}
}

func TestModesSuitAnUnprivilegedReader(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	s := newStore(t)
	root := must(s.Root(importTar(s, "a", "d/", "d/implied/tool=1")))
	for _, name := range []string{".", "d", "d/implied", "d/implied/tool"} {
		if mode := must(os.Stat(filepath.Join(root, name))).Mode(); mode&^fs.ModeDir != 0o755 {
			t.Errorf("%s has mode %v", name, mode)
		}
	}
	if changed := must(os.Stat(filepath.Join(root, "d/implied/tool"))).ModTime(); changed.Unix() != 1e9 {
		t.Errorf("modification time is %v", changed)
	}
}

func FuzzLayerStaysInside(f *testing.F) {
	f.Add(tarOf("l->..", "l/victim=changed", "l/new=1"))
	f.Add(tarOf("l->../victim", "l=changed"))
	f.Add(tarOf("l->..", "l/.wh.victim=", "l/.wh..wh..opq="))
	f.Add(tarOf("l->..", "h=>l/victim"))
	f.Add(tarOf("l->../victim", "h=>l", "h=changed"))
	f.Fuzz(func(t *testing.T, layer []byte) {
		outer := t.TempDir()
		inner, victim := filepath.Join(outer, "root"), filepath.Join(outer, "victim")
		check(errors.Join(os.Mkdir(inner, 0o755), os.WriteFile(victim, []byte("safe"), 0o600)))
		before := changeTime(must(os.Stat(victim)))
		_ = applyAll(inner, layer)
		check(os.RemoveAll(inner))
		wantTree(t, outer, "victim=safe")
		if changeTime(must(os.Stat(victim))) != before {
			t.Error("the file outside was touched")
		}
	})
}

func TestTheUmaskHidesNoBlobAndNoName(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	s := newStore(t)
	manifest := must(parseDigest(importTar(s, "a", "f=1")))
	for _, path := range []string{s.blobs.path(manifest), s.namePath("a")} {
		if mode := must(os.Stat(path)).Mode(); mode != 0o644 {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
}
