package capture

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// settle waits until the files that were just written have stamps that can be trusted.
func settle() { time.Sleep(30 * time.Millisecond) }

// pinned adds the folder to a draft, and counts the times that its files were opened.
func pinned(t *testing.T, cache, root string, ordered bool) (m record.Manifest, staged string, opened int64) {
	t.Helper()
	files, err := ListFiles(root)
	must(t, err)
	var count atomic.Int64
	for i, file := range files {
		if file.Open != nil {
			files[i].Open = func() (io.ReadCloser, error) { count.Add(1); return file.Open() }
		}
	}
	draft := NewDraft(cache)
	defer draft.Close()
	m, err = draft.addInput("in", files, record.Input{}, ordered)
	must(t, err)
	return m, Staged(draft.Plan.Inputs["in"], cache), count.Load()
}

// editInDisguise changes a file, and keeps its inode, size, mode and time.
func editInDisguise(t *testing.T, path, content string) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	must(t, errors.Join(os.Chmod(path, 0o600), os.WriteFile(path, []byte(content), 0), os.Chmod(path, info.Mode()), os.Chtimes(path, time.Time{}, info.ModTime())))
}

func TestUnchangedFilesAreNotReadAgain(t *testing.T) {
	cache, root := t.TempDir(), t.TempDir()
	must(t, errors.Join(os.WriteFile(root+"/a", []byte("one"), 0o644), os.WriteFile(root+"/b", []byte("two"), 0o644)))
	settle()
	pinned(t, cache, root, false)
	_, staged, opened := pinned(t, cache, root, false)
	if opened != 0 {
		t.Errorf("%d files were opened again", opened)
	}
	info, err := os.Stat(staged + "/a")
	must(t, err)
	if _, _, err := openDigests(cache).hash(info, func() (io.ReadCloser, error) { return nil, fs.ErrPermission }); err != nil {
		t.Error("the staged copy had to be read again")
	}

	settle()
	editInDisguise(t, staged+"/b", "owt")
	pinned(t, cache, root, false)
	if data, _ := os.ReadFile(staged + "/b"); string(data) != "two" {
		t.Errorf("the cache holds %q after it was tampered with", data)
	}

	editInDisguise(t, root+"/a", "eno")
	if m, _, _ := pinned(t, cache, root, false); m[0].Digest != ledger.Sum([]byte("eno")) {
		t.Error("an edit that kept size and time was not seen")
	}
}

func TestAFileChangedInThisTickIsNotRemembered(t *testing.T) {
	now := time.Unix(1_800_000_000, 500_000_000)
	for age, want := range map[time.Duration]bool{
		-time.Hour - 1: false, time.Millisecond: false, 100 * time.Millisecond: true,
		1500 * time.Millisecond: false, 2500 * time.Millisecond: true, // whole seconds, so the clock may be that coarse
	} {
		if got := (stamp{changed: now.Add(-age).UnixNano()}).settled(now); got != want {
			t.Errorf("changed %v ago: settled is %v", age, got)
		}
	}
	cache, path := t.TempDir(), filepath.Join(t.TempDir(), "f")
	must(t, os.WriteFile(path, []byte("00"), 0o644))
	for i := range 100 {
		content := string([]byte{byte(i), 1})
		editInDisguise(t, path, content)
		m, err := Hash([]InputFile{HostFile(".", path)}, cache)
		if err != nil || m[0].Digest != ledger.Sum([]byte(content)) {
			t.Fatalf("edit %d was not seen: %v", i, err)
		}
	}
}

func TestADamagedMemoryCostsOnlyTime(t *testing.T) {
	cache, root := t.TempDir(), t.TempDir()
	must(t, os.WriteFile(root+"/a", []byte("one"), 0o644))
	settle()
	pinned(t, cache, root, false)
	pages, _ := filepath.Glob(cache + "/digests/*")
	for _, page := range pages {
		slots, err := os.ReadFile(page)
		for i := 0; i < len(slots); i += slotBytes {
			slots[i]++
		}
		must(t, errors.Join(err, os.WriteFile(page, slots, 0o600)))
	}
	if m, _, opened := pinned(t, cache, root, false); opened != 1 || m[0].Digest != ledger.Sum([]byte("one")) {
		t.Errorf("opened %d files, and got %s", opened, m[0].Digest)
	}
}

// stored adds up the files under dir, each inode once.
func stored(t *testing.T, dir string) (total int64) {
	seen := map[uint64]bool{}
	must(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if inode := info.Sys().(*syscall.Stat_t).Ino; info.Mode().IsRegular() && !seen[inode] {
			seen[inode], total = true, total+info.Size()
		}
		return err
	}))
	return total
}

