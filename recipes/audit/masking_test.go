package audit

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	judge "github.com/custody/custody/oracle/audit"
)

func TestMaskingHidesNoBranch(t *testing.T) {
	_, result := newLab(t, map[string]string{"app.py": `import os
from flask import request

def index():
    kind = "export"
    token = kind
    if token == "export":
        os.system(request.args["name"])
`}).audit()
	equal(t, []int{1, 1}, []int{result.Count(judge.Confirmed), result.Count(judge.NeedsReview)})
}

// A short key looks like no secret until the analyser has seen it used as one.
func TestACredentialKnownByItsUseIsMasked(t *testing.T) {
	trial, result := newLab(t, map[string]string{"app.py": `import jwt

def issue():
    return jwt.encode({}, "kettle9")
`}).audit()
	equal(t, 1, len(result.Findings))
	equal(t, 798, result.Findings[0].CWE)
	for _, data := range files(trial) {
		holds(t, data, false, "kettle9")
	}
	check(t, filepath.WalkDir(trial.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			holds(t, must(os.ReadFile(path)), false, "kettle9")
		}
		return err
	}))
}

func TestWhatIsNoCredential(t *testing.T) {
	const documented, issued = "AKIAIOSFODNN7" + "EXAMPLE", "AKIAIOSFODNN7" + "QQQQQQQ"
	_, result := newLab(t, map[string]string{
		"app.py":            "def external(user):\n    return user.password == 'LDAP'\n\ndef local(user):\n    return user.password == 'kettle9'\n",
		"manual.py":         "'''Pass a key such as sk-" + "0123abcdefghijklmnopqrstuvwxyz.'''\n",
		"tests/test_s3.py":  "key = '" + documented + "'\n",
		"tests/test_sqs.py": "key = '" + issued + "'\n",
		"tests/page.html":   "<img src='/a?key=" + issued + "'>\n",
	}).audit()
	var reported []string
	for _, f := range result.Findings {
		if f.Reportable {
			reported = append(reported, fmt.Sprint(f.File, ":", f.Line))
		}
	}
	equal(t, []string{"app.py:5", "tests/test_sqs.py:1"}, reported)
}
