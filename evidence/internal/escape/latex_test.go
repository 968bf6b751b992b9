package escape

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEveryCharacterCompilesWithPdfTeX(t *testing.T) {
	if _, err := exec.LookPath("pdflatex"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs pdflatex")
	}
	var document strings.Builder
	document.WriteString("\\documentclass{article}\\begin{document}\\raggedright\n")
	for _, block := range [][2]rune{{0, 0x52F}, {0xE3F, 0xE3F}, {0x1E00, 0x27FF}, {0x3000, 0x300F}, {0xFB00, 0xFB06}, {0xFEFF, 0xFEFF}, {0x1F642, 0x1F642}} {
		for r := block[0]; r <= block[1]; r++ {
			document.WriteString(LaTeX(string(r)+"x") + "\n")
		}
		document.WriteString("\n")
	}
	document.WriteString("\\end{document}\n")
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "all.tex"), []byte(document.String()), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("pdflatex", "-draftmode", "-interaction=nonstopmode", "-no-shell-escape", "all.tex")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, regexp.MustCompile(`(?m)^(!|l\.\d).*`).FindAll(out, 20))
	}
}

func TestLaTeX(t *testing.T) {
	for text, want := range map[string]string{
		"μ ≥ 5%":    `\ensuremath{\mu} \ensuremath{\geq} 5\%`,
		"ï e\u0301": `\"{\i} \'{e}`,
		"a---b":     `a-{}-{}-b`,
	} {
		if got := LaTeX(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
