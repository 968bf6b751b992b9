package secrets

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

// Rules say how to search what is about to be published. They are wider than Find's,
// since they need not keep a program working, and leave out its weakest guesses.
type Rules struct {
	// Code leaves out the rule for lines of settings, such as `password: hunter2`.
	Code bool
	// CertainOnly keeps only private keys, and tokens in an issuer's format.
	CertainOnly bool
}

// RulesFor chooses by a file's path.
func RulesFor(name string) Rules { return Rules{Code: IsCode(name), CertainOnly: IsThirdParty(name)} }

const (
	searchBytes = 1 << 20
	// overlapBytes is more than any rule needs to see at once.
	overlapBytes = 4 << 10
)

// Search returns the first secret in content of any size, or nil. It does not unpack archives.
func (r Rules) Search(content io.Reader) (*Secret, error) {
	var window bytes.Buffer
	for lines := 0; ; {
		_, err := io.CopyN(&window, content, searchBytes)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if secret := r.First(asText(window.Bytes())); secret != nil {
			secret.Line += lines
			return secret, nil
		}
		if err != nil {
			return nil, nil
		}
		lines += bytes.Count(window.Next(window.Len()-overlapBytes), []byte("\n"))
	}
}

// First returns the first secret in a text, or nil.
func (r Rules) First(text string) *Secret {
	if found := r.find(text); len(found) > 0 {
		return &found[0]
	}
	return nil
}

// Remove returns the text with <removed> in place of each secret. Unlike a marker, that confirms no guess.
func (r Rules) Remove(text string) string {
	found := r.find(text)
	for i := range found {
		found[i].Marker = "<removed>"
	}
	return replace(text, found)
}

// asText reads the ASCII in UTF-16, which PowerShell and Notepad save.
func asText(content []byte) string {
	if bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff")) {
		return string(bytes.ReplaceAll(content[2:], []byte{0}, nil))
	}
	return strings.TrimPrefix(string(content), "\ufeff")
}

func (r Rules) find(text string) []Secret {
	found := slices.Concat(findTokens(text), findKeys(text))
	if r.CertainOnly || isBinary(text) {
		return settle(text, found)
	}
	found = slices.Concat(found, findPlaced(text), findOnCommandLines(text))
	named := findAssigned(text)
	if !r.Code {
		named = append(named, findSettings(text)...)
	}
	return settle(text, append(found, slices.DeleteFunc(named, func(s Secret) bool { return isHarmless(text, s) })...))
}

// isBinary is false for a tar or a database, in which text stands between the zeros.
func isBinary(text string) bool {
	sample := text[len(text)/2:]
	sample = sample[:min(len(sample), 1024)]
	controls := 0
	for i := range len(sample) {
		if c := sample[i]; c > 0 && c < '\b' || c > '\r' && c < '\x1b' {
			controls++
		}
	}
	return controls > 32
}

// isHarmless knows a language model's tokens, and what people write where no key is needed.
func isHarmless(text string, s Secret) bool {
	value := strings.ToLower(text[s.start:s.end])
	for _, filler := range []string{"your", "not-needed", "not_needed", "custody-adds-the-key"} {
		if strings.HasPrefix(value, filler) {
			return true
		}
	}
	name := strings.ToLower(strings.TrimRight(text[max(0, s.start-20):s.start], "\"'=: \t]"))
	random := len(value) >= 10 && strings.ContainsAny(value, digits) && strings.Trim(value, digits+".") != ""
	return strings.HasSuffix(name, "token") && !random
}

// settingValue follows a name in an INI, YAML or properties file, or in a list of the environment.
var settingValue = lazy.Regexp(`^(?:[ \t]*=[ \t]*|:[ \t]+)([^\s"'\\]{4,500})[ \t]*(?:#.*)?\r?(?:\n|$)`)

func findSettings(text string) (found []Secret) {
	lower := lowerASCII(text)
	for at, end := range tellingNames(lower) {
		match := settingValue().FindStringSubmatchIndex(text[end:])
		if match == nil || !tellingName().MatchString(lower[max(0, at-40):end]) {
			continue
		}
		start, stop := end+match[2], end+match[3]
		// A prompt or a message, such as "Password: required", goes on with a word.
		isVariable := text[at:end] == strings.ToUpper(text[at:end]) && text[end] == '='
		isWord := strings.Trim(lower[start:stop], "abcdefghijklmnopqrstuvwxyz_.,") == ""
		isCall := strings.Contains(text[start:stop], "()") || strings.HasSuffix(text[start:stop], ")") || strings.HasSuffix(text[start:stop], "]")
		if plausible(text[start:stop]) && !isCall && (!isWord || isVariable && stop-start >= 6) {
			found = append(found, Secret{Kind: "password or key", start: start, end: stop})
		}
	}
	return found
}
