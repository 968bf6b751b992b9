package claims

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/internal/page"
)

// markup is text that is Markdown already.
type markup string

// markdown is a page in which every string argument stays text.
type markdown struct{ bytes.Buffer }

func (m *markdown) printf(format string, args ...any) {
	for i, arg := range args {
		if text, isText := arg.(string); isText {
			args[i] = escapeMarkdown(text)
		}
	}
	fmt.Fprintf(m, format, args...)
}

// escapeMarkdown stops whatever could become markup, a link, an emoji or mathematics in a line that custody begins.
func escapeMarkdown(text string) string {
	text = page.Visible(text, "")
	isWord := func(i int) bool { return i >= 0 && i < len(text) && strings.IndexByte(wordBytes, text[i]) >= 0 }
	var out strings.Builder
	for i, c := range []byte(text) {
		var active bool
		switch c {
		case '_':
			active = !isWord(i-1) || !isWord(i+1)
		case ':':
			active = i+1 < len(text) && text[i+1] != ' '
		case '.':
			active = i >= 3 && strings.EqualFold(text[i-3:i], "www")
		default:
			active = strings.IndexByte("\\`*[]<>|&#~$", c) >= 0
		}
		if active {
			out.WriteByte('\\')
		}
		if out.WriteByte(c); c == '@' {
			out.WriteString("&#8203;") // a backslash stops neither a mention nor a mail link
		}
	}
	return out.String()
}

const wordBytes = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

// code is text as a code span, which must not stand in a table.
func code(text string) markup {
	text = page.Visible(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }), " "), "")
	if !strings.Contains(text, "`") {
		return markup("`" + text + "`")
	}
	longest := 0
	for _, run := range strings.FieldsFunc(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	ticks := strings.Repeat("`", longest+1)
	return markup(ticks + " " + text + " " + ticks)
}

func (l *Ledger) markdown() []byte {
	var m markdown
	m.printf("# %s\n\n%s. Written by `custody claims` from %s: edit that file, not this one.\n", l.Title, markup(l.Tally()), code(l.Source))
	if len(l.Advisories) > 0 {
		m.printf("\n## Circular support\n\n")
	}
	for _, advisory := range l.Advisories {
		m.printf("- Advisory %s: %s.\n", code(string(advisory.Digest)), advisory.Message)
	}
	m.printf("\n## Claims\n")
	for _, c := range l.Claims {
		m.claim(c)
	}
	if len(l.Values) > 0 {
		m.printf("\n## Values\n\n")
	}
	for _, v := range l.Values {
		m.printf("- %s is %s, from %s\n", code(v.Name), v.shown(), code(v.Expr))
	}
	if len(l.Evidence) > 0 {
		m.printf("\n## Evidence\n")
	}
	for _, e := range l.Evidence {
		m.evidence(e)
	}
	return m.Bytes()
}

func (m *markdown) claim(c *Claim) {
	m.printf("\n### %s: %s\n\n**Claim.** %s\n\n**Limits.** %s\n\n", c.ID, c.Status, c.Text, c.Limits)
	for _, reason := range c.Reasons {
		m.printf("- **Not supported:** %s\n", reason)
	}
	for _, warning := range c.Warnings {
		m.printf("- **Warning:** %s\n", warning)
	}
	if c.Check != "" {
		m.printf("- Check: %s\n", code(c.Check))
	}
	if len(c.DependsOn) > 0 {
		m.printf("- Depends on: %s\n", strings.Join(c.DependsOn, ", "))
	}
	for _, e := range c.Evidence {
		if m.printf("- Evidence %s: %s", code(e.Name), e.Status); e.Receipt != "" {
			m.printf(", receipt %s\n  - Labels: %s\n  - Excluded: %s\n  - Other trials on the same inputs: %s",
				code(string(e.Receipt)), e.LabelList(), e.Exclusions(), e.Attempts())
		}
		m.printf("\n")
	}
}

func (m *markdown) evidence(e *Evidence) {
	m.printf("\n### %s: %s\n\n- Path: %s\n", e.Name, e.Status, code(e.Path))
	if e.Problem != "" {
		m.printf("- **Problem:** %s\n", e.Problem)
	}
	if e.Trial != "" {
		m.printf("- Trial %s of %s\n- Plan: %s\n", code(e.Trial), code(e.Recipe), code(string(e.Plan)))
	}
	if e.Receipt != "" {
		m.printf("- Receipt: %s, %s\n", code(string(e.Receipt)), e.pinning())
	}
	if len(e.Others) > 0 {
		m.printf("- Other trials on the same inputs: %s\n", e.otherNames())
	}
	for _, intervention := range e.Interventions {
		m.printf("- Intervention %s: %s\n", intervention.Name, intervention.Detail)
	}
}

// markdownBlock is the short form, for a page that people wrote.
func markdownBlock(claims []*Claim) []byte {
	var m markdown
	m.printf("\n| Claim | What the evidence shows | What it does not establish |\n|---|---|---|\n")
	for _, c := range claims {
		var labels []string
		for _, e := range c.Evidence {
			labels = append(labels, e.Labels...)
		}
		m.printf("| %s, **%s** | %s | %s", c.ID, c.Status, c.Text, c.Limits)
		if slices.Sort(labels); len(labels) > 0 {
			m.printf(" *(Evidence: %s.)*", strings.Join(slices.Compact(labels), ", "))
		}
		m.printf(" |\n")
	}
	m.printf("\n")
	return m.Bytes()
}
