package audit

import (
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
