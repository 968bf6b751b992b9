// Package page holds what custody's HTML files and other documents share: the
// look, the content security policy, and the way in which hidden characters are shown.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

//go:embed base.css
var base string

// Style is the shared style sheet followed by a page's own.
func Style(own string) string { return Asset(base + own) }

// Asset is an embedded file as a browser will hash it, whatever line ends the checkout gave it.
func Asset(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// Policy lets a page use this one style sheet and this one script, if any, and load nothing.
func Policy(style, script string) string {
	policy := "default-src 'none'; base-uri 'none'; form-action 'none'; style-src " + hash(style)
	if script != "" {
		policy += "; script-src " + hash(script) + "; require-trusted-types-for 'script'"
	}
	return policy
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("'sha256-%s'", base64.StdEncoding.EncodeToString(sum[:]))
}

// Visible spells out what a reader could not see or would be misled by: control
// characters, marks that reorder text, and bytes that are not UTF-8. It keeps the characters in keep.
func Visible(text, keep string) string {
	var out strings.Builder
	done := 0
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		if at += size; (unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1)) || strings.ContainsRune(keep, r) {
			continue
		}
		out.WriteString(text[done:at-size] + strings.Trim(strconv.QuoteToASCII(text[at-size:at]), `"`))
		done = at
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}
