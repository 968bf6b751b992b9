package secrets

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

// Every rule starts from a literal, found by strings.Index, and applies its
// expression only there. Scanning with the expressions alone is 50 times slower.

const (
	privateKey = "private key"
	digits     = "0123456789"
)

type tokenFormat struct {
	kind, prefix string
	rest         func() *regexp.Regexp
}

func format(kind, prefix, rest string) tokenFormat {
	return tokenFormat{kind, prefix, lazy.Regexp(`^(?:` + rest + `)`)}
}

var tokenFormats = []tokenFormat{
	format("GitHub token", "gh", `[pousr]_[A-Za-z0-9]{20,}`),
	format("GitHub token", "github_pat_", `\w{22,}`),
	format("GitLab token", "glpat-", `[\w-]{20,}`),
	format("API key", "sk-", `[\w-]{20,}`),
	format("Stripe key", "sk_", `(?:live|test)_[A-Za-z0-9]{16,}`),
	format("Stripe key", "rk_live_", `[A-Za-z0-9]{16,}`),
	format("AWS access key", "AKIA", `[A-Z0-9]{16,}`),
	format("AWS access key", "ASIA", `[A-Z0-9]{16}\b`),
	format("Google API key", "AIza", `[\w-]{35,}`),
	format("Slack token", "xox", `[abeprs]-[A-Za-z0-9-]{10,}`),
	format("Slack webhook", "hooks.slack.com/services/", `T\w+/B\w+/\w{20,}`),
	format("Hugging Face token", "hf_", `[A-Za-z0-9]{34,}`),
	format("PyPI token", "pypi-Ag", `[\w-]{50,}`),
	format("npm token", "npm_", `[A-Za-z0-9]{36,}`),
	format("SendGrid key", "SG.", `[\w-]{22}\.[\w-]{43,}`),
	format("age key", "AGE-SECRET-KEY-1", `[A-Z0-9]{50,}`),
	format("JSON web token", "eyJ", `[\w-]{10,500}\.eyJ[\w-]{10,}\.[\w-]{20,}`),
}

// occurrences yields each offset of literal in text.
func occurrences(text, literal string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at += len(literal) {
			i := strings.Index(text[at:], literal)
			if at += i; i < 0 || !yield(at) {
				return
			}
		}
	}
}

func findTokens(text string) (found []Secret) {
	for _, format := range tokenFormats {
		end := 0
		for start := range occurrences(text, format.prefix) {
			if start < end || !startsWord(text, start) {
				continue
			}
			rest := format.rest().FindString(text[start+len(format.prefix):])
			if rest == "" {
				continue
			}
			end = start + len(format.prefix) + len(rest)
			// Lower-case words and dashes are a CSS class or a slug.
			if strings.Trim(rest, "abcdefghijklmnopqrstuvwxyz-_") != "" || !strings.Contains(rest, "-") {
				found = append(found, Secret{Kind: format.kind, Certain: true, start: start, end: end})
			}
		}
	}
	return found
}

// startsWord holds after an escape such as \n or %20 too.
func startsWord(text string, at int) bool {
	return at == 0 || !alphanumeric(text[at-1]) || at >= 2 && text[at-2] == '\\' || at >= 3 && text[at-3] == '%'
}

