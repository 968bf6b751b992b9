// Package page holds what custody's HTML files share: the
// look and the content security policy.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"strings"
)

//go:embed base.css
var base string

// Style is the shared style sheet followed by a page's own.
func Style(own string) string { return Asset(base + own) }

// Asset is an embedded file as a browser will hash it, whatever line ends the checkout gave it.
func Asset(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// Policy lets a page use this one style sheet, this one script and the images that it holds, and load nothing.
func Policy(style, script string) string {
	return "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + hash(style) +
		"; script-src " + hash(script) + "; require-trusted-types-for 'script'"
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("'sha256-%s'", base64.StdEncoding.EncodeToString(sum[:]))
}
