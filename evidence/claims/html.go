package claims

import (
	"bytes"
	_ "embed"
	html "html/template"
	"strings"

	"github.com/custody/custody/evidence/internal/page"
	"github.com/custody/custody/evidence/internal/tabular"
	"github.com/custody/custody/transports/userfile"
)

var (
	//go:embed ledger.html
	ledgerHTML string
	//go:embed ledger.css
	ledgerCSS string
)

var tones = map[string]string{Supported: "good", "complete": "good", Contradicted: "bad", "invalid": "bad", Circular: "odd"}

func (l *Ledger) html() ([]byte, error) {
	layout, err := html.New("ledger").Funcs(html.FuncMap{
		"table": func(x *Exhibit) *tabular.Table { return x.table }, "join": strings.Join, "pinning": (*Evidence).pinning, "otherNames": (*Evidence).otherNames,
		"text": func(text string) string { return userfile.Visible(text, "\n") },
		"tone": func(status string) string {
			if tone, known := tones[status]; known {
				return tone
			}
			return "warn"
		},
	}).Parse(page.Asset(ledgerHTML))
	if err != nil {
		return nil, err
	}
	style := page.Style(ledgerCSS)
	var out bytes.Buffer
	err = layout.Execute(&out, map[string]any{"Ledger": l, "Style": html.CSS(style), "Policy": page.Policy(style, "")})
	return out.Bytes(), err
}
