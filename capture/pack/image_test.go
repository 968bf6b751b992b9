package pack

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

func write(t *testing.T, root, name, content string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("packs are Linux's")
	}
	name = filepath.Join(root, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestNothingStandsInForAPacksTools(t *testing.T) {
	usual := "PATH=" + observer.HostPath
	for name, c := range map[string]struct {
		env    []string
		added  string
		honest bool
	}{
		"as it was packed":    {[]string{usual}, "usr/share/other", true},
		"another tool":        {[]string{usual}, "usr/bin/tool", false},
		"earlier on the path": {[]string{usual}, "usr/local/bin/tool", false},
		"another path":        {[]string{"PATH=/opt"}, "opt/tool", false},
		"a preload variable":  {[]string{usual, "LD_PRELOAD=/opt/other.so"}, "opt/other.so", false},
		"a preload file":      {[]string{usual}, "etc/ld.so.preload", false},
	} {
		root := t.TempDir()
		write(t, root, "usr/bin/tool", "the tool")
		write(t, root, c.added, "other")
		planned := record.Runtime{Tools: map[string]ledger.Digest{"tool": ledger.Sum([]byte("the tool"))}}
		if err := Check(root, c.env, planned, nil); (err == nil) != c.honest {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestALocalSettingsPasswordIsNotPacked(t *testing.T) {
	t.Setenv("HOME", "/nowhere")
	for name, private := range map[string]bool{"usr/local/etc/db.conf": true, "usr/share/doc/db.conf": false} {
		file := write(t, t.TempDir(), name, "password = Tr0ub4dor3xyz\n")
		if err := CheckPrivate([]string{file}, nil); (err != nil) != private {
			t.Errorf("%s: got %v", name, err)
		}
		if err := CheckPrivate([]string{file}, []string{"db.conf"}); err != nil {
			t.Errorf("%s, allowed: %v", name, err)
		}
	}
	if CheckPrivate([]string{write(t, t.TempDir(), "usr/local/etc/.pgpass", "db:5432:x:me:word\n")}, nil) == nil {
		t.Error(".pgpass was let through")
	}
}