func TestEditsBesideALargeFileStoreItOnce(t *testing.T) {
	const size = 1 << 20
	for _, ordered := range []bool{false, true} {
		cache, root := t.TempDir(), t.TempDir()
		must(t, errors.Join(os.WriteFile(root+"/a.sh", nil, 0o644), os.WriteFile(root+"/big", make([]byte, size), 0o644)))
		for edit := range 4 {
			pinned(t, cache, root, ordered)
			must(t, os.WriteFile(root+"/a.sh", []byte{byte(edit)}, 0o644))
		}
		if total := stored(t, cache+"/inputs"); total > size+100 {
			t.Errorf("ordered %v: the cache holds %d bytes", ordered, total)
		}
	}
}

func TestASubsetIsStagedFromTheCacheAndTwinsStayApart(t *testing.T) {
	cache, root := t.TempDir(), t.TempDir()
	must(t, errors.Join(os.WriteFile(root+"/a", []byte("same"), 0o644), os.WriteFile(root+"/b", []byte("same"), 0o644), os.WriteFile(root+"/c", nil, 0o755)))
	pinned(t, cache, root+"/a", false)
	m, staged, _ := pinned(t, cache, root, false)
	if total := stored(t, staged); total != 8 {
		t.Errorf("equal files share an inode, which tar would show: %d bytes", total)
	}
	must(t, Stage(m[1:], cache, nil))
	if total := stored(t, cache+"/inputs"); total != 8 {
		t.Errorf("with a subset, the cache holds %d bytes", total)
	}
	err := Stage(record.Manifest{{Path: "x", Digest: ledger.Sum([]byte("absent"))}}, cache, nil)
	wantError(t, err, `"x" is not in the cache`)
	err = Stage(record.Manifest{{Path: "x", Digest: ledger.Digest("sha256:../" + strings.Repeat("0", 61))}}, cache, nil)
	wantError(t, err, "malformed")
}

func TestStagedTimesCompareAsTheOriginals(t *testing.T) {
	names := []string{"a", "d", "d.c", "d/e", "d/e/f", "d/g", "empty"}
	cache := t.TempDir()
	rapid.Check(t, func(r *rapid.T) {
		root := t.TempDir()
		must(t, errors.Join(os.MkdirAll(root+"/d/e", 0o755), os.Mkdir(root+"/empty", 0o755)))
		for _, name := range []string{"a", "d.c", "d/e/f", "d/g"} {
			must(t, os.WriteFile(root+"/"+name, []byte(rapid.SampledFrom([]string{"x", "y"}).Draw(r, "content")), 0o644))
		}
		for _, name := range names {
			must(t, os.Chtimes(root+"/"+name, time.Time{}, time.Unix(1e9, rapid.Int64Range(0, 4).Draw(r, "time"))))
		}
		m, staged, _ := pinned(t, cache, root, true)
		elsewhere := t.TempDir()
		must(t, Stage(m, elsewhere, locator(nil, root)))
		for _, copied := range []string{staged, strings.Replace(staged, cache, elsewhere, 1)} {
			for _, a := range names {
				for _, b := range names {
					if modifiedAt(root+"/"+a).Compare(modifiedAt(root+"/"+b)) != modifiedAt(copied+"/"+a).Compare(modifiedAt(copied+"/"+b)) {
						r.Fatalf("%s and %s compare otherwise in %s", a, b, copied)
					}
				}
			}
		}
	})
}

func TestCheckoutsHaveOneOrder(t *testing.T) {
	checkout := func(pause time.Duration) (root string) {
		root = t.TempDir()
		for _, name := range []string{"Makefile", "src/a.c", "src/b.c", "test.sh"} {
			must(t, errors.Join(os.MkdirAll(filepath.Dir(root+"/"+name), 0o755), os.WriteFile(root+"/"+name, []byte(name), 0o644)))
			time.Sleep(pause)
		}
		return root
	}
	order := func(root string) string {
		_, staged, _ := pinned(t, t.TempDir(), root, true)
		return filepath.Base(filepath.Dir(staged))
	}
	slow := checkout(12 * time.Millisecond)
	want := order(slow)
	if order(checkout(0)) != want {
		t.Error("two checkouts differ")
	}
	must(t, os.WriteFile(slow+"/test.sh", []byte("test.sh"), 0o644))
	if order(slow) != want {
		t.Error("touching the newest file changed the manifest")
	}
	settle()
	must(t, os.WriteFile(slow+"/src/a.c", []byte("src/a.c"), 0o644))
	if order(slow) == want {
		t.Error("touching a source changed nothing")
	}
}
