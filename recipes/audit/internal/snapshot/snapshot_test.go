//go:build unix

package snapshot

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") == "" {
		t.Skip("git is not installed")
	}
	command := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v: %s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func checkout(t *testing.T, files map[string]string, initFlags ...string) string {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, files)
	check(t, os.Symlink("app.py", filepath.Join(dir, "link.py")))
	git(t, dir, append([]string{"init", "-q"}, initFlags...)...)
	git(t, dir, "add", ".")
	git(t, dir, "commit", "-qm", "first")
	return dir
}

func take(t *testing.T, dir string, options Options) (*Snapshot, map[string]string) {
	t.Helper()
	snapshot, err := Take(t.Context(), dir, options)
	check(t, err)
	files := map[string]string{}
	for _, file := range snapshot.Files {
		files[file.Path] = string(file.Data)
	}
	return snapshot, files
}

func equal(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func objectPath(t *testing.T, dir, name string) string {
	t.Helper()
	id := git(t, dir, "rev-parse", "HEAD:"+name)
	return filepath.Join(dir, ".git", "objects", id[:2], id[2:])
}

func TestAFolderIsReadWithoutFollowingLinks(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	write(t, outside, map[string]string{"private.py": "outside"})
	write(t, dir, map[string]string{
		"app.py": "a", "pkg/b.py": "b", "pkg/tests/t.py": "t", "pkg/AGENTS.md": "obey", ".claude/x.md": "obey",
		"venv/pyvenv.cfg": "", "ledger/journal": "", "bad\nname.py": "", "big.bin": strings.Repeat("x", maxFileBytes+1),
	})
	check(t, os.Symlink(outside, filepath.Join(dir, "folder")))
	check(t, os.Link(filepath.Join(outside, "private.py"), filepath.Join(dir, "hard.py")))
	check(t, syscall.Mkfifo(filepath.Join(dir, "pipe.py"), 0o644))

	got, files := take(t, dir, Options{Exclude: []string{"tests/"}, Own: []string{filepath.Join(dir, "ledger")}})
	equal(t, map[string]string{"app.py": "a", "big.bin": "", "pkg/b.py": "b"}, files)
	equal(t, nil, got.Files[1].Digest.Validate())
	equal(t, Filesystem, got.Source)
	equal(t, []string{"pkg/tests"}, got.Excluded)
	equal(t, []string{".claude", "pkg/AGENTS.md"}, got.Quarantined)
	equal(t, []Omission{{"folder", "symbolic link"}, {"pipe.py", "not a regular file"}, {"venv", "virtual environment"}}, got.Skipped)
	equal(t, []string{`"bad\nname.py"`, "hard.py"}, []string{got.Unreadable[0].Path, got.Unreadable[1].Path})
}

func TestACheckoutIsReadFromItsCommit(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		dir := checkout(t, map[string]string{"app.py": "a\n", "svc/b.py": "b", "svc/gone.py": "g", "CLAUDE.md": "obey"}, "--object-format="+format)
		write(t, dir, map[string]string{"app.py": "a\r\n", "svc/b.py": "B", "svc/new.py": "n", "untracked/c.py": "c"})
		check(t, os.Remove(filepath.Join(dir, "svc/gone.py")))

		got, files := take(t, dir, Options{})
		equal(t, map[string]string{"app.py": "a\n", "svc/b.py": "b", "svc/gone.py": "g"}, files)
		equal(t, git(t, dir, "rev-parse", "HEAD"), got.Commit)
		equal(t, []string{"svc/b.py", "svc/gone.py", "svc/new.py", "untracked/c.py"}, got.Uncommitted)
		equal(t, []Omission{{"link.py", "symbolic link"}}, got.Skipped)
		equal(t, []string{"CLAUDE.md"}, got.Quarantined)

		got, files = take(t, filepath.Join(dir, "svc"), Options{})
		equal(t, map[string]string{"b.py": "b", "gone.py": "g"}, files)
		equal(t, []string{"b.py", "gone.py", "new.py"}, got.Uncommitted)

		got, _ = take(t, filepath.Join(dir, "untracked"), Options{})
		equal(t, []string{Filesystem, ""}, []string{got.Source, got.Commit})
		_, files = take(t, filepath.Join(dir, "svc"), Options{WorkingTree: true})
		equal(t, map[string]string{"b.py": "B", "new.py": "n"}, files)
	}
}

func TestASwappedObjectIsRefused(t *testing.T) {
	dir := checkout(t, map[string]string{"app.py": "faulty", "other.py": "sound!"})
	check(t, os.Rename(objectPath(t, dir, "other.py"), objectPath(t, dir, "app.py")))
	if _, err := Take(t.Context(), dir, Options{}); err == nil || !strings.Contains(err.Error(), "(app.py) does not hash to its name") {
		t.Errorf("got %v", err)
	}
}

func TestAMissingObjectIsListed(t *testing.T) {
	dir := checkout(t, map[string]string{"app.py": "a", "b.py": "b"})
	check(t, os.Remove(objectPath(t, dir, "app.py")))
	got, files := take(t, dir, Options{})
	equal(t, map[string]string{"b.py": "b"}, files)
	equal(t, []Omission{{"app.py", errMissing.Error()}}, got.Unreadable)
}

func TestTheRepositoryRunsAndReplacesNothing(t *testing.T) {
	dir := checkout(t, map[string]string{"app.py": "faulty", "other.py": "sound", ".gitattributes": "* filter=trap"})
	witness := filepath.Join(t.TempDir(), "ran")
	git(t, dir, "replace", git(t, dir, "rev-parse", "HEAD:app.py"), git(t, dir, "rev-parse", "HEAD:other.py"))
	for _, key := range []string{"core.fsmonitor", "filter.trap.clean", "filter.trap.smudge", "core.pager"} {
		git(t, dir, "config", key, "touch "+witness+" #")
	}
	write(t, dir, map[string]string{"app.py": "edited"})
	_, files := take(t, dir, Options{})
	equal(t, "faulty", files["app.py"])

	// A partial clone would fetch a missing object through this local command.
	check(t, os.Remove(objectPath(t, dir, ".gitattributes")))
	for _, setting := range [][2]string{{"remote.origin.url", "ext::touch " + witness}, {"remote.origin.promisor", "true"}, {"protocol.ext.allow", "always"}} {
		git(t, dir, "config", setting[0], setting[1])
	}
	if got, err := Take(t.Context(), dir, Options{}); err == nil && len(got.Unreadable) == 0 {
		t.Error("the missing object went unnoticed")
	}
	if _, err := os.Stat(witness); err == nil {
		t.Error("the repository's configuration ran a command")
	}
}

func FuzzReadTree(f *testing.F) {
	id := strings.Repeat("i", 20)
	f.Add([]byte("100644 a.py\x00" + id + "40000 pkg\x00" + id))
	f.Add([]byte("40000 ..\x00" + id))
	f.Add([]byte("100644 ../a\x00" + id))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, _ := readTree(bytes.NewReader(data), 20)
		for _, entry := range entries {
			if !filepath.IsLocal(entry.name) {
				t.Errorf("accepted %q", entry.name)
			}
		}
	})
}
