//go:build unix

package capture

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

func stageFolder(t *testing.T, cache, root string) (record.Input, record.Manifest) {
	t.Helper()
	files, err := ListFiles(root)
	must(t, err)
	draft := NewDraft(cache)
	defer draft.Close()
	manifest, err := draft.AddInput("in", files, record.Input{})
	must(t, err)
	return draft.Plan.Inputs["in"], manifest
}

func TestStagingRemovesAbandonedCopies(t *testing.T) {
	cache := t.TempDir()
	inputs := filepath.Join(cache, "inputs")
	for name, age := range map[string]time.Duration{".staging-killed": 25 * time.Hour, ".staging-busy": time.Hour, "whole": 25 * time.Hour} {
		must(t, os.MkdirAll(filepath.Join(inputs, name, "root"), 0o755))
		must(t, os.Chtimes(filepath.Join(inputs, name), time.Time{}, time.Now().Add(-age)))
	}
	input, _ := stageFolder(t, cache, t.TempDir())
	left, err := fs.Glob(os.DirFS(inputs), "*")
	must(t, err)
	if diff := cmp.Diff([]string{".staging-busy", input.Manifest.Encoded(), "whole"}, left); diff != "" {
		t.Error(diff)
	}
}

func TestStagingKeepsAnyNameAndRepairsTheCache(t *testing.T) {
	cache, root := t.TempDir(), t.TempDir()
	must(t, errors.Join(
		os.MkdirAll(root+"/empty", 0o700), os.MkdirAll(root+"/.git", 0o700), os.MkdirAll(root+"/sub dir", 0o700),
		os.WriteFile(root+"/sub dir/é\xff\n", []byte("a\r\n"), 0o600), os.WriteFile(root+"/tool", nil, 0o700), os.Symlink("/usr", root+"/link"),
	))
	input, manifest := stageFolder(t, cache, root)
	want := record.Manifest{
		{Path: "empty"}, {Path: "link", Link: "/usr"},
		{Path: "sub dir/é\xff\n", Digest: ledger.Sum([]byte("a\r\n")), Size: 3}, {Path: "tool", Digest: ledger.Sum(nil), Executable: true},
	}
	if diff := cmp.Diff(want, manifest); diff != "" {
		t.Fatal(diff)
	}
	staged := Staged(input, cache)
	for name, damage := range map[string]func() error{
		"changed": func() error {
			return errors.Join(os.Remove(staged+"/tool"), os.WriteFile(staged+"/tool", []byte("x"), 0o555))
		},
		"added":   func() error { return os.WriteFile(staged+"/extra", nil, 0o444) },
		"removed": func() error { return os.Remove(staged + "/link") },
	} {
		must(t, damage())
		stageFolder(t, cache, root)
		if again, _ := stageFolder(t, t.TempDir(), staged); again != input {
			t.Errorf("a file %s in the cache was left so", name)
		}
	}
}

func TestStagingRefusals(t *testing.T) {
	root := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(root, "pipe"), 0o600))
	_, err := ListFiles(root)
	wantError(t, err, `pipe" is a socket, pipe or device`)

	reads := 0
	changing := InputFile{Path: "f", Open: func() (io.ReadCloser, error) {
		reads++
		return io.NopCloser(strings.NewReader(strings.Repeat("x", reads))), nil
	}}
	_, err = NewDraft(t.TempDir()).AddInput("in", []InputFile{changing}, record.Input{})
	wantError(t, err, "changed while it was being staged")
}

// A manifest may come from a stranger's trial.
func FuzzManifestStaysInTheCache(f *testing.F) {
	for _, seed := range [][2]string{{"a", "a/b"}, {"../x", "b"}, {"/x", "b"}, {".", "b"}, {"a", "a"}, {"a", "b/../a/c"}, {"a", "b/c"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, link, file string) {
		outside := t.TempDir()
		m := record.Manifest{{Path: record.Bytes(link), Link: record.Bytes(outside)}, {Path: record.Bytes(file), Digest: ledger.Sum(nil)}}
		cache := t.TempDir()
		err := Stage(m, cache, func(int, record.Entry) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("")), nil })
		escaped, _ := os.ReadDir(outside)
		staged, _ := os.ReadDir(filepath.Join(cache, "inputs"))
		if len(escaped) > 0 || (err != nil && len(staged) > 0) {
			t.Fatalf("left %v and %v: %v", escaped, staged, err)
		}
	})
}
