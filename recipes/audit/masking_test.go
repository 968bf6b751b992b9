package audit

import (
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
