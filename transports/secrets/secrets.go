// Package secrets finds credentials in text and masks them, keeping every line
// where it was. It also searches what is about to be published, and hides known
// values in a subject's output. It is a proposer: its rules may improve, and verification never
// runs it. No secret's value leaves this package.
package secrets

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

// Version names the rules below. It changes when they do.
const Version = "secrets/v5"

// markerPrefix makes a marker a valid identifier, so masked code still parses.
const markerPrefix = "REDACTED_SHA256_"

// Secret is a credential that was found.
type Secret struct {
	Kind string
	Line int
	// Marker stands in the masked text where the value was.
	Marker string
	// Certain is set when the value has an issuer's format, and not just a telling name before it.
	Certain bool

	value      string
	start, end int
}

// Find returns the secrets in text, in order. Masked text has none.
func Find(text string) []Secret {
	return settle(text, slices.Concat(findTokens(text), findKeys(text), findPlaced(text), findOnCommandLines(text), findAssigned(text)))
}

// Used makes a secret of a value that code was found to use as a credential.
func Used(value string, line int) Secret {
	return Secret{Kind: "password or key", Line: line, Marker: marker(value, false), value: value}
}

// Shape is what a value looks like.
type Shape int

// The shapes.
const (
	Mixed Shape = iota
	// OneWord is letters alone.
	OneWord
	// Acronym is a few capitals.
	Acronym
	// Words reads like the name of a field or a setting.
	Words
	// Digest is unlikely to be a password itself.
	Digest
)

var shapes = [...]func() *regexp.Regexp{
	OneWord: lazy.Regexp(`^[A-Za-z]{1,20}$`),
	Acronym: lazy.Regexp(`^[A-Z]{2,4}$`),
	Words:   lazy.Regexp(`^[A-Za-z]+([_.:/ -]+[A-Za-z]+)+$|^[A-Za-z][a-z]+([A-Z][a-z]+)+$|^(?i:password|secret|token)$`),
	Digest:  lazy.Regexp(`^([0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|(pbkdf2|scrypt|argon2)\S*\$\S+)$`),
}

// Shape says what the secret's value looks like.
func (s Secret) Shape() Shape {
	for shape := Digest; shape > Mixed; shape-- {
		if shapes[shape]().MatchString(s.value) {
			return shape
		}
	}
	return Mixed
}

// SelfMade reports whether anyone can make a secret of this kind, as tests do, so that no issuer stands behind it.
// The keys in AWS's manual end in EXAMPLE.
func (s Secret) SelfMade() bool {
	return s.Kind == privateKey || s.Kind == "JSON web token" || strings.HasSuffix(s.value, "EXAMPLE")
}

// Invented reports whether the value holds the alphabet in order, as an example does and no issued key.
func (s Secret) Invented() bool {
	return strings.Contains(strings.ToLower(s.value), "abcdefghijklmnop")
}

// Mask returns text with every secret replaced by its marker.
func Mask(text string) string { return replace(text, Find(text)) }

// IsMasked reports whether text holds a marker, and so is not what the repository has.
func IsMasked(text string) bool { return strings.Contains(text, markerPrefix) }

// MaskTokens masks only values in an issuer's format. It is for JSON, where a
// guess at the extent of a password could damage the syntax.
func MaskTokens(text string) string { return replace(text, settle(text, findTokens(text))) }

// A Masker masks the files of one repository. A password is known by the name
// before it in one place, and must go wherever else it stands too.
type Masker struct{ known *strings.Replacer }

// NewMasker learns the secrets that Find returned for each file.
func NewMasker(found [][]Secret) Masker {
	markers := map[string]string{}
	for _, secret := range slices.Concat(found...) {
		if distinctive(secret.value) || secret.Kind == reported {
			markers[secret.value] = secret.Marker
		}
	}
	if len(markers) == 0 {
		return Masker{}
	}
	var pairs []string
	// Backwards, so that a value is tried before its own prefix.
	for _, value := range slices.Backward(slices.Sorted(maps.Keys(markers))) {
		pairs = append(pairs, value, markers[value])
	}
	return Masker{strings.NewReplacer(pairs...)}
}

// Mask masks text, in which Find found the given secrets.
func (m Masker) Mask(text string, found []Secret) string {
	text = replace(text, found)
	if m.known != nil {
		text = m.known.Replace(text)
	}
	return text
}

// distinctive reports whether value can be replaced anywhere without hitting
// code. Otherwise a repository could hide a call by declaring it a password.
func distinctive(value string) bool {
	return len(value) >= 10 && strings.ContainsAny(value, digits) && !strings.ContainsAny(value, ".,;()[]{} \n")
}

// settle orders the secrets, joins those that overlap, and gives each its line and marker.
func settle(text string, found []Secret) []Secret {
	slices.SortStableFunc(found, func(a, b Secret) int { return cmp.Compare(a.start, b.start) })
	var joined []Secret
	for _, secret := range found {
		if last := len(joined) - 1; last >= 0 && secret.start < joined[last].end {
			joined[last].end = max(joined[last].end, secret.end)
			joined[last].Certain = joined[last].Certain || secret.Certain
		} else {
			joined = append(joined, secret)
		}
	}
	line, counted := 1, 0
	for i := range joined {
		secret := &joined[i]
		line += strings.Count(text[counted:secret.start], "\n")
		counted = secret.start
		secret.Line, secret.value = line, text[secret.start:secret.end]
		secret.Marker = marker(secret.value, secret.Certain)
	}
	return joined
}

// marker tells secrets apart. A password can be guessed, so its marker keeps
// too little of the digest to confirm a guess.
func marker(value string, random bool) string {
	sum := sha256.Sum256([]byte(value))
	kept := 3
	if random {
		kept = 12
	}
	return markerPrefix + hex.EncodeToString(sum[:])[:kept]
}

func replace(text string, found []Secret) string {
	if len(found) == 0 {
		return text
	}
	var masked strings.Builder
	copied := 0
	for _, secret := range found {
		masked.WriteString(text[copied:secret.start])
		masked.WriteString(secret.Marker)
		if secret.Kind == privateKey {
			// A key may be spread over lines and string literals, whose punctuation must stay.
			masked.WriteString(keyMaterial().ReplaceAllString(secret.value, "$1"))
		}
		copied = secret.end
	}
	return masked.String() + text[copied:]
}
