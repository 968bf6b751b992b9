package taint

import (
	"strings"

	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/transports/lazy"
)

// This file judges input by the fixed text that stands before it.

var (
	// pathBegun fits the start of a URL that has come to its path.
	pathBegun = lazy.Regexp(`^([^/\x01\x02]*//[^/\x01\x02]+/|[^/:\x01\x02]+(:[\d\x00]+)?/([^/]|$)|/[^/\\\x01\x02])`)
	// openTag fits an HTML tag that ends in the value of an attribute.
	openTag = lazy.Regexp(`^<[a-zA-Z][\w-]*\s(?:[^"']|"[^"]*"|'[^']*')*?([\w-]+)=("[^"]*|'[^']*|)$`)
)

// fixesHost reports whether no text after this start of a URL can change the host.
func fixesHost(start string) bool {
	return strings.ContainsAny(start, "?#&") || strings.Contains(start, "/") && pathBegun().MatchString(start)
}

// placed returns what becomes of the safety of input, whose outline is given, after some text.
func (a *Analysis) placed(before, outline string) func(safety) safety {
	var gained safety
	if before != "" {
		gained.without = rules.LeadingSlash
	}
	lead, after, _ := strings.Cut(outline, inputPart)
	before += lead
	if fixesHost(before[:min(len(before), 200)]) {
		gained.safe = a.rules.AfterHost
	}
	if len(before) > maxOutline || strings.Contains(before, anyEnding) || strings.Contains(after, inputPart) {
		return gained.plus
	}
	quote := rules.Token(openQuote(before))
	return func(s safety) safety {
		if s.without&quote != 0 {
			s.escaped |= a.rules.InQuotes
		} else if quote != 0 && !strings.ContainsAny(lead, `"'`) {
			s.escaped &^= a.bit("command-injection") // shell quoting is undone by the quotes around it
		}
		if before == "/" && s.without&rules.LeadingSlash != 0 && lead == "" {
			s.safe |= a.bit("open-redirect") // one slash starts a path, not a host
		}
		return a.inPage(s, before).plus(gained)
	}
}

// inPage takes back the safety from XSS of input that lands where more than angle brackets can do harm.
func (a *Analysis) inPage(s safety, before string) safety {
	xss := a.bit("xss")
	if s.safe&xss != 0 || a.harmless(s)&xss == 0 {
		return s
	}
	if dangerous := dangerousAfter(before, s.escaped&xss != 0); s.without&dangerous != dangerous {
		s.escaped, s.without = s.escaped&^xss, s.without&^rules.Token("<")
	}
	return s
}

// dangerousAfter returns what lets text with no angle brackets run a script, if it follows some HTML.
func dangerousAfter(html string, quotesEscaped bool) rules.Tokens {
	if start := strings.LastIndex(html, "<script"); start > strings.LastIndex(html, "</script") {
		if _, code, inside := strings.Cut(html[start:], ">"); inside && openQuote(code) == "" {
			return rules.Token("(")
		}
	}
	attribute := openTag().FindStringSubmatch(html[max(0, strings.LastIndexAny(html, "<>")):])
	if attribute == nil {
		return 0
	}
	switch name, value := strings.ToLower(attribute[1]), attribute[2]; {
	case value == "":
		return rules.Token(" ")
	case len(value) == 1 && (name == "href" || name == "action"):
		return rules.Token(":") // javascript:
	case strings.HasPrefix(name, "on"):
		return rules.Token("(") // the browser decodes entities before it runs the handler
	case !quotesEscaped:
		return rules.Token(value[:1])
	}
	return 0
}

// openQuote returns the quote that is open at the end of text, if any.
func openQuote(text string) string {
	open := ""
	for i := range len(text) {
		if c := text[i : i+1]; c == open {
			open = ""
		} else if open == "" && (c == "'" || c == `"`) {
			open = c
		}
	}
	return open
}
