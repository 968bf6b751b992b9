//go:build linux

package main

import (
	"os/exec"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestPaperCompilesWithPdfTeX(t *testing.T) {
	t.Parallel()
	if exec.Command("sh", "-c", "command -v pdflatex pdftotext && kpsewhich booktabs.sty").Run() != nil {
		lacking(t, "pdflatex with booktabs, and poppler's tools")
	}
	testscript.Run(t, scriptParams(t, "testdata/latex"))
}
