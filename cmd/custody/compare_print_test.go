package main

import (
	"strings"
	"testing"

	"github.com/custody/custody/evidence/compare"
)

func TestAToolWhoseKindsFitNoReportIsNamed(t *testing.T) {
	var out strings.Builder
	(&app{stdout: &out}).printDetections(&compare.Comparison{Juliet: []compare.Detections{
		{Tool: "misspelt", Testcases: 2, Missed: 2, FlawedOffTarget: 2},
		{Tool: "sound", Testcases: 2, Detected: 1, Missed: 1, FlawedOffTarget: 1},
		{Tool: "quiet", Testcases: 2, Missed: 2},
	}})
	if text := out.String(); !strings.Contains(text, "No report of misspelt") || strings.Count(text, "No report of") != 1 {
		t.Errorf("got\n%s", text)
	}
}