func alphanumeric(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

var (
	keyBlock = lazy.Regexp(`^-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[\s"'+,]|\\[rn]|b["']|(?:Proc-Type|DEK-Info|Version|Comment): (?:-?[^\n\\-])*)*` +
		`([A-Za-z0-9+/=]{16,}(?:(?:[\s"'+,]|\\[rn]?|b["'])+[A-Za-z0-9+/=]{16,})*(?:(?:[\s"'+,]|\\[rn]?|b["']|[A-Za-z0-9/=]){0,80}-----END)?)`)
	// keyMaterial matches a run of base64, or as group 1 the syntax around it.
	keyMaterial = lazy.Regexp(`(\\[rn]|\bb["']|-----END| \+\s)|[A-Za-z0-9+/=]+`)
)

func findKeys(text string) (found []Secret) {
	for start := range occurrences(text, "-----BEGIN ") {
		if match := keyBlock().FindStringSubmatchIndex(text[start:]); match != nil {
			found = append(found, Secret{Kind: privateKey, Certain: true, start: start + match[2], end: start + match[3]})
		}
	}
	return found
}

// places are where a credential stands with no name of its own. It is the expression's first group.
var places = []tokenFormat{
	format("password in a URL", "://", `[\w.%+~-]{0,100}:([^\s/@"'\\]{3,200})@[\w\[{$]`),
	format("token in a URL", "://", `([\w-]{20,200})@[\w\[{$]`),
	format("signature in a URL", "Signature=", urlSignature),
	format("signature in a URL", "&sig=", urlSignature),
	format("signature in a URL", "?sig=", urlSignature),
	format("bearer token", "Bearer ", headerValue),
	format("bearer token", "Authorization: ", `(?:Bearer|Basic|[Tt]oken) ([\w.~+/-]{8,1000}={0,2})(?:["'\s]|$)`),
	format("password", "Basic ", headerValue),
	format("password", "auth=(", secondLiteral),
	format("password", "Auth(", secondLiteral),
	format("password", ".login(", secondLiteral),
}

const (
	urlSignature  = `([\w%+/~-]{12,1000})(?:[&#"'\s]|$)`
	headerValue   = `([\w.~+/-]{16,1000}={0,2})["']`
	secondLiteral = `[^\s,()]{1,100}, ?["']([^\s"'\\]{6,500})["']\)`
)

func findPlaced(text string) (found []Secret) {
	for _, place := range places {
		for at := range occurrences(text, place.prefix) {
			at += len(place.prefix)
			if match := place.rest().FindStringSubmatchIndex(text[at:]); match != nil && plausible(text[at+match[2]:at+match[3]]) {
				found = append(found, Secret{Kind: place.kind, start: at + match[2], end: at + match[3]})
			}
		}
	}
	return found
}

var (
	tellingWords = []string{"pass", "pwd", "secret", "token", "key"}
	tellingName  = lazy.Regexp(`(?:password|passwd|passphrase|pwd|secret|token|(?:api|access|secret|private|signing|encryption|auth|account|master)[_-]?key|` +
		`(?:db|sql|pg|redis|ldap|smtp|mail|ftp|admin|root|user)_?pass)(?:_(?:prod|production|live|staging|dev|test|old|new|\d+))?$`)
	// A quoted value, as in code and JSON: name = "v", "name": "v", config["NAME"] = "v", name: str = "v", getenv("NAME", "v").
	quotedValue = lazy.Regexp(`^(?:["']\]?)?(?:: ?(?:(?:Final|Optional)\[\w+\]|Final|SecretStr|str|bytes)(?: \| None)?)?[ \t]*(==?|:|,)[ \t]*` +
		`(?:default=|SecretStr\(|\(\n[ \t]*)?[bru]?(?:(?:"""|")([^\s"'\\]{6,500})"|(?:'''|')([^\s"'\\]{6,500})')`)
	// settingRead is a call whose second argument is a setting's default.
	settingRead = lazy.Regexp(`(?:getenv|environ\.get|environ\.setdefault|\benv|\benv\.str|\bconfig)\(`)
	// A bare value that ends its line, as in .env files: NAME=v.
	bareValue = lazy.Regexp(`^=([^\s"'\\(),;.]{6,500})\r?(?:\n|$)`)
	// A pair in a query or a connection string: "name=v, ?name=v, host=h name=v, host=h;name=v.
	pairName  = lazy.Regexp(`(?:[?&"']|\w=[^\s,()"';]+[; ])[\w-]+$`)
	pairValue = lazy.Regexp(`^=([\w!#*@^~+/-]{8,500})[&; "']`)
	// generated is a key of Django's, or one in base64, which may begin like a path or a template.
	generated = lazy.Regexp(`^(?:(?:django-insecure-)?[a-z0-9!@#$%^&*(_=+)-]{50}|[A-Za-z0-9+/]{31,}[A-Za-z0-9]={0,2})$`)
)

// findAssigned finds literals that are given a name like password.
func findAssigned(text string) (found []Secret) {
	lower := lowerASCII(text)
	for at, end := range tellingNames(lower) {
		name := lower[max(0, at-40):end]
		if start, stop := assignedValue(text, end); start < stop && tellingName().MatchString(name) && plausible(text[start:stop]) && !repeats(name, lower[start:stop]) && !lexerClass(name, text[end:stop]) {
			found = append(found, Secret{Kind: "password or key", start: start, end: stop})
		}
	}
	return found
}

// tellingNames yields where each telling word begins in a lower-case text, and where the name that holds it ends.
func tellingNames(lower string) iter.Seq2[int, int] {
	return func(yield func(at, end int) bool) {
		for _, word := range tellingWords {
			end := 0
			for at := range occurrences(lower, word) {
				if at < end {
					continue
				}
				for end = at; end < len(lower) && (alphanumeric(lower[end]) || lower[end] == '_'); {
					end++
				}
				if isGivenValue(lower[at:end], lower[end:]) && !yield(at, end) {
					return
				}
			}
		}
	}
}

// isGivenValue is a quick test before the rules' expressions, which are slow on a log that is full of "passed" and "tokens".
func isGivenValue(name, rest string) bool {
	rest = strings.TrimLeft(rest[:min(len(rest), 80)], "\"'] \t")
	return name != "passed" && name != "tokens" && rest != "" && strings.ContainsAny(rest[:1], "=:,")
}

// assignedValue returns the extent of the literal after the name that ends at nameEnd.
func assignedValue(text string, nameEnd int) (start, end int) {
	before, rest := text[max(0, nameEnd-80):nameEnd], text[nameEnd:]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	if match := quotedValue().FindStringSubmatchIndex(rest); match != nil {
		if rest[match[2]] != ',' || settingRead().MatchString(before) {
			return nameEnd + max(match[4], match[6]), nameEnd + max(match[5], match[7])
		}
	}
	if match := pairValue().FindStringSubmatchIndex(rest); match != nil && strings.ContainsAny(rest[:match[3]], digits) && pairName().MatchString(before) {
		return nameEnd + match[2], nameEnd + match[3]
	}
	name := strings.TrimPrefix(strings.TrimLeft(before, " -"), "export ")
	if match := bareValue().FindStringSubmatchIndex(rest); match != nil && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == "" {
		// PASSWORD=other_name is also Python, and masking it would change the program.
		listed := strings.HasPrefix(strings.TrimLeft(before, " "), "- ") // as in a Compose file
		if value := rest[match[2]:match[3]]; listed || strings.Trim(strings.ToLower(value), "abcdefghijklmnopqrstuvwxyz_") != "" {
			return nameEnd + match[2], nameEnd + match[3]
		}
	}
	return 0, 0
}

// plausible rules out templates, references, paths and placeholders.
func plausible(value string) bool {
	if generated().MatchString(value) && strings.ContainsAny(value, digits) {
		return true
	}
	lower := strings.ToLower(value)
	template := strings.Contains(value, "%s") || strings.Contains(value, "{") && strings.Contains(value, "}")
	placeholder := strings.Trim(lower, "x*.-_") == "" || slices.Contains([]string{"pass", "passwd", "password", "secret"}, lower)
	return !template && !placeholder && !IsMasked(value) && !strings.Contains(value, "://") &&
		!strings.ContainsAny(value[:1], "+,.%$<[(/")
}

// repeats reports whether a value is the name of a secret, as in RESET_TOKEN = "reset_token".
func repeats(name, value string) bool {
	value = strings.ReplaceAll(value, "-", "_")
	return strings.HasSuffix(name, value) || strings.HasSuffix(value, "_token") && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz_") == ""
}

// lexerClass reports whether an assignment names a class of words in minified
// JavaScript, as token:"string.escape" does. A bundled editor has hundreds.
func lexerClass(name, assignment string) bool {
	value, minified := strings.CutPrefix(assignment, `:"`)
	return minified && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz.@-") == "" &&
		(strings.HasSuffix(name, "{token") || strings.HasSuffix(name, ",token") || strings.HasSuffix(name, "defaulttoken"))
}

// lowerASCII keeps offsets, which strings.ToLower does not.
func lowerASCII(text string) string {
	var lower strings.Builder
	lower.Grow(len(text))
	for text != "" {
		var buffer [512]byte
		piece := buffer[:copy(buffer[:], text)]
		for i, c := range piece {
			if c-'A' <= 'Z'-'A' {
				piece[i] = c | 0x20
			}
		}
		lower.Write(piece)
		text = text[len(piece):]
	}
	return lower.String()
}
