//go:build linux

package image

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestResolveSaysWhatToDo(t *testing.T) {
	cache := t.TempDir()
	digest := "sha256:" + strings.Repeat("a", 64)
	for _, test := range []struct {
		ref, want string
		missing   bool
	}{
		{"gcc", "custody image import FILE --name gcc", true},
		{digest, "custody image pull", true},
		{"example.test/gcc@" + digest, "custody image pull example.test/gcc@" + digest, true},
		{"gcc:12", "is a tag", false},
		{"example.test/gcc", "is a tag", false},
		{"sha256:../../x", "hexadecimal", false},
		{"two words", "is not an imported name", false},
	} {
		_, err := Open(cache).Resolve(test.ref)
		wantError(t, err, test.want)
		if errors.Is(err, ErrMissing) != test.missing {
			t.Errorf("%s: ErrMissing is %v", test.ref, !test.missing)
		}
	}
	wantTree(t, cache)
}

func TestChangedRootIsNeverUsed(t *testing.T) {
	for name, change := range map[string]func(file string) error{
		"same size and time": func(file string) error {
			// The kernel's clock ticks coarsely, and no real edit follows an unpacking within one tick.
			time.Sleep(20 * time.Millisecond)
			return errors.Join(os.WriteFile(file, []byte("2"), 0o755), os.Chtimes(file, time.Unix(1e9, 0), time.Unix(1e9, 0)))
		},
		"removed": os.Remove,
		"added":   func(file string) error { return os.WriteFile(file+"2", nil, 0o644) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			digest := importTar(s, "a", "d/a=1")
			first := must(s.Root(digest))
			if again := must(reopen(t, s).Root(digest)); again != first {
				t.Error("an intact root was unpacked again")
			}
			check(change(filepath.Join(first, "d/a")))
			wantTree(t, must(reopen(t, s).Root(digest)), "d/", "d/a=1")
			if _, err := os.Stat(first); err != nil {
				t.Errorf("a held root was taken away: %v", err)
			}
		})
	}
}

func TestDamagedBlobsAreRefusedAndImportMendsThem(t *testing.T) {
	s := newStore(t)
	digest := importTar(s, "a", "a=1")
	for _, blob := range must(s.load(digest)).blobs() {
		check(os.RemoveAll(s.path("roots")))
		data := must(os.ReadFile(s.blobs.path(blob.Digest)))
		data[len(data)-1] ^= 1
		check(os.WriteFile(s.blobs.path(blob.Digest), data, 0o644))
		_, err := reopen(t, s).Root(digest)
		wantError(t, err, blob.Digest.Hex+" is damaged")
		err = s.Save(digest, io.Discard)
		wantError(t, err, blob.Digest.Hex+" is damaged")
		importTar(s, "a", "a=1")
		check(s.Save(digest, io.Discard))
	}
}

func TestConcurrentUsersShareOneRoot(t *testing.T) {
	s := newStore(t)
	digest := importTar(s, "a", "a=1")
	check(os.RemoveAll(s.path("roots")))
	roots := make([]string, 8)
	var group sync.WaitGroup
	for i := range roots {
		user := reopen(t, s)
		group.Go(func() { roots[i] = must(user.Root(digest)) })
		group.Go(func() { must(user.Prune()) })
	}
	group.Wait()
	if distinct := slices.Compact(roots); len(distinct) != 1 {
		t.Errorf("got roots %v", distinct)
	}
	wantTree(t, roots[0], "a=1")
}

func TestPruneSparesNamedAndHeldImages(t *testing.T) {
	s := newStore(t)
	replaced := importTar(s, "kept", "a=0")
	kept := importTar(s, "kept", "a=1")
	held := importTar(s, "held", "a=2")
	trial := reopen(t, s)
	root := must(trial.Root(held))
	check(s.Remove("held"))
	if list := must(s.List()); len(list) != 3 || list[0].Name != "kept" || list[0].Digest != kept || list[1].Name != "" {
		t.Errorf("list is %+v", list)
	}

	pruned := must(s.Prune())
	if !slices.Equal(pruned.Removed, []string{replaced}) || !slices.Equal(pruned.InUse, []string{held}) || pruned.Freed == 0 {
		t.Errorf("pruned %+v", pruned)
	}
	wantTree(t, root, "a=2")
	check(s.Save(kept, io.Discard))
	check(s.Save(held, io.Discard))

	check(errors.Join(trial.Close(), s.Remove("kept")))
	must(s.Prune())
	wantEmptyStore(t, s)
	wantTree(t, s.path("tmp"))
	if err := s.Remove("kept"); !errors.Is(err, ErrMissing) {
		t.Errorf("got %v", err)
	}
}
