package oracle

import (
	"os"
	"path"
	"strings"
	"testing"
)

func TestEveryWorkflowHasFrozenTrials(t *testing.T) {
	for name := range kinds {
		list, err := os.ReadFile("../evidence/testdata/" + path.Base(name) + "/expected.txt")
		if err != nil {
			t.Fatal(err)
		}
		for _, status := range []string{"complete", "invalid"} {
			if !strings.Contains(string(list), " "+name+" "+status+" ") {
				t.Errorf("no frozen trial of %s is %s; add one to evidence/testdata/freeze/freeze.sh, and run `make frozen`", name, status)
			}
		}
	}
}
