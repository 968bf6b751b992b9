package launch

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestOpenRemovesAbandonedLeases(t *testing.T) {
	cfg := plain.config(t)
	t.Setenv("TMPDIR", t.TempDir())
	dead := func(scope string) string {
		l := must(takeLease(scope))
		must(l.folder("content"))
		check(l.lock.Close())
		return l.path
	}
	named := func(name string) string {
		path := filepath.Join(os.TempDir(), name)
		check(os.Mkdir(path, 0o700))
		return path
	}
	old := func(path string) string {
		check(os.Chtimes(path, time.Time{}, time.Now().Add(-2*abandonedAfter)))
		return path
	}
	live := must(takeLease("live"))
	defer live.lock.Close()
	stays := map[string]bool{
		dead(cfg.Scope):      false,
		old(dead("another")): false,
		dead("another"):      true,
		old(live.path):       true,

		old(named("custody-new-" + hostTag() + "1")):     false,
		old(named("custody-notes-" + hostTag())):         true,
		old(named(scopePrefix(cfg.Scope) + "elsewhere")): true,
	}
	check(must(Open(t.Context(), cfg)).Close())
	for path, want := range stays {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s should stay: %t, and is there: %t", path, want, err == nil)
		}
	}
}
