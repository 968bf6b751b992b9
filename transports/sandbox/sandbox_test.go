package sandbox

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
)

func TestExplainNamesTheCauseAndTheWaysOut(t *testing.T) {
	for _, test := range []struct{ sysctl, value, want string }{
		{"kernel/apparmor_restrict_unprivileged_userns", "1\n", "AppArmor"},
		{"kernel/apparmor_restrict_unprivileged_userns", "0\n", "as most containers do"},
		{"kernel/unprivileged_userns_clone", "0\n", "unprivileged_userns_clone=1"},
		{"user/max_user_namespaces", "0\n", "max_user_namespaces="},
	} {
		err := explain(fs.ErrPermission, fstest.MapFS{test.sysctl: {Data: []byte(test.value)}})
		if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), test.want) || !strings.Contains(err.Error(), "--transport docker") {
			t.Errorf("%s = %s: %v", test.sysctl, test.value, err)
		}
	}
}
