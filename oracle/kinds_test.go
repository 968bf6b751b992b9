package oracle

import (
	"os"
	"strings"
	"testing"
)

func TestEveryWorkflowHasFrozenTrials(t *testing.T) {
	list, err := os.ReadFile("../evidence/testdata/v1/expected.txt")
	if err != nil {
		t.Fatal(err)
	}
	for name := range kinds {
		if !strings.HasSuffix(name, "/v1") {
			continue // not released
		}
		for _, status := range []string{"complete", "invalid"} {
			if !strings.Contains(string(list), " "+name+" "+status+" ") {
				t.Errorf("no frozen trial of %s is %s; add one to evidence/testdata/freeze/freeze.sh, and run `make frozen`", name, status)
			}
		}
	}
}
