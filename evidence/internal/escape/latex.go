package escape

import (
	"strings"

	"github.com/custody/custody/evidence/internal/page"
)

var latexEscapes = strings.NewReplacer(
	`\`, `\textbackslash{}`, `{`, `\{`, `}`, `\}`, `$`, `\$`, `&`, `\&`, `#`, `\#`, `%`, `\%`, `_`, `\_`,
	`^`, `\textasciicircum{}`, `~`, `\textasciitilde{}`, `<`, `\textless{}`, `>`, `\textgreater{}`, `|`, `\textbar{}`,
	"`", `\textasciigrave{}`, `--`, `-{}-{}`,
)

// LaTeX stops whatever could become a command.
func LaTeX(text string) string { return latexEscapes.Replace(page.Visible(text, "")) }
