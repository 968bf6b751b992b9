package claims

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/internal/escape"
	"github.com/custody/custody/transports/userfile"
)

// markup is text that is Markdown already.
type markup string

// markdown is a page in which every string argument stays text.
type markdown struct{ bytes.Buffer }

func (m *markdown) printf(format string, args ...any) {
	for i, arg := range args {
		if text, isText := arg.(string); isText {
			args[i] = escape.Markdown(text)
		}
	}
	fmt.Fprintf(m, format, args...)
}

// code is text as a code span, which must not stand in a table.
func code(text string) markup {
	text = userfile.Visible(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }), " "), "")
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
	if len(l.Claims) > 0 {
		m.printf("\n## Claims\n")
	}
	for _, c := range l.Claims {
		m.claim(c)
	}
	if len(l.Values) > 0 {
		m.printf("\n## Values\n\n")
	}
	for _, v := range l.Values {
		m.printf("- %s is %s, from %s\n", code(v.Name), v.Shown(), code(v.Expr+v.Statement()))
		m.origin("  ", v.Origin)
		m.typed("  ", v.Typed)
	}
	if len(l.Exhibits()) > 0 {
		m.printf("\n## Tables and figures\n")
	}
	for _, x := range l.Exhibits() {
		m.exhibit(x)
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
	m.notes(c.Notes)
	m.typed("", c.Typed)
	if c.Check != "" {
		m.printf("- Check: %s\n", code(c.Check))
	}
	if len(c.DependsOn) > 0 {
		m.printf("- Depends on: %s\n", strings.Join(c.DependsOn, ", "))
	}
	m.citations(c.Evidence)
}

func (m *markdown) exhibit(x *Exhibit) {
	m.printf("\n### %s: %s\n\n", x.Title(), x.Status())
	if x.Problem != "" {
		m.printf("- **Not supported:** %s\n", x.Problem)
	} else if x.table != nil {
		_ = x.table.Markdown(m) // a buffer takes all
		m.printf("\n")
	}
	m.notes(x.Notes)
	m.typed("", x.Typed)
	m.printf("- Query: %s\n", code(x.Statement()))
	m.origin("", x.Origin)
	if x.Data != "" {
		m.printf("- Data: %s\n", code(string(x.Data)))
	}
	m.citations(x.Evidence)
}

func (m *markdown) notes(notes []string) {
	for _, note := range notes {
		m.printf("- **Note:** %s\n", note)
	}
}

func (m *markdown) typed(indent markup, numbers []string) {
	if len(numbers) > 0 {
		m.printf("%s- Typed, and marked as no result: %s\n", indent, strings.Join(numbers, ", "))
	}
}

func (m *markdown) origin(indent markup, o Origin) {
	if o.Where != "" {
		m.printf("%s- Where: %s\n", indent, code(o.Condition()))
	}
	if o.Rows != nil {
		m.printf("%s- Rows: %s\n", indent, o.Rows.String())
	}
}

func (m *markdown) citations(cited []*Citation) {
	for _, e := range cited {
		m.printf("- Evidence %s: %s", code(e.Name), e.Status)
		if e.Receipt != "" {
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
		m.printf("| %s, **%s** | %s | %s", c.ID, c.Status, withNote(c.Text, strings.Join(c.Notes, "; ")), c.Limits)
		if slices.Sort(labels); len(labels) > 0 {
			m.printf(" *(Evidence: %s.)*", strings.Join(slices.Compact(labels), ", "))
		}
		m.printf(" |\n")
	}
	m.printf("\n")
	return m.Bytes()
}
